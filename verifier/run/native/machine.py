"""From the statements of generated Python to a function in machine code, which can take over a run after any round.

Its state is an array with two words for each variable that outlives a round: the bits, and whether it is not None.
"""

import ast
import ctypes
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import llvmlite.binding as llvm

from cgra_map.dfg import scalars
from cgra_map.dfg.scalars import Payload
from cgra_map.verifier.run.native.expressions import Expressions, Term, helpers
from cgra_map.verifier.run.routines import Routine

State = NDArray[np.uint64]

_MOST_ARGUMENTS = 4  # of a call that raises
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * 5, ctypes.c_int64, ctypes.c_int64)
_CODE_LEVEL = 1


class _Function(Expressions):
    def __init__(self) -> None:
        super().__init__()
        self.exits: list[str] = []  # of the loops around the statement

    def assign(self, target: ast.expr, value: ast.expr) -> None:
        targets = target.elts if isinstance(target, ast.Tuple) else [target]
        terms = list(map(self.term, value.elts if isinstance(value, ast.Tuple) else [value]))
        for each, term in zip(targets, terms, strict=True):
            assert isinstance(each, ast.Name)
            self.write(each.id, term)

    def branch(self, test: ast.expr, body: list[ast.stmt], orelse: list[ast.stmt]) -> None:
        first, second, after = self.fresh(), self.fresh(), self.fresh()
        self.begin(first, f"br i1 {self.truth(test)}, label %{first}, label %{second}")
        self.statements(body)
        self.begin(second, f"br label %{after}")
        self.statements(orelse)
        self.begin(after, f"br label %{after}")

    def loop(self, test: ast.expr, body: list[ast.stmt]) -> None:
        top, inside, after = self.fresh(), self.fresh(), self.fresh()
        self.begin(top, f"br label %{top}")
        self.begin(inside, f"br i1 {self.truth(test)}, label %{inside}, label %{after}")
        self.exits.append(after)
        self.statements(body)
        self.begin(self.exits.pop(), f"br label %{top}")

    def statements(self, body: list[ast.stmt]) -> None:
        for statement in body:
            match statement:
                case ast.Assign([target], value):
                    self.assign(target, value)
                case ast.AugAssign(ast.Name(name), operator, value):
                    self.write(name, self.binary(operator, self.read(name), self.term(value)))
                case ast.Expr(value):
                    self.term(value)
                case ast.If(test, inner, orelse):
                    self.branch(test, inner, orelse)
                case ast.While(test, inner):
                    self.loop(test, inner)
                case ast.Break():
                    self.begin(self.fresh(), f"br label %{self.exits[-1]}")
                case ast.Return(ast.expr() as value):
                    self.begin(self.fresh(), f"ret i64 {self.word(self.term(value))}")
                case _:
                    raise NotImplementedError(ast.unparse(statement))

    def text(self, header: str, in_state: Sequence[str] = ()) -> str:
        """Those variables stay in `%state`: to keep hundreds in registers would take LLVM seconds, and gain little."""
        places = []
        for at, name in enumerate(in_state):
            places.append(f"%{name} = getelementptr i64, ptr %state, i64 {2 * at}")
            places.append(f"%{name}.is_set = getelementptr i64, ptr %state, i64 {2 * at + 1}")
        for name in sorted(self.variables.keys() - set(in_state)):
            places += [f"%{name} = alloca i64", f"%{name}.is_set = alloca i1"]
        return "\n".join([f"{header} {{", "start:", *places, *self.lines, "ret i64 0", "}"])


def _unit_text(name: str, routine: Routine) -> str:
    function = _Function()
    function.lines.append(f"%memory = getelementptr i8, ptr @{name}.memory, i64 0")
    for each in routine.parameters:
        function.write(each, Term("unsigned", f"%{each}.given"))
    function.statements(ast.parse("\n".join(routine.lines)).body)
    contents = "".join(f"\\{byte:02X}" for byte in routine.memory)
    header = f"define internal i64 @{name}({', '.join(f'i64 %{each}.given' for each in routine.parameters)})"
    return f'@{name}.memory = internal global [{len(routine.memory)} x i8] c"{contents}"\n{function.text(header)}'


def _run_function(first_lines: Sequence[str], lines: Sequence[str]) -> _Function:
    function = _Function()
    function.write("r", Term("unsigned", "%first"))
    function.write("last", Term("unsigned", "%beyond"))
    function.statements(ast.parse("\n".join(first_lines)).body)
    function.statements(ast.parse("\n ".join(["while r < last:", *lines, "r += 1"])).body)
    return function


def _target() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_default_triple().create_target_machine(
        llvm.get_host_cpu_name(), _features(), opt=_CODE_LEVEL, jit=True
    )


@cache
def _features() -> str:
    return str(llvm.get_host_cpu_features().flatten())


def _engine(text: str) -> Any:
    module, passes, target = llvm.parse_assembly(text), llvm.create_new_module_pass_manager(), _target()
    passes.add_always_inliner_pass()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options(0)))
    engine = llvm.create_mcjit_compiler(module, target)
    engine.finalize_object()
    return engine


def _bits(payload: Payload) -> int:
    return scalars.to_bits(payload, "f64") if isinstance(payload, float) else payload & scalars.mask(scalars.WORD)


class Machine:
    """Runs `first_lines`, and then `lines` for each round `r`, until they break out."""

    def __init__(
        self,
        first_lines: Sequence[str],
        lines: Sequence[str],
        kept: Sequence[str],
        constants: Sequence[str],
        units: Mapping[str, Routine],
    ) -> None:
        function = _run_function(first_lines, lines)
        pointers = ", ".join(f"ptr noalias %{name}" for name in ("memory", "state", "regions", "log", "arguments"))
        header = f"define i64 @run({pointers}, i64 %first, i64 %beyond)"
        unit_texts = [_unit_text(name, routine) for name, routine in units.items()]
        self._engine = _engine("\n".join([helpers(), *unit_texts, function.text(header, [*kept, *constants])]))
        self._call = _SIGNATURE(self._engine.get_function_address("run"))
        self._failures, self._arguments = function.failures, (ctypes.c_int64 * _MOST_ARGUMENTS)()
        self._positions = {name: at for at, name in enumerate([*kept, *constants])}

    def state(self, values: Mapping[str, Payload | None]) -> State:
        """Those that are not given are None."""
        state = np.zeros((len(self._positions), 2), np.uint64)
        given = {at: value for name, at in self._positions.items() if (value := values.get(name)) is not None}
        state[list(given)] = [(_bits(value), 1) for value in given.values()]
        return state

    def with_constants(self, state: State, constants: Collection[Payload]) -> State:
        changed = state.copy()
        changed[len(state) - len(constants) :, 0] = list(map(_bits, constants))
        return changed

    def run(
        self,
        memory: bytearray,
        regions: bytes,
        log: NDArray[Any],
        state: State,
        rounds: range,
        raisers: Mapping[str, Callable[..., Any]],
    ) -> None:
        first_byte = ctypes.byref(ctypes.c_char.from_buffer(memory))
        if failed := self._call(
            first_byte, state.ctypes.data, regions, log.ctypes.data, self._arguments, rounds.start, rounds.stop
        ):
            call, numbers = self._failures[failed - 1], iter(self._arguments)
            arguments = [each.value if isinstance(each, ast.Constant) else next(numbers) for each in call.args]
            raisers[ast.unparse(call.func)](*arguments)
