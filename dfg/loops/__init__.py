"""Analyses and transformations of the loop tree, one to a file."""
