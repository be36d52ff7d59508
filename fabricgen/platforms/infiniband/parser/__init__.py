"""InfiniBand: the files of the subnet manager, which exits 0 on nearly every mistake."""
