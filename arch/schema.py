"""The architecture file's keys and their allowed values."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from dfg.operations import OPERATIONS, UNITS

MAX_SIDE = 32


class UnknownNameError(ValueError):
    def __init__(self, name: object, choices: list[str]) -> None:
        super().__init__(f"unknown value {name!r}")
        self.name, self.choices = str(name), choices


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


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


Count = Annotated[int, Field(strict=True)]
Cycles = Annotated[Count, Field(ge=1, le=64)]
Position = tuple[Count, Count]
OperationName = Annotated[str, _one_of("all", *UNITS, *OPERATIONS)]
OperationNames = Annotated[list[OperationName], BeforeValidator(_as_list)]
Places = Annotated[list[Annotated[str | Position, BeforeValidator(_place)]], BeforeValidator(_as_list)]
Registers = Annotated[Count, Field(ge=0, le=256)]
Banks = Annotated[Count, Field(ge=1, le=32)]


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


class Description(Section):
    version: Literal[1] = 1
    name: str = Field(default="", coerce_numbers_to_str=True)
    rows: Count = Field(ge=1, le=MAX_SIDE)
    columns: Count = Field(ge=1, le=MAX_SIDE)
    topology: Annotated[str, _one_of("mesh", "torus", "king_mesh", "one_hop", "none")] = "mesh"
    control_words: Count = Field(default=20, ge=1, le=256)
    switch_cycles: Count = Field(default=20, ge=0)
    operations: OperationNames = ["all"]
    latency: dict[OperationName, Cycles] = {}
    link_latency: Cycles = 1
    registers: Registers = 32
    register_banks: Banks = 4
    memory: Memory = Memory()
    tiles: list[TileChange] = []
    links: list[LinkChange] = []
