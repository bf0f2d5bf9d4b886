"""What a model is made of: its ops, nodes, collections and files, and what is amiss in them."""
