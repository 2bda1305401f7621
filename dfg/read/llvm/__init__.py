"""Reading LLVM IR: from a file to the parsed, normalised text of one function."""
