"""The predicated dataflow graph, and the front end that builds it from LLVM IR."""
