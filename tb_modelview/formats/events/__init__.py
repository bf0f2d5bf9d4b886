"""Graphs in TensorBoard's event files."""
