"""Keys as people spell them."""


def key_of(text: str) -> str:
    """`Max-GPUs`, `max gpus` and `max_gpus` are one key."""
    return text.strip().lower().replace("-", "_").replace(" ", "_")
