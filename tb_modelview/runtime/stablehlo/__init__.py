"""Decoding StableHLO with jaxlib, whose parser is native code and so runs in a child process."""
