"""Lowering: control flow -> a tree of guarded loops -> one flat tick -> the predicated graph."""
