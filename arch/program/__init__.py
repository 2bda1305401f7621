"""Tile programs, and the files that hold them."""
