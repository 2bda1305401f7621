"""What the data sets that have passed reach, of the user's code and of the mapping."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from cgra_map.dfg.operations import LOADS, STORES
from cgra_map.verifier.mapped import Coverage, Mapped
from cgra_map.verifier.reference.native import Reference
from cgra_map.verifier.reference.sites import Branch, Kind, Trace
from cgra_map.verifier.run.simulate import Simulation


class Tally:
    def __init__(self, reference: Reference, mapped: Mapped) -> None:
        self.reference, self.mapped = reference, mapped
        self.traces: list[Trace] = []
        self.branches: set[Branch] = set()
        self.most_iterations: dict[int, int] = defaultdict(int)  # by configuration
        self.accesses = {
            (position, number)
            for position, graph in enumerate(mapped.graphs)
            for number, node in graph.nodes.items()
            if node.opcode in LOADS | STORES
        }
        self.unused = set(self.accesses)
        self.unjudged: list[str] = []  # gaps that others have found

    def add(self, trace: Trace, simulation: Simulation) -> None:
        self.traces.append(trace)
        self.branches |= trace.branches
        for position, _, iterations in simulation.visits:
            self.most_iterations[position] = max(self.most_iterations[position], iterations)
        for position, total in enumerate(simulation.totals):
            self.unused -= {(position, node) for node, count in total.firings.items() if count}

    @property
    def has_run_everything(self) -> bool:
        return not self.unused and len(self.most_iterations) == len(self.mapped.programs)

    @property
    def has_seen_work(self) -> bool:
        """Whether the kernel has stored something or gone round a loop, if it has either to do."""
        return bool(self.traces) and (not self.unused or any(trace.does_work for trace in self.traces))

    def _guard_gaps(self) -> Iterator[str]:
        for number, outcome in sorted(self.reference.branches - self.branches):
            site = self.reference.sites[number]
            if site.kind is Kind.CASE:
                yield f"{site.location}: a case was never taken"
            elif (number, not outcome) in self.branches:
                yield f"{site.location}: a condition always went the same way"
            else:
                yield f"{site.location}: a condition was never reached"

    def _mapping_gaps(self) -> Iterator[str]:
        for position, graph in enumerate(self.mapped.graphs):
            if position not in self.most_iterations:
                yield f"configuration {position + 1} never ran"
                continue
            for number, node in graph.nodes.items():
                if (position, number) in self.unused:
                    yield f"{node.location}: a {'load' if node.opcode in LOADS else 'store'} of the mapping never ran"

    def _length_gaps(self, governed: Iterable[int]) -> Iterator[str]:
        wanted = max(self.mapped.factors, default=1) + 1
        for loop in sorted(governed):
            longest = max(trace.longest[loop] for trace in self.traces)
            if longest < wanted:
                yield f"{self.reference.loops[loop].location}: a loop never had more than {longest} iterations"

    def coverage(self, governed: Iterable[int]) -> Coverage:
        """`governed` are the loops whose length an argument sets."""
        gaps = [*self.unjudged, *self._guard_gaps(), *self._mapping_gaps(), *self._length_gaps(governed)]
        return Coverage(
            data_sets=len(self.traces),
            accesses=len(self.accesses),
            accesses_run=len(self.accesses) - len(self.unused),
            branches=len(self.reference.branches),
            branches_taken=len(self.branches),
            longest_loop=max(trace.longest_loop for trace in self.traces),
            gaps=list(dict.fromkeys(gaps)),
        )
