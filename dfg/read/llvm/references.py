"""Which functions and globals each part of a module can reach, and which globals it may write."""

import re
from collections.abc import Iterable

from cgra_map.dfg.read.llvm.text import NAME, definitions, global_lines, unquote

_STEPS = re.compile(rf"  (%{NAME}) = getelementptr ")
_READS_NUMBER = re.compile(rf"  %{NAME} = load (volatile )?(<\d+ x )?(i\d+|float|double)\b|\s+#dbg_")


def names_in(text: str) -> set[str]:
    """The functions and globals that this text names, outside its strings."""
    return {unquote(name) for name in re.findall(rf'@({NAME})|"[^"]*"', text) if name}


def _escaping(body: str) -> set[str]:
    """The names that a function uses for more than to read numbers from them."""
    lines = [line for line in body.splitlines() if not _READS_NUMBER.match(line)]
    steps = {found[1]: line for line in lines if (found := _STEPS.match(line))}
    pending = [line for line in lines if not _STEPS.match(line)]
    escaping: set[str] = set()
    while pending:
        line = pending.pop()
        escaping |= names_in(line)
        pending += [steps.pop(local) for local in re.findall(f"%{NAME}", line) if local in steps]
    return escaping


class References:
    def __init__(self, text: str) -> None:
        self.functions, self.globals = definitions(text), global_lines(text)
        aliases = re.findall(rf'^@({NAME}) = [^"\n@]*?\b(?:alias|ifunc) (.*)$', text, re.M)
        self.texts = {unquote(name): target for name, target in aliases}
        self.texts |= {name: body for name, (_, body) in self.functions.items()}
        self.texts |= {name: line.rest for name, line in self.globals.items()}
        self._named: dict[str, set[str]] = {}

    def named_by(self, name: str) -> set[str]:
        if name not in self._named:
            self._named[name] = names_in(self.texts.get(name, ""))
        return self._named[name]

    def reached(self, roots: Iterable[str]) -> set[str]:
        """The roots, and all that they name, directly or through others."""
        found: set[str] = set()
        pending = list(roots)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += self.named_by(name)
        return found

    def may_write(self, roots: Iterable[str]) -> set[str]:
        """The writable globals that these functions store to, or whose address they let go."""
        escaping: set[str] = set()
        for name in self.reached(roots):
            escaping |= _escaping(self.texts[name]) if name in self.functions else self.named_by(name)
        return {name for name in escaping if name in self.globals and not self.globals[name].is_constant}
