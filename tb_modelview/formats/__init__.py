"""Bytes to protos and back. Nothing here knows what an op means."""
