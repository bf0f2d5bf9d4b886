"""Whole jobs that read, decide and write."""
