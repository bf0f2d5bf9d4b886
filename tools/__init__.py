"""Scripts that generate the committed tables, types and example models."""
