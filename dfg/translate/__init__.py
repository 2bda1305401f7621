"""From LLVM's blocks and instructions to the loop tree."""
