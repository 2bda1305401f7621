"""A run as a VCD waveform: each operation's result and predicate, grouped by tile. One time step is one cycle."""

from collections.abc import Sequence
from typing import Any, TextIO

from vcd.writer import VCDWriter

from cgra_map.arch.program.tiles import TileProgram
from cgra_map.dfg import scalars
from cgra_map.dfg.operations import LOADS, RETURNS, STORES
from cgra_map.dfg.scalars import Payload
from cgra_map.verifier.run.firing import Observer


class Waveform:
    def __init__(self, file: TextIO, programs: Sequence[TileProgram]) -> None:
        self.writer, self.programs = VCDWriter(file, timescale="1 ns", date=""), programs
        self.signals = [self._signals(position, program) for position, program in enumerate(programs)]
        self.has_returned, self.last_cycle = False, -1

    def _signals(self, position: int, program: TileProgram) -> dict[int, list[Any]]:
        signals = {}
        for number, each in sorted(program.operations.items()):
            scope = f"configuration_{position + 1}.tile_{each.tile[0]}_{each.tile[1]}"
            name, kind = f"n{number}_{each.opcode}", "real" if scalars.is_float(each.type) else "wire"
            signals[number] = [
                self.writer.register_var(scope, f"{name}_true", "wire", 1, init=0),
                self.writer.register_var(scope, name, kind, scalars.width(each.type)),
            ]
            if each.opcode in LOADS | STORES:
                signals[number].append(self.writer.register_var(scope, f"{name}_address", "wire", 64))
        return signals

    def watch(self, position: int, start: int) -> Observer:
        """For one run of a configuration."""
        program, signals, self.has_returned = self.programs[position], self.signals[position], False
        start = max(start, self.last_cycle + 1)  # an elastic array may finish before its schedule does

        def observe(node: int, iteration: int, value: Payload | None, address: int | None) -> None:
            if not self.has_returned:
                each, shown = program.operations[node], [0] if value is None else [1, value, address]
                self.last_cycle = start + each.time + iteration * program.ii
                for signal, level in zip(signals[node], shown, strict=False):
                    self.writer.change(signal, self.last_cycle, level)
                self.has_returned = value is not None and each.opcode in RETURNS

        return observe

    def close(self) -> None:
        self.writer.close()
