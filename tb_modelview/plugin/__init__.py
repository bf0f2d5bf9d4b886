"""The TensorBoard plugin: routes, the model cache and the Graphs bridge."""
