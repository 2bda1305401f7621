"""Gives each waiting value a register, within the banks' one read and one write a cycle."""

from dataclasses import dataclass, field

from ortools.sat.python import cp_model

from arch.array import Tile


@dataclass(eq=False)
class Stay:
    """A value that enters a register at the end of cycle `written`."""

    written: int
    reads: set[int] = field(default_factory=set)
    register: int = -1


def assign_registers(tile: Tile, stays: list[Stay], ii: int) -> bool:
    """Sets each stay's register, if there is a way."""
    model = cp_model.CpModel()
    banks = [model.new_int_var(0, tile.banks - 1, "") for _ in stays]
    registers = [model.new_int_var(0, tile.registers - 1, "") for _ in stays]
    sharing: dict[tuple[str, int], list[cp_model.IntVar]] = {}
    for stay, bank, register in zip(stays, banks, registers, strict=True):
        model.add_linear_constraint(register - tile.bank_size * bank, 0, tile.bank_size - 1)
        sharing.setdefault(("write port", stay.written % ii), []).append(bank)
        for cycle in sorted(stay.reads):
            sharing.setdefault(("read port", cycle % ii), []).append(bank)
        for cycle in range(stay.written, max(stay.reads)):
            sharing.setdefault(("register", cycle % ii), []).append(register)
    for rivals in sharing.values():
        model.add_all_different(rivals)
    solver = cp_model.CpSolver()
    parameters = solver.parameters
    parameters.num_workers, parameters.max_deterministic_time = 1, 0.1
    parameters.cp_model_probing_level = parameters.symmetry_level = parameters.linearization_level = 0
    parameters.cp_model_presolve = parameters.catch_sigint_signal = False
    if solver.solve(model) not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return False
    for stay, register in zip(stays, registers, strict=True):
        stay.register = solver.value(register)
    return True
