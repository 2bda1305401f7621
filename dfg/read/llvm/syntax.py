"""LLVM IR as plain data."""

from dataclasses import dataclass, field

from cgra_map.dfg.errors import Location


@dataclass(frozen=True)
class Type:
    kind: str  # a scalar's own spelling (`i32`, `double`, `ptr`), or `array`, `vector`, `struct` or `packed`
    members: tuple[Type, ...] = ()
    count: int = 0

    @property
    def is_aggregate(self) -> bool:
        return self.kind in ("array", "vector", "struct", "packed")

    @property
    def is_sequence(self) -> bool:
        return self.kind in ("array", "vector")

    @property
    def holds_pointer(self) -> bool:
        return self.kind == "ptr" or any(member.holds_pointer for member in self.members)

    @property
    def elements(self) -> tuple[Type, ...]:
        return self.members * self.count if self.is_sequence else self.members

    @property
    def lane(self) -> Type:
        return self.members[0] if self.kind == "vector" else self


VOID = Type("void")


@dataclass(frozen=True)
class Local:
    type: Type
    name: str


@dataclass(frozen=True)
class Parameter:
    type: Type
    name: str
    attributes: frozenset[str]
    struct: Type | None  # what a `byval` or `sret` pointer points to


@dataclass(frozen=True)
class GlobalAddress:
    type: Type
    name: str


@dataclass(frozen=True)
class Literal:
    type: Type
    value: int | float | bytes | tuple[Term, ...] | None  # None: zero, undef or poison


@dataclass(eq=False)
class Instruction:
    """An instruction, or a constant expression."""

    opcode: str
    type: Type = VOID  # given only where the operands do not imply it
    operands: list[Term] = field(default_factory=list)
    flags: frozenset[str] = frozenset()  # also holds a compare's predicate
    element: Type = VOID  # what a getelementptr steps over, or an alloca holds
    labels: list[str] = field(default_factory=list)
    indices: list[int] = field(default_factory=list)
    alignment: int = 0  # of a load or store
    callee: str = ""
    name: str = ""
    location: Location = field(default=Location(""))


Term = Local | GlobalAddress | Literal | Instruction


@dataclass
class Global:
    name: str
    type: Type
    constant: bool
    initializer: Term | None


@dataclass
class Function:
    name: str
    parameters: list[Parameter]
    returns: Type
    blocks: dict[str, list[Instruction]]
    globals: dict[str, Global]
    data_layout: str
    variables: dict[str, str]  # source names of local values
    location: Location
