"""The shapes of Keras layers and ops, from their settings."""
