"""A small app, written on the public API alone, to try and to copy."""
