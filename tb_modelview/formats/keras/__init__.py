"""Keras models and weights: `.keras`, `.h5` and `.weights.h5`."""
