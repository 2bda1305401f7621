"""Reading MLIR, by converting it to LLVM IR."""
