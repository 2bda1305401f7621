"""The forms between LLVM and the graph: values, the loop tree and the tick."""
