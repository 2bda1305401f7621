"""Finds data on which a wrong mapping would show, for a kernel whose meaning is unknown."""
