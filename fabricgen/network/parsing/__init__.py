"""One parser a platform: config files in, the vendor-neutral model out."""
