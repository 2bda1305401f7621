"""How much of each kind of work a run does, for energy estimates."""

from collections import Counter
from collections.abc import Sequence

from cgra_map.arch.program.tiles import Port, PortRegister, Register, TileProgram
from cgra_map.dfg.operations import LOADS, STORES
from cgra_map.verifier.run.simulate import Simulation

_REGISTERS = (Register, PortRegister)


def count_activity(programs: Sequence[TileProgram], simulation: Simulation) -> dict[str, int]:
    """Operations and moves fire in every iteration, true or false. Only true loads and stores reach memory.

    A value on a link is counted where it is taken if no instruction sends it, as on tiles without a crossbar.
    """
    counts = Counter(
        dict.fromkeys(("operations_fired", "hops", "register_reads", "register_writes", "loads", "stores"), 0)
    )
    for program, run in zip(programs, simulation.totals, strict=True):
        counts["operations_fired"] += len(program.operations) * run.iterations
        is_sent = any(isinstance(place, Port) for each in program.instructions for place in each.destinations)
        for group in program.groups.values():
            read = {source for each in group for source in each.sources}
            written = [place for each in group for place in each.destinations]
            counts["register_reads"] += sum(isinstance(place, _REGISTERS) for place in read) * run.iterations
            counts["register_writes"] += sum(isinstance(place, _REGISTERS) for place in written) * run.iterations
            counts["hops"] += sum(isinstance(place, Port) for place in (written if is_sent else read)) * run.iterations
        for node, firings in run.firings.items():
            counts["loads"] += firings * (program.operations[node].opcode in LOADS)
            counts["stores"] += firings * (program.operations[node].opcode in STORES)
    return dict(counts)
