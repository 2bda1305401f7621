"""From the loop tree to one flat tick, and from that to the predicated graph."""
