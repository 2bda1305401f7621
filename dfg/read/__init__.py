"""Reading a kernel's file: LLVM IR, C, C++, MLIR or a bare graph."""
