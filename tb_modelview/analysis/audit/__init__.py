"""What a model could do to the machine that loads it."""
