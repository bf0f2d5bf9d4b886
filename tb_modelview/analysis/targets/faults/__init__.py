"""What is broken in a model whichever release reads it, and which loaders that stops."""
