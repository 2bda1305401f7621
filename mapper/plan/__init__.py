"""Chooses the configurations of a whole kernel: how its loops are cut, restructured and tiled."""
