# The Zeonica simulator (955fcde), with banked shared memory of latency 1, and its in_order_dataflow policy.
rows: 4
columns: 4
control_words: 20
switch_cycles: 1000 # the host loads each configuration
data_width: 32
narrow_types: false
long_substitutes: true
float_substitutes: true
execution: elastic
drift:
  link_depth: 18 # a buffer of 8 and a head register at each end
  skips_empty_slots: true
  one_port_banks: true
machine_files: true
# Its ICMP_SLT and ICMP_SGT compare as unsigned, and its DIV aborts on a false zero, so those are left out.
machine_opcodes: [ADD, SUB, MUL, SHL, LRS, AND, OR, XOR, NOT, ICMP_EQ, ICMP_SGE, ICMP_ULT, SEL, FADD, FSUB, FMUL, ZEXT,
  CONSTANT, PHI, PHI_START, GRANT_ONCE, GRANT_PREDICATE, LOAD, STORE, RETURN_VALUE, RETURN_VOID]
opcode_names: {lshr: LRS, cast_bits: ZEXT} # its ZEXT copies a word
operations: [add, mul, shl, lshr, logic, icmp_eq, icmp_sge, icmp_ult, sel, fadd, fmul, cast_bits, constant, phi, grant, mem, return]
without: [abs, fneg, fabs, fmin, fmax]
immediates:
  count: 3
  operations: [add, sub, mul, shl, lshr, and, or, xor, icmp_eq, icmp_sge, icmp_ult, sel, fadd, fsub, fmul, grant_once, grant_predicate, store]
memory:
  tiles: [left, bottom]
  addressing: word
  banks: 16
restrictions:
  accesses_hold_their_tile: true
  loads_into_registers: true # the next group can read it there, but a link gets it a cycle late
  equal_takes_first_predicate: true
  long_shifts_give_zero: true
  unused_results: false
