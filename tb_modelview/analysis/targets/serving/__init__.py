"""What TF Serving asks of a model beyond loading it."""
