# The VectorCGRA RTL (branch kernel-submit, 49b8331), with the units that its YAML loader reaches.
rows: 4
columns: 4
control_words: 20
switch_cycles: 1000 # the host loads each configuration
data_width: 32
narrow_types: false
long_substitutes: true
float_substitutes: true
execution: elastic
drift: {link_depth: 2, moves_run_apart: true, launch_by_ring: true}
machine_files: true
machine_opcodes: [ADD, SUB, MUL, SHL, AND, OR, NOT, ICMP_EQ, ICMP_SLT, SEL, CONSTANT, PHI, PHI_START, GRANT_ONCE,
  GRANT_PREDICATE, LOAD, STORE, RETURN_VALUE, RETURN_VOID]
operations: [add, mul, shl, and, or, not, icmp_eq, icmp_slt, sel, constant, phi, grant, mem, return]
without: [abs]
immediates:
  operations: [add, mul, shl, icmp_eq, icmp_slt, grant_once]
  position: right
  within_one_ii: true # each tile takes its constants from a ring
memory:
  tiles: [left, bottom]
  addressing: word
  capacity: 16384
  banks: 16
  interleave: 1024
restrictions:
  start_delay_spread: 7
  register_moves: false
  read_during_write: false
  shared_lanes: true
  loads_into_registers: true
  one_storing_tile: true
  unused_results: false
  first_firing_is_true: true
  long_shifts_give_zero: true
  register_operands: {phi_start: 1, load: 0}
