# NVIDIA's InfiniBand switches. docs/reference/intent.md explains every key.
switches:
  - id: qm8700
    title: NVIDIA QM8700
    aliases: [quantum, quantum-1, qm8790]
    source: NVIDIA's product figures, 40 x 200G HDR
    assumed: [latency_ns, power_w]
    asic: Quantum
    fabrics: [infiniband]
    os: [infiniband]
    cages: 40
    cage_gbps: 200G
    lanes_per_cage: 4
    splits: [1, 2]
    latency_ns: 130
    rack_units: 1
    power_w: 300

  - id: qm9700
    title: NVIDIA QM9700
    aliases: [quantum-2, qm9790]
    source: >-
      docs.nvidia.com/dgx-superpod/reference-architecture-scalable-infrastructure-h100;
      netbox-community/devicetype-library, device-types/Nvidia/QM9700.yaml
    assumed: [latency_ns, power_w]
    asic: Quantum-2
    fabrics: [infiniband]
    os: [infiniband]
    cages: 32
    cage_gbps: 800G
    splits: [2, 4]
    latency_ns: 230
    rack_units: 1
    power_w: 750

  - id: q3400
    title: NVIDIA Quantum-X800 Q3400
    aliases: [quantum-x800, q3400-ra]
    source: >-
      docs.nvidia.com/dgx-superpod/reference-architecture/scalable-infrastructure-b300-xdr,
      whose two tiers of 144-port switches reach 10,368 NICs
    assumed: [latency_ns, rack_units, power_w]
    asic: Quantum-3
    fabrics: [infiniband]
    os: [infiniband]
    cages: 72
    cage_gbps: 1600G
    splits: [2]
    latency_ns: 230
    rack_units: 4
    power_w: 2900

  - id: sb7800
    title: Mellanox SB7800
    aliases: [switch-ib, switch-ib-2, sb7700, sb7790, sb7890]
    source: netbox-community/devicetype-library, device-types/Mellanox/SB7800.yml
    assumed: [latency_ns, power_w]
    asic: Switch-IB 2
    fabrics: [infiniband]
    os: [infiniband]
    cages: 36
    cage_gbps: 100G
    lanes_per_cage: 4
    splits: [1]
    latency_ns: 130
    rack_units: 1
    power_w: 250

  - id: sx6036
    title: Mellanox SX6036
    aliases: [switchx-2, sx6025]
    source: netbox-community/devicetype-library, device-types/Mellanox/SX6036.yml
    assumed: [latency_ns, power_w]
    asic: SwitchX-2
    fabrics: [infiniband]
    os: [infiniband]
    cages: 36
    cage_gbps: 56G
    lanes_per_cage: 4
    splits: [1]
    latency_ns: 200
    rack_units: 1
    power_w: 250
