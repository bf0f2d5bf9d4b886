"""Listing, reading by offset and writing atomically: the only layer that touches files."""
