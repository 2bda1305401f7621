"""Test data, the user's own code run natively on it, and the comparison with that."""
