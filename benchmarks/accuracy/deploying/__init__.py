"""Optimized graphs against their originals, and the `opencv` verdict against OpenCV."""
