"""The user's own code, instrumented and run natively, and the comparison with its results."""
