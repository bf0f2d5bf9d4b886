"""What one model is: meta graphs, signatures, an indexed graph and the op tables."""
