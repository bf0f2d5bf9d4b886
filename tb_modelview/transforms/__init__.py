"""Graph in, new graph out. Nothing here does I/O or changes its input."""
