"""The architecture file's keys and their allowed values."""

from typing import Annotated, Literal

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field

from cgra_map.dfg.behaviour import MAX_OPERANDS, TYPES
from cgra_map.dfg.operations import OPERATIONS, UNITS

MAX_SIDE = 32
MAX_HOPS_PER_CYCLE = 16
# What the loaders of the instruction format have, one or the other, with the meaning that we give it.
_FORMATS_OPCODES = [
    *("ADD", "SUB", "MUL", "SHL", "LRS", "AND", "OR", "XOR", "NOT", "SEL", "ZEXT", "FADD", "FSUB", "FMUL"),
    *("ICMP_EQ", "ICMP_SLT", "ICMP_SGE", "ICMP_ULT", "CONSTANT", "PHI", "PHI_START", "GRANT_ONCE", "GRANT_PREDICATE"),
    *("LOAD", "STORE", "RETURN_VALUE", "RETURN_VOID"),
]
HYCUBE_CONTROL_WORDS = 30  # of 32, after the two that start the loop
HYCUBE_CONSTANT_BITS = 27
HYCUBE_OPERATIONS = frozenset(
    {"add", "sub", "mul", "udiv", "shl", "lshr", "ashr", "and", "or", "xor", "icmp_eq", "icmp_ult", "icmp_ugt"}
    | {"constant", "phi", "phi_start", "grant_once", "grant_predicate", "return_value", "return_void"}
    | {"load", "store", "load_constant", "store_result"}
)


class UnknownNameError(ValueError):
    def __init__(self, name: object, choices: list[str]) -> None:
        super().__init__(f"unknown value {name!r}")
        self.name, self.choices = str(name), choices


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _short_type(value: object) -> object:
    names = {"fp32": "f32", "float": "f32", "fp64": "f64", "double": "f64", "int": "i32"}
    return names.get(value.lower(), value) if isinstance(value, str) else value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _one_of(*choices: str) -> AfterValidator:
    def check(name: str) -> str:
        if name.lower() not in choices:
            raise UnknownNameError(name, list(choices))
        return name.lower()

    return AfterValidator(check)


def _place(value: object) -> object:
    sides = ["all", "left", "right", "top", "bottom"]
    if isinstance(value, str):
        if value.lower() not in sides:
            raise UnknownNameError(value, sides)
    elif not (isinstance(value, list | tuple) and len(value) == 2 and all(type(each) is int for each in value)):
        raise ValueError("expected a side of the array, or a tile as [x, y]")
    return _lower(value)


def _machine(value: object) -> object:
    if not isinstance(value, bool) and _lower(value) != "hycube":
        raise UnknownNameError(value, ["true", "false", "hycube"])
    return _lower(value)


Count = Annotated[int, Field(strict=True)]
Cycles = Annotated[Count, Field(ge=1, le=64)]
Position = tuple[Count, Count]
OperationName = Annotated[str, _one_of("all", *UNITS, *OPERATIONS)]
Opcode = Annotated[str, _one_of(*OPERATIONS)]
OperationNames = Annotated[list[OperationName], BeforeValidator(_as_list)]
Places = Annotated[list[Annotated[str | Position, BeforeValidator(_place)]], BeforeValidator(_as_list)]
MachineOpcode = Annotated[str, Field(pattern=r"^\w+$")]
Registers = Annotated[Count, Field(ge=0, le=256)]
Banks = Annotated[Count, Field(ge=1, le=32)]
Ports = Annotated[Count, Field(ge=1, le=64)]
Name = Annotated[str, BeforeValidator(_lower)]
Figure = Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True, serialize_by_alias=True)


class TileChange(Section):
    at: Position
    missing: bool = False
    operations: OperationNames | None = None
    registers: Registers | None = None
    register_banks: Banks | None = None


class LinkChange(Section):
    source: Position = Field(alias="from")
    target: Position = Field(alias="to")
    missing: bool = False
    latency: Cycles | None = None


class Memory(Section):
    tiles: Places = ["left", "bottom"]
    addressing: Annotated[str, _one_of("byte", "word")] = "byte"
    capacity: Annotated[Count, Field(ge=1)] | None = None
    costed_size: Annotated[Count, Field(ge=1)] | None = None
    banks: Annotated[Count, Field(ge=1, le=1024)] | None = None
    interleave: Count = Field(default=4, ge=1)
    aligned: bool = False
    result_delay: Count = Field(default=0, ge=0, le=64)


class RegisterPorts(Section):
    reads: Ports = 1
    writes: Ports = 1


class SharedRegisters(Section):
    name: Annotated[str, BeforeValidator(_lower), Field(pattern=r"^[a-z][a-z0-9_]*$", max_length=32)] = "shared"
    tiles: Places = ["all"]
    registers: Annotated[Registers, Field(ge=1)]
    reads: Ports = 1
    writes: Ports = 1
    rotating: bool = False


class Immediates(Section):
    count: Count = Field(default=1, ge=0, le=MAX_OPERANDS)
    operations: list[Opcode] | None = None
    position: Annotated[str, _one_of("any", "right")] = "any"
    left: list[Opcode] = []
    bits: Annotated[Count, Field(ge=8, le=64)] | None = None
    within_one_ii: bool = False


class Restrictions(Section):
    start_delay_spread: Annotated[Count, Field(ge=0)] | None = None
    register_moves: bool = True
    read_during_write: bool = True
    shared_lanes: bool = False
    loads_into_registers: bool = False
    accesses_hold_their_tile: bool = False
    one_storing_tile: bool = False
    unused_results: bool = True
    first_firing_is_true: bool = False
    equal_takes_first_predicate: bool = False
    long_shifts_give_zero: bool = False
    start_delays: bool = True
    load_during_store: bool = True
    returns_through_memory: bool = False
    register_operands: dict[Opcode, Annotated[Count, Field(ge=0, le=2)]] = {}


class Drift(Section):
    """How an elastic array's tiles run, for counting its cycles."""

    link_depth: Count = Field(default=2, ge=2, le=1024)
    skips_empty_slots: bool = False
    moves_run_apart: bool = False
    one_port_banks: bool = False
    launch_by_ring: bool = False


class Energy(Section):
    """In pJ."""

    operations: dict[Name, Figure] = {}
    false_share: Annotated[Figure, Field(le=1)] = 1
    hop: Figure | None = None
    register_read: Figure | None = None
    register_write: Figure | None = None
    load: Figure | None = None
    store: Figure | None = None
    tile_cycle: Figure | None = None


class Area(Section):
    """In square micrometres."""

    units: dict[Name, Figure] = {}
    link: Figure | None = None
    register_: Figure | None = Field(default=None, alias="register")
    control_word: Figure | None = None
    memory_kib: Figure | None = None
    memory_bank: Figure | None = None
    memory_port: Figure | None = None


class CustomOperation(Section):
    behaviour: str | None = Field(default=None, validation_alias=AliasChoices("behaviour", "behavior"))
    function: str | None = None
    name: str | None = None
    source: str | None = None  # the reader puts the function's `ir` in its place
    ir: str = ""
    type: Annotated[str, BeforeValidator(_short_type), _one_of(*TYPES)] | None = None
    latency: Cycles = 1
    pipelined: bool = True
    tiles: Places = ["all"]


class Description(Section):
    version: Literal[1] = 1
    name: str = Field(default="", coerce_numbers_to_str=True)
    rows: Count = Field(ge=1, le=MAX_SIDE)
    columns: Count = Field(ge=1, le=MAX_SIDE)
    topology: Annotated[str, _one_of("mesh", "torus", "king_mesh", "one_hop", "none")] = "mesh"
    control_words: Count = Field(default=20, ge=1, le=256)
    switch_cycles: Count = Field(default=20, ge=0)
    start_cycles: Count = Field(default=0, ge=0)
    operations: OperationNames = ["all"]
    without: Annotated[list[Opcode], BeforeValidator(_as_list)] = []
    custom_operations: list[CustomOperation] = []
    latency: dict[OperationName, Cycles] = {}
    unpipelined: OperationNames = []
    long_substitutes: bool = False
    float_substitutes: bool = False
    data_width: Literal[16, 32, 64] = 64
    narrow_types: bool = True
    immediates: Immediates = Immediates()
    link_latency: Cycles = 1
    crossbar: bool = True
    hops_per_cycle: Count = Field(default=1, ge=1, le=MAX_HOPS_PER_CYCLE)
    port_registers: bool = False
    registers: Registers = 32
    register_banks: Banks = 4
    register_ports: RegisterPorts = RegisterPorts()
    rotating_registers: bool = False
    shared_registers: Annotated[list[SharedRegisters], Field(max_length=MAX_SIDE**2)] = []
    memory: Memory = Memory()
    energy: Energy = Energy()
    area: Area = Area()
    tiles: list[TileChange] = []
    links: list[LinkChange] = []
    execution: Annotated[str, _one_of("lock_step", "elastic")] = "lock_step"
    drift: Drift | None = None
    restrictions: Restrictions = Restrictions()
    machine_files: Annotated[bool | str, BeforeValidator(_machine)] = False
    opcode_names: dict[Opcode, MachineOpcode] = {}
    machine_opcodes: list[MachineOpcode] = _FORMATS_OPCODES
