"""What a kernel's file holds, by the end of its name."""

from enum import Enum, auto
from pathlib import Path


class Format(Enum):
    C = auto()
    CPP = auto()
    MLIR = auto()
    IR = auto()
    BITCODE = auto()
    DOT = auto()
    MORPHER = auto()

    @property
    def is_c_or_cpp(self) -> bool:
        return self in (Format.C, Format.CPP)

    @property
    def is_source(self) -> bool:
        """Whether an outside compiler turns it into IR."""
        return self.is_c_or_cpp or self is Format.MLIR

    @property
    def is_bare_graph(self) -> bool:
        return self in (Format.DOT, Format.MORPHER)


FORMATS = {
    ".c": Format.C,
    ".cpp": Format.CPP,
    ".cc": Format.CPP,
    ".cxx": Format.CPP,
    ".mlir": Format.MLIR,
    ".ll": Format.IR,
    ".bc": Format.BITCODE,
    ".dot": Format.DOT,
    ".gv": Format.DOT,
    ".xml": Format.MORPHER,
}


def format_of(path: Path) -> Format:
    """Any other name, such as a pipe's, is taken for IR text."""
    return FORMATS.get(path.suffix.lower(), Format.IR)


def is_source_or_header(path: Path) -> bool:
    return format_of(path).is_source or path.suffix.lower() in (".h", ".hpp")
