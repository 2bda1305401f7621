"""Rewrites a graph to use only what an array has."""
