"""Which part of a graph a question is about, and where its values come from."""
