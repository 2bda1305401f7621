"""How much of each kind of work a run does, for energy estimates."""

from collections import Counter
from collections.abc import Sequence

from cgra_map.arch.program.tiles import Port, Register, TileProgram
from cgra_map.dfg.operations import LOADS
from cgra_map.verifier.run.simulate import Simulation


def count_activity(programs: Sequence[TileProgram], simulation: Simulation) -> dict[str, int]:
    """Operations and moves fire in every iteration, true or false. Only true loads and stores reach memory."""
    counts = Counter(
        dict.fromkeys(("operations_fired", "hops", "register_reads", "register_writes", "loads", "stores"), 0)
    )
    for program, run in zip(programs, simulation.totals, strict=True):
        counts["operations_fired"] += len(program.operations) * run.iterations
        for group in program.groups.values():
            read = {source for each in group for source in each.sources if isinstance(source, Register)}
            written = [place for each in group for place in each.destinations]
            counts["register_reads"] += len(read) * run.iterations
            counts["register_writes"] += sum(isinstance(place, Register) for place in written) * run.iterations
            counts["hops"] += sum(isinstance(place, Port) for place in written) * run.iterations
        for node, firings in run.firings.items():
            counts["loads" if program.operations[node].opcode in LOADS else "stores"] += firings
    return dict(counts)
