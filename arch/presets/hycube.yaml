# HyCUBE as its simulator has it (ecolab-nus/hycube_simulator, bcf15b8), with Morpher's limit of four hops a cycle.
rows: 4
columns: 4
control_words: 30 # of 32; the other two start the loop
switch_cycles: 1000 # the host loads each configuration
start_cycles: 1 # its first word is a jump
data_width: 32
narrow_types: false
float_substitutes: true
hops_per_cycle: 4
port_registers: true
registers: 1
register_banks: 1
machine_files: hycube
# Its compares and its divider are unsigned.
operations: [add, mul, udiv, shift, and, or, xor, icmp_eq, icmp_ult, icmp_ugt, constant, phi, grant, mem, return,
  load_constant, store_result]
without: [abs]
immediates:
  bits: 27
  position: right
  left: [grant_predicate]
  operations: [add, sub, mul, udiv, shl, lshr, ashr, and, or, xor, icmp_eq, icmp_ult, icmp_ugt, load, store, grant_once,
    grant_predicate]
memory:
  tiles: left
  result_delay: 1
  aligned: true
  capacity: 16777216 # the simulator is told how much to have
  costed_size: 4096 # what it has by default
restrictions:
  start_delays: false
  load_during_store: false
  returns_through_memory: true
