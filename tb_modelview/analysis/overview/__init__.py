"""What a model is, at a glance."""
