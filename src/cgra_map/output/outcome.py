"""What the pipeline found, as figures and files."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from cgra_map.arch.program.machine_files import listing_text
from cgra_map.dfg.ir.tree import Program
from cgra_map.dfg.loops.sizes import Ranges
from cgra_map.dfg.read.bare import unknown_opcodes
from cgra_map.launch import Launch, numbered
from cgra_map.machines import machine_files
from cgra_map.mapper.fit.floats import needs_integers
from cgra_map.mapper.plan.notes import Nest
from cgra_map.mapper.plan.result import Configuration
from cgra_map.mapper.reasons import what_binds
from cgra_map.offload.emit import library_files
from cgra_map.offload.signature import Signature
from cgra_map.output.drawings import graph_files, pictures_of
from cgra_map.output.estimates import area_figures, run_figures
from cgra_map.output.limits import limits_of
from cgra_map.output.summary import closing_lines, configuration_lines, opening_lines
from cgra_map.output.work import count_work
from cgra_map.verifier.mapped import Evidence, arguments_of
from cgra_map.verifier.run.activity import count_activity
from cgra_map.verifier.run.simulate import DEFAULT_MAX_CYCLES
from cgra_map.viz.report.write import Summary, report_html


@dataclass(frozen=True)
class Outcome:
    launch: Launch
    configurations: list[Configuration]
    evidence: Evidence | None  # None for a bare graph
    seed: int
    stopped_by: str | None
    seconds: float
    path: Path  # of the kernel
    passes: dict[str, str] = field(default_factory=dict)
    signature: Signature | None = None  # given if the C library is wanted
    nests: Sequence[Nest] = ()
    ranges: Ranges = field(default_factory=dict)
    is_chosen: bool = False  # whether the tiling was left to the planner
    source: Program | None = None  # the kernel's loops as they were read; None for a bare graph
    expanded: Sequence[str] = ()  # the elementary functions that became the array's own operations

    def _figures(self, position: int) -> dict[str, Any]:
        configuration, array = self.configurations[position], self.launch.array
        slots = sum(array.busy_cycles(node.opcode) for node in configuration.graph.nodes.values())
        is_stalled = bool(self.evidence and self.evidence.simulation.totals[position].stalls)
        ii, bounds, operations = configuration.program.ii, configuration.bounds, len(configuration.graph.nodes)
        return {
            "ii": ii,
            "lower_bound": bounds.ii,
            "optimal": ii == bounds.ii and not is_stalled,
            "bound_set_by": what_binds(bounds),
            "limits": [asdict(limit) for limit in limits_of(configuration, array, self.is_chosen)],
            "recurrence_bound": bounds.recurrence,
            "resource_bound": bounds.units,
            "mapper": configuration.made_by,
            "proofs": [
                {"ii": ii, "resources": [each.value for each in proof.resources]}
                for ii, proof in enumerate(bounds.proofs, bounds.counted)
            ],
            "unroll": configuration.copies,
            "jam": configuration.jam,
            "operations": operations,
            "slots": slots,
            "utilisation": round(slots / (ii * len(array.tiles)), 4),
            "pipeline_length": configuration.program.length,
        }

    def report(self) -> dict[str, Any]:
        return self._report

    @cached_property
    def _report(self) -> dict[str, Any]:
        evidence = self.evidence
        longest = evidence.simulation.longest if evidence else 0
        main = self.configurations[longest]
        report = {"kernel": main.graph.name, "arch": self.launch.array.name} | self._figures(longest)
        report |= {"cycles": evidence and evidence.simulation.cycles, "verified": True, "executed": bool(evidence)}
        if evidence:
            report["data"] = "given" if evidence.is_users_data else "generated"
            report |= {"arguments": arguments_of(evidence.memory)} | asdict(evidence.coverage)
            buffers = evidence.memory.buffers
            report["addresses"] = {name: buffer.start // evidence.memory.unit for name, buffer in buffers.items()}
            report["stall_cycles"] = sum(run.stalls for run in evidence.simulation.totals)
            report["activity"] = count_activity(self.launch.programs, evidence.simulation)
            report["fast_math"] = evidence.memory.interface.fast_math
            report |= self._speed(evidence)
            report |= run_figures(self.launch.array, self.configurations, self.launch.programs, evidence.simulation)
        else:
            report["unknown_opcodes"] = unknown_opcodes(main.graph)
        report |= {"seed": self.seed, "stopped_by": self.stopped_by, "seconds": round(self.seconds, 2)}
        report |= {"nests": [asdict(nest) for nest in self.nests], "tiled_for": self._tiled_for()}
        report["in_integers"] = self._in_integers()
        report |= {"expanded": list(self.expanded), "longest": longest + 1} | area_figures(self.launch.array)
        return report | {"configurations": list(map(self._configuration, range(len(self.configurations))))}

    def _speed(self, evidence: Evidence) -> dict[str, Any]:
        assert self.source
        work, cycles = count_work(self.source, evidence.memory, self.launch.array), evidence.simulation.cycles
        return {
            "source_iterations": work.iterations,
            "cycles_per_iteration": round(cycles / work.iterations, 4) if work.iterations else None,
            "useful_operations": work.operations,
            "useful_per_cycle": round(work.operations / cycles, 4),
            "peak_per_cycle": len(self.launch.array.tiles),
        }

    def _in_integers(self) -> list[str]:
        nodes = (node for each in self.configurations if each.stage for node in each.stage.graph.nodes.values())
        return sorted({node.opcode for node in nodes if needs_integers(node, self.launch.array)} - {"cast_bits"})

    def _tiled_for(self) -> dict[str, list[int]]:
        symbols = self.launch.interface.symbols if self.launch.interface else ()
        return {each.label: list(self.ranges[each.name]) for each in symbols if each.name in self.ranges}

    def _configuration(self, position: int) -> dict[str, Any]:
        configuration = self.configurations[position]
        figures = self._figures(position) | {"successors": [each + 1 for each in configuration.successors]}
        if self.evidence:
            total = self.evidence.simulation.totals[position]
            figures |= {"runs": total.runs, "cycles": total.cycles}
        return figures

    def _drawings(self) -> dict[str, str]:
        report, evidence = self.report(), self.evidence
        title = f"{report['kernel']} on {report['arch']}"
        pictures = pictures_of(title, self.configurations, evidence.simulation if evidence else None)
        files, layouts = graph_files(title, pictures)
        results = list(map(configuration_lines, report["configurations"]))
        summary = Summary(
            title, opening_lines(report), results, closing_lines(report), report.get("energy_by_part", {})
        )
        run = (evidence.memory, evidence.simulation) if evidence else None
        return files | {
            "report.html": report_html(summary, pictures, layouts, self.launch.array, run, self.path.parent)
        }

    def files(self) -> dict[str, str]:
        files, evidence = dict(self.launch.files), self.evidence
        for position, each in enumerate(self.configurations):
            files[numbered("instructions.asm", position)] = listing_text(each.program)
        if evidence and evidence.is_users_data and self.launch.array.description.machine_files:
            files |= machine_files(self.launch, evidence.memory, evidence.simulation.cycles + DEFAULT_MAX_CYCLES)
        if self.signature and evidence:
            files |= library_files(self.launch, self.signature, evidence.memory if evidence.is_users_data else None)
        files["report.json"] = json.dumps(self.report(), indent=1) + "\n"
        return files | self._drawings() | self.passes
