"""Runs generated code round after round: as Python at first, and as machine code once that would have been quicker."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from types import CodeType
from typing import Any, cast

from cgra_map.dfg import scalars
from cgra_map.dfg.scalars import Payload
from cgra_map.verifier.run.firing import Code, RunError
from cgra_map.verifier.run.memory import Memory, holds
from cgra_map.verifier.run.statements import SCOPE
lazy from cgra_map.verifier.run.native.machine import Machine, State

# Compiling takes about as long as so many rounds of Python, and as so many more lines, however short the code is.
ROUNDS_BEFORE_COMPILING = 3_000
LINES_BEFORE_COMPILING = 500_000
_LINES_BETWEEN_INTERRUPTS = 200_000_000  # machine code sees no Ctrl-C


@dataclass
class Run:
    returned: Payload | None
    iterations: int
    firings: dict[int, int]  # how often each of the code's counted nodes was true
    stalls: int  # cycles lost to bank conflicts


@lru_cache(maxsize=256)
def _compiled(source: str) -> CodeType:
    """Data enters as arguments, so one program's text is the same in all its runs."""
    return compile(source, "<tile program>", "exec")


def _defined(source: list[str], scope: dict[str, Any]) -> Callable[..., Any]:
    exec(_compiled("\n".join(source)), scope)
    return cast(Callable[..., Any], scope["run"])


def _counters(code: Code) -> list[str]:
    return ["iterations", "stalls", *(f"n{node}" for node in code.counted)]


def _sums(code: Code) -> list[str]:
    return [f"{name} = {sum_}" for sum_, name in code.sums.items()]


def _python_function(code: Code, after_each_round: str) -> Callable[..., Any]:
    scope = SCOPE | {
        "fail": code.fail,
        "overrun": code.overrun,
        "holds": holds,
        "observe": code.observer,
        "log": code.log,
    }
    scope |= {name: routine.function() for name, routine in code.units.items()}
    source = [
        f"def run(memory, regions, {', '.join(['rounds', *code.constants])}):",
        f" {' = '.join(['returned', 'end', *sorted(code.variables)])} = None",
        f" {' = '.join(_counters(code))} = 0",
        *(f" {line}" for line in _sums(code)),
        " for r in range(rounds):",
        *(f"  {line}" for line in (*code.lines, after_each_round)),
        " return locals()",
    ]
    return _defined(source, scope)


class Steps:
    """Code that yields."""

    def __init__(self, code: Code) -> None:
        self.code, self.function = code, _python_function(code, "pass")

    def on(self, memory: Memory) -> Iterator[Any]:
        self.code.rebind(memory)
        return cast(Iterator[Any], self.function(memory.bytes, memory.regions, 1 << 62, *self.code.constants.values()))


class Rounds:
    """Goes on for `drain` rounds after the return, to see that nothing more happens. No line may be added to `code`."""

    def __init__(self, code: Code, drain: int) -> None:
        self.code, self.drain, self.results = code, drain, ["returned", *_counters(code)]
        self.is_over = f"end is not None and r >= end + {drain}"
        lines = len(code.lines) + sum(len(each.lines) for each in code.units.values())
        self.python_rounds = ROUNDS_BEFORE_COMPILING + LINES_BEFORE_COMPILING // lines  # that are left
        self.rounds_at_once = max(1, _LINES_BETWEEN_INTERRUPTS // lines)

    @cached_property
    def _python(self) -> Callable[..., Any]:
        return _python_function(self.code, f"if {self.is_over}: return {', '.join(self.results)}")

    @cached_property
    def _machine(self) -> Machine:
        code = self.code
        kept = ["is_over", *self.results, "end", *sorted(code.variables - code.temporaries)]
        lines = [*code.lines, f"if {self.is_over}: is_over = 1; break"]
        return Machine(_sums(code), lines, kept, list(code.constants), code.units)

    @cached_property
    def _first_state(self) -> State:
        return self._machine.state(self.code.constants | dict.fromkeys(_counters(self.code), 0))

    def _in_python(self, rounds: int) -> Any:
        """The results; or the variables, if the rounds run out."""
        memory = self.code.memory
        try:
            return self._python(memory.bytes, memory.regions, rounds, *self.code.constants.values())
        except (TypeError, ValueError, OverflowError, struct.error) as error:
            raise RunError(f"an operation got an operand of the wrong type ({error})") from None

    def _in_machine_code(self, state: State, rounds: range) -> list[Any] | None:
        code, machine = self.code, self._machine
        raisers: dict[str, Callable[..., Any]] = {"fail": code.fail, "overrun": code.overrun}
        for first in range(rounds.start, rounds.stop, self.rounds_at_once):
            some = range(first, min(first + self.rounds_at_once, rounds.stop))
            machine.run(code.memory.bytes, code.memory.packed_regions, code.log, state, some, raisers)
            is_over, bits, *counts = state[: 1 + len(self.results), 0].tolist()
            if is_over:
                return [scalars.from_bits(bits, "f64") if scalars.is_float(code.returns) else bits, *counts]
        return None

    def _results(self, rounds: int) -> Any:
        in_python = rounds if self.code.observer else min(rounds, self.python_rounds)
        if in_python <= 0:
            state = self._machine.with_constants(self._first_state, self.code.constants.values())
            return self._in_machine_code(state, range(rounds))
        outcome = self._in_python(in_python)
        if not isinstance(outcome, dict):
            self.python_rounds -= outcome[1] + self.drain
            return outcome
        self.python_rounds -= in_python
        return (
            self._in_machine_code(self._machine.state(outcome), range(in_python, rounds))
            if in_python < rounds
            else None
        )

    def run(self, most_rounds: int) -> Run | None:
        """None if it has not returned in time."""
        if not (results := self._results(most_rounds + self.drain + 1)):
            return None
        returned, iterations, stalls, *counts = results
        return Run(returned, iterations, dict(zip(self.code.counted, counts, strict=True)), stalls)
