"""A TFLite file as a graph."""
