"""Dtype and shape inference. `engine` walks the graph; `rules` is the table of ops."""
