format_version: 1
array_config:
  columns: 4
  rows: 4
  compiled_ii: 2
  cores:
  - column: 0
    row: 0
    core_id: '0'
    entries:
    - entry_id: entry0
      instructions:
      - index_per_ii: 0
        operations:
        - opcode: LOAD_INDEXED
          id: 6
          time_step: 4
          invalid_iterations: 2
          type: i32
          source_type: i64
          src_operands:
          - {operand: arg0, color: RED}
          - {operand: $0, color: RED}
          dst_operands:
          - {operand: EAST, color: RED}
        - opcode: DATA_MOV
          id: 14
          time_step: 2
          invalid_iterations: 1
          src_operands:
          - {operand: NORTH, color: RED}
          dst_operands:
          - {operand: $0, color: RED}
      - index_per_ii: 1
        operations:
        - opcode: GRANT_PREDICATE
          id: 5
          time_step: 3
          invalid_iterations: 1
          type: i64
          src_operands:
          - {operand: $0, color: RED}
          - {operand: NORTH, color: RED}
          dst_operands:
          - {operand: $0, color: RED}
          - {operand: EAST, color: RED}
  - column: 1
    row: 0
    core_id: '1'
    entries:
    - entry_id: entry0
      instructions:
      - index_per_ii: 0
        operations:
        - opcode: LOAD_INDEXED
          id: 7
          time_step: 4
          invalid_iterations: 2
          type: i32
          source_type: i64
          src_operands:
          - {operand: arg1, color: RED}
          - {operand: WEST, color: RED}
          dst_operands:
          - {operand: $0, color: RED}
      - index_per_ii: 1
        operations:
        - opcode: MUL
          id: 8
          time_step: 5
          invalid_iterations: 2
          type: i32
          src_operands:
          - {operand: WEST, color: RED}
          - {operand: $0, color: RED}
          dst_operands:
          - {operand: EAST, color: RED}
  - column: 2
    row: 0
    core_id: '2'
    entries:
    - entry_id: entry0
      instructions:
      - index_per_ii: 0
        operations:
        - opcode: ADD
          id: 9
          time_step: 6
          invalid_iterations: 3
          type: i32
          src_operands:
          - {operand: $0, color: RED}
          - {operand: WEST, color: RED}
          dst_operands:
          - {operand: NORTH, color: RED}
          - {operand: $0, color: RED}
      - index_per_ii: 1
        operations:
        - opcode: PHI_START
          id: 1
          time_step: 5
          invalid_iterations: 2
          type: i32
          src_operands:
          - {operand: EAST, color: RED}
          - {operand: $0, color: RED}
          dst_operands:
          - {operand: $0, color: RED}
  - column: 3
    row: 0
    core_id: '3'
    entries:
    - entry_id: entry0
      instructions:
      - index_per_ii: 0
        operations:
        - opcode: GRANT_ONCE
          id: 0
          time_step: 4
          invalid_iterations: 2
          type: i32
          src_operands:
          - {operand: '#0', color: RED}
          dst_operands:
          - {operand: WEST, color: RED}
  - column: 0
    row: 1
    core_id: '4'
    entries:
    - entry_id: entry0
      instructions:
      - index_per_ii: 0
        operations:
        - opcode: ICMP_SLT
          id: 4
          time_step: 2
          invalid_iterations: 1
          type: i1
          source_type: i64
          src_operands:
          - {operand: $0, color: RED}
          - {operand: '#512', color: RED}
          dst_operands:
          - {operand: SOUTH, color: RED}
        - opcode: DATA_MOV
          id: 15
          time_step: 2
          invalid_iterations: 1
          src_operands:
          - {operand: $0, color: RED}
          dst_operands:
          - {operand: EAST, color: RED}
      - index_per_ii: 1
        operations:
        - opcode: PHI_START
          id: 3
          time_step: 1
          invalid_iterations: 0
          type: i64
          src_operands:
          - {operand: EAST, color: RED}
          - {operand: NORTH, color: RED}
          dst_operands:
          - {operand: $0, color: RED}
          - {operand: SOUTH, color: RED}
          - {operand: NORTH, color: RED}
  - column: 1
    row: 1
    core_id: '5'
    entries:
    - entry_id: entry0
      instructions:
      - index_per_ii: 0
        operations:
        - opcode: GRANT_ONCE
          id: 2
          time_step: 0
          invalid_iterations: 0
          type: i64
          src_operands:
          - {operand: '#0', color: RED}
          dst_operands:
          - {operand: WEST, color: RED}
        - opcode: DATA_MOV
          id: 16
          time_step: 4
          invalid_iterations: 2
          src_operands:
          - {operand: $0, color: RED}
          dst_operands:
          - {operand: EAST, color: RED}
      - index_per_ii: 1
        operations:
        - opcode: ICMP_SGE
          id: 10
          time_step: 3
          invalid_iterations: 1
          type: i1
          source_type: i64
          src_operands:
          - {operand: WEST, color: RED}
          - {operand: '#511', color: RED}
          dst_operands:
          - {operand: $0, color: RED}
  - column: 2
    row: 1
    core_id: '6'
    entries:
    - entry_id: entry0
      instructions:
      - index_per_ii: 0
        operations:
        - opcode: RETURN_VALUE
          id: 12
          time_step: 8
          invalid_iterations: 4
          type: i32
          src_operands:
          - {operand: $30, color: RED}
      - index_per_ii: 1
        operations:
        - opcode: GRANT_PREDICATE
          id: 11
          time_step: 7
          invalid_iterations: 3
          type: i32
          src_operands:
          - {operand: SOUTH, color: RED}
          - {operand: $23, color: RED}
          dst_operands:
          - {operand: $30, color: RED}
        - opcode: DATA_MOV
          id: 17
          time_step: 5
          invalid_iterations: 2
          src_operands:
          - {operand: WEST, color: RED}
          dst_operands:
          - {operand: $23, color: RED}
  - column: 0
    row: 2
    core_id: '8'
    entries:
    - entry_id: entry0
      instructions:
      - index_per_ii: 0
        operations:
        - opcode: ADD
          id: 13
          time_step: 2
          invalid_iterations: 1
          type: i64
          src_operands:
          - {operand: SOUTH, color: RED}
          - {operand: '#1', color: RED}
          dst_operands:
          - {operand: SOUTH, color: RED}
