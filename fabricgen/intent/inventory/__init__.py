"""Site facts and pins, and the files that hold them."""
