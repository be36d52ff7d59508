# Switches on Broadcom's Tomahawk 5. docs/reference/intent.md explains every key.
switches:
  - id: 7060x6
    title: Arista 7060X6-64PE
    aliases: [7060x6-64pe, arista-7060x6-64pe, arista-7060x6, tomahawk-5, th5]
    source: >-
      netbox-community/devicetype-library, device-types/Arista/DCS-7060X6-64PE-F.yaml; SKU data from
      sonic-net/sonic-buildimage at 086b03bd (Apache-2.0), device/arista/x86_64-arista_7060x6_64pe
    assumed: [latency_ns, power_w]
    asic: Tomahawk 5
    fabrics: [roce, uec]
    os: [sonic, eos]
    cages: 64
    cage_gbps: 800G
    splits: [1, 2, 4]
    buffer_bytes: 166115492
    cell_bytes: 254
    latency_ns: 700
    rack_units: 2
    power_w: 950
    sonic:
      - hwsku: Arista-7060X6-64PE-O128S2
        platform: x86_64-arista_7060x6_64pe
        splits: [2]
        # Both from sonic-net/sonic-mgmt: tests/common/plugins/conditional_mark/ and
        # tests/packet_trimming/packet_trimming_config.py.
        sets_hash_fields: false
        trimming: &tomahawk5_trimming {min_bytes: 206, max_bytes: 206, queue: 9}
        first_lanes: [
          17, 1, 9, 25, 57, 41, 33, 49, 89, 73, 65, 81, 121, 105, 97, 113,
          153, 137, 129, 145, 185, 169, 161, 177, 217, 201, 193, 209, 249, 233, 225, 241,
          273, 257, 265, 281, 313, 297, 289, 305, 345, 329, 321, 337, 377, 361, 353, 369,
          409, 393, 385, 401, 441, 425, 417, 433, 473, 457, 449, 465, 505, 489, 481, 497,
        ]
        service_ports:
          Ethernet512: {alias: etp65, index: 65, lanes: 513, speed: 10000, subport: 0}
          Ethernet513: {alias: etp66, index: 66, lanes: 515, speed: 10000, subport: 0}
        pools:
          ingress_lossless_pool: {size: 166115492, type: ingress, mode: dynamic, xoff: 29423360}
          egress_lossless_pool: {size: 166115492, type: egress, mode: dynamic}
        profiles:
          ingress_lossy_profile: {pool: ingress_lossless_pool, size: 0, static_th: 167546528}
          egress_lossy_profile: {pool: egress_lossless_pool, size: 1778, dynamic_th: 0}
          egress_lossless_profile: {pool: egress_lossless_pool, size: 0, static_th: 167546528}
        headroom:
          - {speed_gbps: 400, cable_m: 5, size: 18796, xon: 0, xoff: 612140, xon_offset: 3556}
          - {speed_gbps: 400, cable_m: 40, size: 18796, xon: 0, xoff: 612140, xon_offset: 3556}
          - {speed_gbps: 400, cable_m: 150, size: 18796, xon: 0, xoff: 612140, xon_offset: 3556}

  - id: z9864f
    title: Dell Z9864F-ON
    aliases: [z9864f-on, dell-z9864f]
    source: sonic-net/sonic-buildimage at 086b03bd (Apache-2.0), device/dell/x86_64-dell_z9864f-r0
    assumed: [latency_ns, rack_units, power_w]
    asic: Tomahawk 5
    fabrics: [roce, uec]
    os: [sonic]
    cages: 64
    cage_gbps: 800G
    buffer_bytes: 162539680
    cell_bytes: 254
    latency_ns: 700
    rack_units: 2
    power_w: 950
    sonic:
      - hwsku: Dell-Z9864f-O64
        platform: x86_64-dell_z9864f-r0
        since_release: 202605
        sets_hash_fields: false
        trimming: *tomahawk5_trimming
        # sonic-net/sonic-utilities, generic_config_updater/gcu_field_operation_validators.conf.json
        known_to_updater: false
        splits: [1, 2, 4]
        breakout_modes:
          1: "1x800G"
          2: "2x400G(8)"
          4: "4x200G"
        first_lanes: [
          1, 17, 33, 49, 65, 81, 97, 113, 129, 145, 161, 177, 193, 209, 233, 249,
          257, 273, 297, 313, 329, 345, 361, 377, 393, 409, 425, 441, 457, 473, 489, 505,
          25, 9, 57, 41, 89, 73, 121, 105, 153, 137, 185, 169, 217, 201, 241, 225,
          281, 265, 305, 289, 337, 321, 369, 353, 401, 385, 433, 417, 465, 449, 497, 481,
        ]
        service_ports:
          Ethernet512: {alias: etp65, index: 65, lanes: 515, speed: 25000, subport: 0}
          Ethernet513: {alias: etp66, index: 66, lanes: 516, speed: 25000, subport: 0}
        pools:
          ingress_lossless_pool: {size: 162539680, type: ingress, mode: dynamic, xoff: 33374584}
          egress_lossless_pool: {size: 162539680, type: egress, mode: static}
        profiles:
          ingress_lossy_profile: {pool: ingress_lossless_pool, size: 0, static_th: 165867080}
          egress_lossless_profile: {pool: egress_lossless_pool, size: 0, static_th: 165867080}
          egress_lossy_profile: {pool: egress_lossless_pool, size: 1778, dynamic_th: 0}
          egress_lossy_cpu_profile: {pool: egress_lossless_pool, size: 9398, dynamic_th: "-2"}
        headroom:
          - {speed_gbps: 100, cable_m: 5, size: 18796, xon: 0, xoff: 147066, xon_offset: 3556}
          - {speed_gbps: 100, cable_m: 40, size: 18796, xon: 0, xoff: 160274, xon_offset: 3556}
          - {speed_gbps: 100, cable_m: 300, size: 18796, xon: 0, xoff: 258572, xon_offset: 3556}
          - {speed_gbps: 200, cable_m: 5, size: 18796, xon: 0, xoff: 229362, xon_offset: 3556}
          - {speed_gbps: 200, cable_m: 40, size: 18796, xon: 0, xoff: 255778, xon_offset: 3556}
          - {speed_gbps: 200, cable_m: 300, size: 18796, xon: 0, xoff: 452374, xon_offset: 3556}
          - {speed_gbps: 400, cable_m: 5, size: 18796, xon: 0, xoff: 393192, xon_offset: 3556}
          - {speed_gbps: 400, cable_m: 40, size: 18796, xon: 0, xoff: 446024, xon_offset: 3556}
          - {speed_gbps: 400, cable_m: 300, size: 18796, xon: 0, xoff: 839216, xon_offset: 3556}
          - {speed_gbps: 800, cable_m: 5, size: 18796, xon: 0, xoff: 729488, xon_offset: 3556}
          - {speed_gbps: 800, cable_m: 40, size: 18796, xon: 0, xoff: 835406, xon_offset: 3556}
          - {speed_gbps: 800, cable_m: 300, size: 18796, xon: 0, xoff: 1621536, xon_offset: 3556}
