"""An estimate of a run's energy, from what it did and the array's figures."""

from collections.abc import Sequence

from cgra_map.arch.array import Array
from cgra_map.arch.costs import energies_of, operation_energy
from cgra_map.arch.program.tiles import TileProgram
from cgra_map.verifier.run.activity import count_activity
from cgra_map.verifier.run.simulate import Simulation


def estimate_energy(array: Array, programs: Sequence[TileProgram], simulation: Simulation) -> dict[str, float]:
    """In pJ, by where it goes. A false access reaches no memory."""
    each, counts, operations = energies_of(array), count_activity(programs, simulation), 0.0
    for program, run in zip(programs, simulation.totals, strict=True):
        for operation in program.operations.values():
            # A compare or a cast works on the wider of its two types.
            types = operation.type, operation.source_type
            true = min(run.iterations, run.firings[operation.id])
            firings = true + (run.iterations - true) * array.description.energy.false_share
            operations += firings * max(operation_energy(array, operation.opcode, type_) for type_ in types)
    return {
        "operations": operations,
        "links": counts["hops"] * each.hop,
        "registers": counts["register_reads"] * each.register_read + counts["register_writes"] * each.register_write,
        "memory": counts["loads"] * each.load + counts["stores"] * each.store,
        "control": simulation.cycles * len(array.tiles) * each.tile_cycle,
    }
