"""The places in the user's code that the reference watches, and what one run shows of them."""

from dataclasses import dataclass
from enum import Enum

from cgra_map.dfg.errors import Location
from cgra_map.dfg.scalars import Payload


class Kind(Enum):
    # These stop the run.
    TOO_LONG = "does not end in time"
    READ = "reads"
    WRITE = "writes"
    DIVISION = "divides by zero, or the least integer by -1"
    UNREACHABLE = "ends the program, or breaks an assumption"
    # After these the run goes on, but its result may not be the only right one.
    OVERFLOW = "overflows a signed integer"
    UNDEFINED = "makes a value that the language leaves undefined"
    ZEROS = "takes the least or greatest of 0 and -0"
    SHAPE = "leaves the declared shape of an array"
    # These are coverage. A guard should be both true and false; a case need only be taken.
    GUARD = "guard"
    CASE = "case"


@dataclass(frozen=True)
class Site:
    kind: Kind
    location: Location
    function: str = ""


@dataclass(frozen=True)
class Loop:
    location: Location
    function: str
    tests_first: bool  # so its header runs once more than its body


@dataclass(frozen=True)
class Fault:
    site: Site
    buffer: str | None = None  # the symbol that an access overran
    offset: int = 0  # bytes from its start
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.site.location}: the kernel {self.site.kind.value} {self.detail}".rstrip()


Branch = tuple[int, bool]  # a site's number, and which way it went


@dataclass(frozen=True)
class Trace:
    returned: Payload | None
    fault: Fault | None
    steps: int  # accesses and rounds of loops
    branches: frozenset[Branch]
    doubts: dict[int, Site]  # by number
    trips: list[set[int]]  # for each loop, the lengths that it had
    reached: dict[str, int]  # bytes from the start of each buffer
    has_stored: bool  # in the caller's memory

    def doubt(self, *kinds: Kind) -> Site | None:
        return next((site for site in self.doubts.values() if site.kind in kinds), None)

    @property
    def flaws(self) -> set[int]:
        """The sites at which the kernel did what it is not meant to."""
        return {number for number, site in self.doubts.items() if site.kind is not Kind.ZEROS}

    @property
    def longest(self) -> list[int]:
        return [max(lengths, default=0) for lengths in self.trips]

    @property
    def longest_loop(self) -> int:
        return max(self.longest, default=0)

    @property
    def does_work(self) -> bool:
        return self.has_stored or self.longest_loop > 1
