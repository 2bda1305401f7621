# A 4x4 torus whose multiplies take 3 cycles and loads 2, both pipelined.
rows: 4
columns: 4
topology: torus
latency: {mul: 3, load: 2}
memory:
  tiles: [left, bottom]
