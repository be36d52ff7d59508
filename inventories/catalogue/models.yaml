# Models for `fabricgen training`. docs/reference/intent.md explains every key.
models:
  - id: llama-3.1-8b
    title: Llama 3.1 8B
    aliases: [llama-8b, llama3-8b, 8b]
    source: meta-llama/llama-models, models/sku_list.py
    layers: 32
    hidden: 4096
    feed_forward: 14336
    heads: 32
    kv_heads: 8
    vocabulary: 128256

  - id: llama-3.1-70b
    title: Llama 3.1 70B
    aliases: [llama-70b, llama3-70b, 70b]
    source: meta-llama/llama-models, models/sku_list.py
    layers: 80
    hidden: 8192
    feed_forward: 28672
    heads: 64
    kv_heads: 8
    vocabulary: 128256

  - id: llama-3.1-405b
    title: Llama 3.1 405B
    aliases: [llama-405b, llama3-405b, 405b]
    source: meta-llama/llama-models, models/sku_list.py
    layers: 126
    hidden: 16384
    feed_forward: 53248
    heads: 128
    kv_heads: 8
    vocabulary: 128256

  - id: mixtral-8x7b
    title: Mixtral 8x7B
    aliases: [mixtral]
    source: huggingface/transformers, the defaults of MixtralConfig
    layers: 32
    hidden: 4096
    feed_forward: 14336
    heads: 32
    kv_heads: 8
    vocabulary: 32000
    experts: 8
    active_experts: 2
