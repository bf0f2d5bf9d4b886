"""Verdicts of `check`, beside the real loader and converters, on generated models."""
