"""The description of an array, and the tile programs that run on one."""
