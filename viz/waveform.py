"""A run as a VCD waveform: each operation's result and predicate, grouped by tile. One time step is one cycle."""

from collections.abc import Sequence
from typing import Any, TextIO

from vcd.writer import VCDWriter

from cgra_map.arch.array import Array
from cgra_map.arch.program.tiles import TileProgram
from cgra_map.dfg import scalars
from cgra_map.dfg.operations import LOADS, STORES
from cgra_map.dfg.scalars import Payload
from cgra_map.verifier.run.firing import Observer


class Waveform:
    def __init__(self, file: TextIO, programs: Sequence[TileProgram], array: Array) -> None:
        self.writer = VCDWriter(file, timescale="1 ns", date="")
        self.switch_cycles = array.description.switch_cycles
        self.start = self.next_start = self.stage = 0
        self.finished = False
        self.observers = [self._observer(stage, program) for stage, program in enumerate(programs)]

    def _observer(self, stage: int, program: TileProgram) -> Observer:
        signals: dict[int, list[Any]] = {}
        for number, each in sorted(program.operations.items()):
            scope = f"configuration_{stage + 1}.tile_{each.tile[0]}_{each.tile[1]}"
            name, kind = f"n{number}_{each.opcode}", "real" if scalars.is_float(each.type) else "wire"
            signals[number] = [
                self.writer.register_var(scope, f"{name}_true", "wire", 1, init=0),
                self.writer.register_var(scope, name, kind, scalars.width(each.type)),
            ]
            if each.opcode in LOADS | STORES:
                signals[number].append(self.writer.register_var(scope, f"{name}_address", "wire", 64))

        def observe(node: int, iteration: int, value: Payload | None, address: int | None) -> None:
            if stage != self.stage:
                self.stage, self.start, self.finished = stage, self.next_start, False
            each = program.operations[node]
            cycle = self.start + each.time + iteration * program.ii
            if not self.finished:
                shown = [0] if value is None else [1, value, address]
                for signal, level in zip(signals[node], shown, strict=False):
                    self.writer.change(signal, cycle, level)
                if value is not None and each.opcode.startswith("return"):
                    self.finished, self.next_start = True, cycle + 1 + self.switch_cycles

        return observe

    def close(self) -> None:
        self.writer.close()
