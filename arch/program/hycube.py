"""A tile program as the control words of HyCUBE's simulator, and its data as that simulator's two tables.

A word has a tile's operation and all its routing for one cycle. With II 3, each tile gets five:

    word    0        1                  2        3        4
            jump     slot 0, at first   slot 1   slot 2   slot 0
                                        ^----- the loop -----'

Words 1 and 4 differ only in `grant_once`, which gives its immediate in the one and nothing in the other.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from cgra_map.arch.array import Array
from cgra_map.arch.program.tiles import Instruction, Latch, Place, Port, PortRegister, Register, TileProgram
from cgra_map.arch.program.yaml_form import source_types
from cgra_map.arch.schema import HYCUBE_CONSTANT_BITS, Position
from cgra_map.dfg import scalars
from cgra_map.dfg.errors import InputError
from cgra_map.dfg.graph import Immediate
from cgra_map.dfg.operations import RETURNS

_NOP, _SELECT, _JUMP, _MOVE_CONSTANT = 0, 16, 30, 31
_LOADS, _STORES = {4: 24, 2: 25, 1: 26}, {4: 27, 2: 28, 1: 29}  # by size
_OPCODES = {
    **{"add": 1, "sub": 2, "mul": 3, "udiv": 5, "shl": 8, "lshr": 9, "ashr": 10, "and": 11, "or": 12, "xor": 13},
    **{"phi": _SELECT, "phi_start": _SELECT, "grant_predicate": 17, "icmp_eq": 18, "icmp_ult": 19, "icmp_ugt": 21},
    **{"constant": _MOVE_CONSTANT, "grant_once": _MOVE_CONSTANT, "load": _LOADS[4], "load_constant": _LOADS[4]},
    **{"store": _STORES[4], "store_result": _STORES[4], **dict.fromkeys(RETURNS, _STORES[1])},
}

# The crossbar's inputs by their numbers, and its outputs in the order of their fields.
_SIDES = {"EAST": 0, "SOUTH": 1, "WEST": 2, "NORTH": 3}
_UNIT, _REGISTER, _NOTHING = 4, 5, 7
_LATCHES = ("P", "I2", "I1")
_OUTPUTS = (*_LATCHES, "NORTH", "WEST", "SOUTH", "EAST")
_OPERAND_LATCHES = {"load": ("I2",), "grant_predicate": ("I1", "P")}

_HEADING = "NPB,CONSTVALID,CONST,OPCODE,REGWEN,TREGWEN,REGBYPASS,PRED,OP1,OP2,NORTH,WEST,SOUTH,EAST"
_USUAL_MEMORY = 4096
_WORD_BYTES = 4

Bind = Callable[[Immediate, str], int]  # gives the bits of an immediate of a type


@dataclass(frozen=True)
class Layout:
    """Where the constants and the machine's own cells lie. The simulator fixes its two flags by the memory's size."""

    size: int
    constants: Mapping[int, int]  # the address of each

    @staticmethod
    def of(used: int, taken: Iterable[tuple[int, int]], constants: Iterable[int]) -> Layout:
        """The smallest memory in which those cells meet no buffer. The constants come after the `used` bytes."""
        first = -(-used // _WORD_BYTES) * _WORD_BYTES
        addresses = {number: first + at * _WORD_BYTES for at, number in enumerate(dict.fromkeys(constants))}
        end = first + len(addresses) * _WORD_BYTES
        taken, layout = [*taken, (first, end)], Layout(_USUAL_MEMORY, addresses)
        while end > layout.start_flag or any(low <= layout.end_flag and high > layout.result for low, high in taken):
            layout = replace(layout, size=2 * layout.size)
        return layout

    @property
    def start_flag(self) -> int:
        return self.size - 2

    @property
    def end_flag(self) -> int:
        return self.size // 2 - 1

    @property
    def result(self) -> int:
        return self.size // 2 - 2 * _WORD_BYTES


@dataclass
class _Word:
    opcode: int = _NOP
    constant: int | None = None
    stored_ports: set[str] = field(default_factory=set)
    held_ports: set[str] = field(default_factory=set)  # the crossbar sees their registers, not their wires
    writes_register: bool = False
    routes: dict[str, int] = field(default_factory=dict)  # by the crossbar's output

    def __str__(self) -> str:
        fields = [(0, 1), (self.constant is not None, 1), (self.constant or 0, HYCUBE_CONSTANT_BITS), (self.opcode, 5)]
        fields += [(side in self.stored_ports, 1) for side in ("NORTH", "WEST", "SOUTH", "EAST")]
        fields += [(self.writes_register, 1)]
        fields += [(side in self.held_ports, 1) for side in ("SOUTH", "NORTH", "WEST", "EAST")]
        fields += [(self.routes.get(output, _NOTHING), 3) for output in _OUTPUTS]
        return "".join(f"{number % (1 << bits):0{bits}b}" for number, bits in fields)


def _immediate(instruction: Instruction, bind: Bind) -> int | None:
    typed = zip(instruction.sources, source_types(instruction), strict=True)
    return next(
        (scalars.signed(bind(each, type_), "i32") for each, type_ in typed if isinstance(each, Immediate)), None
    )


def loaded_constants(programs: Iterable[TileProgram], bind: Bind) -> list[int]:
    loads = [each for program in programs for each in program.instructions if each.opcode == "load_constant"]
    return [_immediate(each, bind) or 0 for each in loads]


class _Encoder:
    def __init__(self, program: TileProgram, array: Array, layout: Layout, bind: Bind) -> None:
        self.ii, self.array, self.layout, self.bind = program.ii, array, layout, bind
        self.words = {(tile, slot): _Word() for tile in array.tiles for slot in range(program.ii)}
        self.opcodes = {(each.tile, each.time % program.ii): each.opcode for each in program.operations.values()}
        for each in program.instructions:
            if each.is_move:
                self._move(each)
            else:
                self._operation(each)

    def _constant(self, each: Instruction) -> int | None:
        if each.opcode in RETURNS:
            return self.layout.end_flag
        if each.opcode == "store_result":
            return self.layout.result
        number = _immediate(each, self.bind)
        return self.layout.constants[number or 0] if each.opcode == "load_constant" else number

    def _operation(self, each: Instruction) -> None:
        word = self.words[each.tile, each.time % self.ii]
        sized = {"load": _LOADS, "store": _STORES}.get(each.opcode)
        word.opcode = sized[scalars.size_of(each.type)] if sized else _OPCODES[each.opcode]
        word.constant = self._constant(each)
        if word.constant and word.constant != scalars.signed(word.constant, f"i{HYCUBE_CONSTANT_BITS}"):
            raise InputError(f"{each}: {word.constant} does not fit HyCUBE's constants of {HYCUBE_CONSTANT_BITS} bits")
        self._route(each, _UNIT, each.time + self.array.result_delay(each.tile))

    def _move(self, each: Instruction) -> None:
        source = each.sources[0]
        if isinstance(source, PortRegister):
            self.words[each.tile, each.time % self.ii].held_ports.add(source.port)
            self._route(each, _SIDES[source.port], each.time)
        else:
            self._route(each, _SIDES[source.name] if isinstance(source, Port) else _REGISTER, each.time)

    def _route(self, each: Instruction, source: int, cycle: int) -> None:
        word = self.words[each.tile, cycle % self.ii]
        for place in each.destinations:
            if isinstance(place, Register):
                word.writes_register = True
            elif isinstance(place, PortRegister):
                word.stored_ports.add(place.port)
            else:
                word.routes[self._output(each.tile, place, cycle)] = source

    def _output(self, tile: Position, place: Place, cycle: int) -> str:
        if not isinstance(place, Latch):
            return str(place)
        user = self.opcodes.get((tile, (cycle + 1) % self.ii), "")
        return _OPERAND_LATCHES.get(user, ("I1", "I2"))[place.position]

    def words_of(self, tile: Position) -> list[_Word]:
        first, *others = slots = [self.words[tile, slot] for slot in range(self.ii)]
        # An operand that the word before has not routed would count as present, so these are routed from nothing yet.
        latched = {latch: _REGISTER for latch in _LATCHES if latch in slots[-1].routes}
        loop_start, loop_end, next_word = 2, self.ii + 1, 1
        jump = _Word(_JUMP, loop_start | loop_end << 5 | next_word << 10, routes=latched)
        is_once = self.opcodes.get((tile, 0)) == "grant_once"
        return [jump, first, *others, replace(first, opcode=_SELECT, constant=None) if is_once else first]


def words_text(program: TileProgram, array: Array, layout: Layout, bind: Bind) -> str:
    encoder, rows = _Encoder(program, array, layout, bind), array.description.rows
    # Its rows count from the north.
    places = [(x, y) for y in range(rows) for x in range(array.description.columns)]
    words = {(x, y): encoder.words_of((x, rows - 1 - y)) for x, y in places}
    lines = [_HEADING]
    for number in range(program.ii + 2):
        lines += [str(number), *(f"Y={y} X={x},{words[x, y][number]}" for x, y in places), ""]
    return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class Variable:
    name: str
    address: int
    before: bytes
    after: bytes


def own_variables(layout: Layout, result: int | None) -> list[Variable]:
    """What the run needs and leaves beside the kernel's buffers."""
    variables = [
        Variable("loopend", layout.end_flag, b"\0", b"\1"),
        Variable("loopstart", layout.start_flag, b"\1", b"\1"),
    ]
    if layout.constants:
        table = b"".join(each.to_bytes(_WORD_BYTES, "little", signed=True) for each in layout.constants)
        variables.append(Variable("cgra-constants", min(layout.constants.values()), table, table))
    # Even where there is no result to compare, the host reads this cell to choose a successor.
    returned = b"" if result is None else result.to_bytes(_WORD_BYTES, "little")
    return [*variables, Variable("return", layout.result, bytes(len(returned)), returned)]


def addresses_text(variables: Iterable[Variable]) -> str:
    return "var_name,base_addr\n" + "".join(f"{each.name},{each.address}\n" for each in variables)


def data_text(variables: Iterable[Variable]) -> str:
    rows = [
        f"{each.name},{offset},{before},{after}\n"
        for each in variables
        for offset, (before, after) in enumerate(zip(each.before, each.after, strict=True))
    ]
    return "var_name,offset,pre-run-data,post-run-data\n" + "".join(rows)
