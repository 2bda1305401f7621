"""What a tile's registers must hold, once the routes are known."""

from dataclasses import dataclass, field


@dataclass(eq=False)
class Stay:
    """A value that enters a register at the end of cycle `written`."""

    written: int
    reads: set[int] = field(default_factory=set)
    from_port: bool = False
    register: int = -1


@dataclass(frozen=True)
class Inputs:
    """How many of an operation's operands are not immediates, and how many of those come from ports."""

    count: int = 0
    from_ports: int = 0
