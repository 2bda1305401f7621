"""The parts of mapping that CP-SAT solves."""
