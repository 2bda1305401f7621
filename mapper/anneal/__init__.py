"""Places by simulated annealing, and routes by negotiation."""
