"""Fits a graph to an array, and finds its tiles, cycles, routes and registers."""
