"""Whether a model will load and run on a target."""
