# In the style of ADRES: links that also skip one tile, small register files, and memory on one row.
rows: 4
columns: 4
topology: one_hop
control_words: 32
registers: 8
register_banks: 2
memory:
  tiles: top
