"""Checks and runs tile programs, trusting nothing that the mapper says about them."""
