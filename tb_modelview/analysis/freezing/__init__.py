"""Whether a signature can be frozen, and what it then becomes."""
