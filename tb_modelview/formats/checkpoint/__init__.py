"""Checkpoints: the tensor bundle, and the form before it."""
