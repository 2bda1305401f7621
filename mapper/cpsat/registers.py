"""Gives each waiting value a register, within the banks' one read and one write a cycle."""

from ortools.sat.python import cp_model

from cgra_map.arch.array import Tile
from cgra_map.arch.schema import Restrictions
from cgra_map.mapper.cpsat.solver import solved
from cgra_map.mapper.stays import Inputs, Stay


def assign_registers(tile: Tile, stays: list[Stay], ii: int, rules: Restrictions, inputs: dict[int, Inputs]) -> bool:
    """Sets each stay's register, if there is a way. `inputs` is by slot."""
    model = cp_model.CpModel()
    banks = [model.new_int_var(0, tile.banks - 1, "") for _ in stays]
    registers = [model.new_int_var(0, tile.registers - 1, "") for _ in stays]
    sharing: dict[tuple[str, int], list[cp_model.IntVar]] = {}
    for stay, bank, register in zip(stays, banks, registers, strict=True):
        model.add_linear_constraint(register - tile.bank_size * bank, 0, tile.bank_size - 1)
        sharing.setdefault(("write port", stay.written % ii), []).append(bank)
        for cycle in sorted(stay.reads):
            sharing.setdefault(("read port", cycle % ii), []).append(bank)
        for cycle in range(stay.written, max(stay.reads) + (not rules.read_during_write)):
            sharing.setdefault(("register", cycle % ii), []).append(register)
        if rules.shared_lanes and stay.from_port:
            sharing.setdefault(("read port", stay.written % ii), []).append(bank)
            model.add(bank >= inputs.get(stay.written % ii, Inputs()).count)
    for slot, operands in inputs.items() if rules.shared_lanes else ():
        lanes = [model.new_int_var(0, operands.count - 1, "") for _ in range(operands.from_ports)]
        sharing.setdefault(("read port", slot), []).extend(lanes)
    for rivals in sharing.values():
        model.add_all_different(rivals)
    if not (solver := solved(model, 0.1, linearization_level=0)):
        return False
    for stay, register in zip(stays, registers, strict=True):
        stay.register = solver.value(register)
    return True
