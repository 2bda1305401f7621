# In the style of HyCUBE: banked memory on one column and few registers. A value moves one hop a cycle, not several.
rows: 4
columns: 4
control_words: 32
registers: 4
register_banks: 4
latency: {load: 2}
memory:
  tiles: left
  banks: 2
