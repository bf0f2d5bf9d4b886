"""The StableHLO programs that `XlaCallModule` nodes hold, in MLIR bytecode."""
