# A 2x2 mesh whose tiles run every operation in one cycle.
rows: 2
columns: 2
topology: mesh
control_words: 20 # the largest II
switch_cycles: 20 # to go from one configuration to the next
operations: all
registers: 32 # in each tile
register_banks: 4 # each takes one read and one write a cycle
memory:
  tiles: [left, bottom] # the tiles that can load and store
