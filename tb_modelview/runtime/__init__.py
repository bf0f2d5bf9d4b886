"""The child process that imports TensorFlow, and its launcher."""
