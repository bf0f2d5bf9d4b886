"""A Keras model as a graph, with a node for each call of a layer."""
