"""The StableHLO programs of a JAX export, as functions of its graph."""
