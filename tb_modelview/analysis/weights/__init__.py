"""What a model stores: variables, constants and lookup tables, and their values."""
