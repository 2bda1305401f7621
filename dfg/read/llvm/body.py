"""A function's text as blocks of lines, for changes that LLVM's bindings cannot make."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import networkx as nx

from cgra_map.dfg.read.llvm.operands import split
from cgra_map.dfg.read.llvm.text import NAME

_LOCAL = re.compile(rf'(%{NAME})|"[^"]*"')
_RESULT = re.compile(rf"(%{NAME}) = ")
_PHI = re.compile(rf"(%{NAME}) = phi (.*?) (\[ .*, %{NAME} \])(.*)")
_ENTRY = re.compile(rf"\[ (.*?), (%{NAME}) \](?:, |$)")


def locals_in(text: str) -> list[str]:
    """Its values, blocks and named types."""
    return [name for name in _LOCAL.findall(text) if name]


def renamed(text: str, rename: Callable[[str], str]) -> str:
    return _LOCAL.sub(lambda found: rename(found[1]) if found[1] else found[0], text)


def result_of(line: str) -> str:
    found = _RESULT.match(line)
    return found[1] if found else ""


def is_debug_record(line: str) -> bool:
    return line.startswith("#dbg_")


@dataclass
class Phi:
    name: str
    type: str
    entries: list[tuple[str, str]]  # each value, and the block that it comes from
    rest: str = ""

    @staticmethod
    def of(line: str) -> Phi | None:
        found = _PHI.fullmatch(line)
        return Phi(found[1], found[2], _ENTRY.findall(found[3]), found[4]) if found else None

    def with_entries(self, entries: list[tuple[str, str]]) -> Phi:
        return Phi(self.name, self.type, entries, self.rest)

    def __str__(self) -> str:
        entries = ", ".join(f"[ {value}, {block} ]" for value, block in self.entries)
        return f"{self.name} = phi {self.type} {entries}{self.rest}"


@dataclass
class Body:
    header: str
    blocks: dict[str, list[str]]  # by name, with its %; one instruction or debug record to a line

    @staticmethod
    def of(header: str, text: str) -> Body:
        """Numbered values get names, so that lines can be added and removed."""
        prefix = "%v."
        while prefix in header or prefix in text:
            prefix += "v."

        def named(name: str) -> str:
            return prefix + name[1:] if name[1:].isdigit() else name

        entry = named(f"%{len(re.findall(r' %[0-9]+(?=[,)])', header))}")
        blocks: dict[str, list[str]] = {}
        for line in renamed(text, named).splitlines():
            if label := re.match(rf"({NAME}):", line):
                lines = blocks[named(f"%{label[1]}")] = []
            elif line.startswith(("   ", "  ]")) and not is_debug_record(line.strip()):
                lines[-1] += f" {line.strip()}"
            elif line.strip() and not line.lstrip().startswith(";"):
                if not blocks:
                    lines = blocks[entry] = []
                lines.append(line.strip())
        return Body(renamed(header, named), blocks)

    @property
    def parameters(self) -> list[str]:
        """Each with its type first, and its name last."""
        return [each for each in split(re.split(rf"@{NAME}\(", self.header, maxsplit=1)[1]) if each not in ("", "...")]

    def successors(self, block: str) -> list[str]:
        return re.findall(rf"label (%{NAME})", self.blocks[block][-1])

    def flow(self) -> nx.DiGraph[str]:
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self.blocks)
        graph.add_edges_from((block, target) for block in self.blocks for target in self.successors(block))
        return graph

    def lines(self, blocks: Iterable[str]) -> list[str]:
        return [line for block in blocks for line in self.blocks[block] if not is_debug_record(line)]

    def phis(self, block: str) -> list[tuple[int, Phi]]:
        """Each with its place among the block's lines."""
        return [(at, phi) for at, line in enumerate(self.blocks[block]) if (phi := Phi.of(line))]

    def drop_unreachable(self) -> None:
        """Also drops the phis' entries for edges that are gone."""
        flow, entry = self.flow(), next(iter(self.blocks))
        live = nx.descendants(flow, entry) | {entry}
        self.blocks = {name: lines for name, lines in self.blocks.items() if name in live}
        for block in self.blocks:
            sources = live & set(flow.pred[block])
            for at, phi in self.phis(block):
                self.blocks[block][at] = str(phi.with_entries([each for each in phi.entries if each[1] in sources]))

    def __str__(self) -> str:
        blocks = [f"{name[1:]}:\n" + "".join(f"  {line}\n" for line in lines) for name, lines in self.blocks.items()]
        return f"{self.header}\n{''.join(blocks)}}}"


def with_body(text: str, old: tuple[str, str], new: object) -> str:
    """The module, with a function in place of the one that has this header and body."""
    return text.replace(f"{old[0]}\n{old[1]}}}", str(new), 1)
