"""The TensorBoard plugin: it mounts the server, and feeds the Graphs tab."""
