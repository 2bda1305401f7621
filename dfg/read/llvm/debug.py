"""Source lines and variable names from debug metadata."""

import re

from cgra_map.dfg.errors import Location
from cgra_map.dfg.read.llvm.text import NAME, unquote


def attached(line: str) -> str | None:
    """The record that describes a function, global or instruction."""
    found = re.search(r"!dbg (!\d+)", line)
    return found[1] if found else None


def described_locals(body: str) -> list[tuple[str, int, str]]:
    """Each local that stands for a whole variable, how many loads lead from it to the variable, and its record."""
    found = re.findall(rf"#dbg_(value|declare)\([^%,]* %({NAME}), (!\d+), !DIExpression\((DW_OP_deref)?\)", body)
    return [(unquote(local), (kind == "declare") + bool(deref), record) for kind, local, record, deref in found]


class DebugInfo:
    def __init__(self, text: str) -> None:
        self.records: dict[str, str] = dict(re.findall(r"^(!\d+) = (?:distinct )?(!DI.*|!\{.*)$", text, re.M))

    def field(self, record: str | None, key: str) -> str | None:
        found = re.search(rf'\b{key}: ("[^"]*"|[!\w]+)', self.records.get(record or "", ""))
        return unquote(found[1]) if found else None

    def members(self, record: str | None) -> list[str]:
        """The entries of a list."""
        return re.findall(r"!\d+|null", self.records.get(record or "", ""))

    def signature(self, header: str) -> list[str]:
        """The types of a function's result and parameters; empty without debug info."""
        return self.members(self.field(self.field(attached(header), "type"), "types"))

    def location(self, line: str) -> Location | None:
        record = attached(line)
        scope = record if self.field(record, "file") else self.field(record, "scope")
        file, number = self.field(self.field(scope, "file"), "filename"), int(self.field(record, "line") or 0)
        if file and "/include/" in file and (call := self.field(record, "inlinedAt")):
            return self.location(f"!dbg {call}")  # the user's line, rather than a library header's
        return Location(file, number) if file and number else None

    def variables(self, body: str) -> dict[str, str]:
        """The source name of each local value that has one."""
        names: dict[str, str] = {}
        for local, _, record in described_locals(body):
            if name := self.field(record, "name"):
                names.setdefault(local, name)
        return names
