switches:
  - id: toy32
    title: Toy T32
    source: made up
    asic: Toychip
    os: toyos
    cages: 32
    cage_gbps: 800
    buffer_bytes: 100000000
    latency_ns: 700
