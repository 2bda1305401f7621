"""The kernel after each pass, as files."""

from collections.abc import Iterator

from cgra_map.arch.array import Array
from cgra_map.dfg.ir.dump import graph_text, tick_text, tree_text
from cgra_map.dfg.ir.tree import Program
from cgra_map.mapper.fit.passes import fitting_passes
from cgra_map.mapper.plan.result import Configuration


def _texts(
    optimised: str, program: Program, configurations: list[Configuration], array: Array
) -> Iterator[tuple[str, str]]:
    yield "llvm", optimised
    yield "loop-tree", tree_text(program)
    for position, configuration in enumerate(configurations):
        suffix, stage = f"-{position + 1}" if position else "", configuration.stage
        assert stage
        yield f"tiled{suffix}", tree_text(stage.program)
        yield f"tick{suffix}", tick_text(stage.tick)
        yield f"predicated{suffix}", graph_text(stage.graph)
        for name, graph in fitting_passes(stage.graph, array, configuration.custom):
            yield name + suffix, graph_text(graph)
        yield f"fitted{suffix}", graph_text(configuration.graph)


def pass_files(optimised: str, program: Program, configurations: list[Configuration], array: Array) -> dict[str, str]:
    texts = _texts(optimised, program, configurations, array)
    return {f"pass-{number:02}-{name}.txt": text for number, (name, text) in enumerate(texts, 1)}
