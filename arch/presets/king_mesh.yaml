# A 4x4 array in which each tile reaches all eight neighbours.
rows: 4
columns: 4
topology: king_mesh
memory:
  tiles: [left, bottom]
