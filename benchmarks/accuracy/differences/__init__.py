"""`diff` on seeded mutations and harmless changes, with TensorFlow as the judge."""
