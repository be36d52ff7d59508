# GPUs. docs/reference/intent.md explains every key, and docs/accuracy.md how the timings were fitted.
gpus:
  - id: a100
    title: NVIDIA A100 SXM
    source: >-
      pytorch/torchtitan at 030cd95, torchtitan/tools/utils.py; timings from benchmarks/fit.py
    assumed: [memory_gb]
    family: ampere
    bf16_tflops: 312
    memory_gb: 80
    scale_up_gb_s: 250
    pcie_gb_s: 24.7
    block_gb_s: 21.2
    start_us: 20.2
    enqueue_us: 4.39
    hop_us: 0.646
    proxy_us: 4.32
    jitter_us: 62.1

  - &h100
    id: h100
    title: NVIDIA H100 SXM
    source: >-
      pytorch/torchtitan at 030cd95, torchtitan/tools/utils.py; timings from benchmarks/fit.py
    assumed: [fp8_tflops, memory_gb]
    family: hopper
    bf16_tflops: 989
    fp8_tflops: 1979
    memory_gb: 80
    scale_up_gb_s: 371
    nvls_gb_s: 272
    nvls_network_gb_s: 250
    nvls_step_us: 9
    pcie_gb_s: 51
    block_gb_s: 50.9
    start_us: 8.21
    enqueue_us: 3.35
    hop_us: 0.928
    proxy_us: 2.98
    jitter_us: 9.82

  - <<: *h100
    id: h200
    title: NVIDIA H200 SXM
    source: the H100's chip and links, with more memory
    memory_gb: 141

  - &b200
    id: b200
    title: NVIDIA B200
    source: >-
      pytorch/torchtitan at 030cd95, torchtitan/tools/utils.py; timings from benchmarks/fit.py
    assumed: [fp8_tflops, memory_gb]
    family: blackwell
    bf16_tflops: 2250
    fp8_tflops: 4500
    memory_gb: 180
    scale_up_gb_s: 690
    nvls_gb_s: 481
    nvls_network_gb_s: 463
    nvls_step_us: 17.1
    pcie_gb_s: 51
    block_gb_s: 48.3
    start_us: 18.6
    enqueue_us: 2.78
    hop_us: 0.572
    proxy_us: 4.34
    jitter_us: 8.98

  - <<: *b200
    id: b300
    title: NVIDIA B300
    assumed: [fp8_tflops, memory_gb, pcie_gb_s]
    memory_gb: 270
    pcie_gb_s: 102

  - &mi300x
    id: mi300x
    title: AMD Instinct MI300X
    source: >-
      pytorch/torchtitan at 030cd95, torchtitan/tools/utils.py; timings from benchmarks/fit.py
    assumed: [fp8_tflops, memory_gb]
    family: cdna
    bf16_tflops: 1300
    fp8_tflops: 2600
    memory_gb: 192
    scale_up_gb_s: 319
    pcie_gb_s: 48.4
    block_gb_s: 56
    start_us: 8.37
    enqueue_us: 1.49
    hop_us: 0.438
    proxy_us: 5.94
    jitter_us: 4.32

  - <<: *mi300x
    id: mi325x
    title: AMD Instinct MI325X
    source: the MI300X's chip and links, with more memory
    memory_gb: 256

  - &mi355x
    <<: *mi300x
    id: mi355x
    title: AMD Instinct MI355X
    bf16_tflops: 2500
    fp8_tflops: 5000
    memory_gb: 288
    scale_up_gb_s: 412

  - <<: *mi355x
    id: mi350x
    title: AMD Instinct MI350X
    source: the MI355X's chip and links, at a lower clock
    bf16_tflops: 2300
    fp8_tflops: 4600
