switches:
  - id: linux-router
    title: Linux router
    source: no product; it stands for a container or a server that runs FRR, as in a lab
    assumed: [cages, cage_gbps, latency_ns, rack_units, power_w]
    asic: none
    os: [frr]
    cages: 128
    cage_gbps: 400G
    lanes_per_cage: 4
    splits: [1]
    latency_ns: 700
