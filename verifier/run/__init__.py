"""Executes tile programs and graphs."""
