"""A poll's results as one web page, written on the public API."""
