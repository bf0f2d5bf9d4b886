"""Chunked protos (`saved_model.cpb`), in their Riegeli container."""
