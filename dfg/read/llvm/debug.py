"""Source lines and variable names from debug metadata."""

import re

from cgra_map.dfg.errors import Location
from cgra_map.dfg.read.llvm.text import NAME, unquote


class DebugInfo:
    def __init__(self, text: str) -> None:
        self.records: dict[str, str] = dict(re.findall(r"^(!\d+) = (?:distinct )?(!DI.*|!\{.*)$", text, re.M))

    def field(self, record: str | None, key: str) -> str | None:
        found = re.search(rf'\b{key}: ("[^"]*"|[!\w]+)', self.records.get(record or "", ""))
        return unquote(found[1]) if found else None

    def location(self, line: str) -> Location | None:
        found = re.search(r"!dbg (!\d+)", line)
        if not found:
            return None
        scope = found[1] if self.field(found[1], "file") else self.field(found[1], "scope")
        file, number = self.field(self.field(scope, "file"), "filename"), int(self.field(found[1], "line") or 0)
        if file and "/include/" in file and (call := self.field(found[1], "inlinedAt")):
            return self.location(f"!dbg {call}")  # the user's line, rather than a library header's
        return Location(file, number) if file and number else None

    def variables(self, header: str, body: str, parameters: list[str]) -> dict[str, str]:
        """The source name of each local value that has one."""
        names: dict[str, str] = {}
        for local, record in re.findall(rf"#dbg_(?:value|declare)\([^%,]* %({NAME}), (!\d+), !DIExpression\(\)", body):
            if name := self.field(record, "name"):
                names.setdefault(unquote(local), name)
        subprogram = re.search(r"!dbg (!\d+)", header)
        for record in self.records:
            position = self.field(record, "arg")
            is_ours = position and subprogram and self.field(record, "scope") == subprogram[1]
            if is_ours and int(position or 0) <= len(parameters) and (name := self.field(record, "name")):
                names.setdefault(parameters[int(position or 0) - 1], name)
        return names
