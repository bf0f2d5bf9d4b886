"""JAX exports beside what JAX, Flax and Keras say of them, and beside counts by hand.

Keras must be imported with `KERAS_BACKEND=jax`.
"""
