# The Zeonica simulator (955fcde), with shared memory and its in_order_dataflow policy.
rows: 4
columns: 4
control_words: 20
switch_cycles: 1000 # the host loads each configuration
data_width: 32
narrow_types: false
execution: elastic
machine_files: true
# Its ICMP_SLT and ICMP_SGT compare as unsigned, and its DIV aborts on a false zero, so those are left out.
operations: [add, mul, shl, lshr, logic, icmp_eq, icmp_sge, icmp_ult, sel, fadd, fmul, constant, phi, grant, mem, return]
without: [abs, fneg, fabs, fmin, fmax]
opcode_names: {lshr: LRS}
immediates:
  count: 3
  operations: [add, sub, mul, shl, lshr, and, or, xor, icmp_eq, icmp_sge, icmp_ult, sel, fadd, fsub, fmul, grant_once, grant_predicate, store]
memory:
  tiles: [left, bottom]
  addressing: word
