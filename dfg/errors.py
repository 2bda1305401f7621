"""The failures that users are told about, and the source places that they name."""

from dataclasses import dataclass
from pathlib import Path

MAX_FILE_BYTES = 64 << 20


@dataclass(frozen=True)
class Location:
    """A source line where the IR has debug info; otherwise a function and block of the IR."""

    file: str
    line: int = 0
    block: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else ", ".join(filter(None, (self.file, self.block)))


class CgraError(Exception):
    """A failure whose message is meant for the user."""

    exit_status = 1


class InputError(CgraError):
    """A kernel, array, option or data file that cannot be used."""

    exit_status = 2


class UnsupportedError(InputError):
    """A construct that cannot be compiled."""

    def __init__(self, construct: str, advice: str, location: Location | None = None) -> None:
        super().__init__(construct, advice, location)
        self.construct, self.advice, self.location = construct, advice, location

    def __str__(self) -> str:
        place = f"{self.location}: " if self.location else ""
        return f"{place}cannot compile {self.construct}; {self.advice}"


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if len(content) > limit:
        raise InputError(f"{path}: larger than the limit of {limit >> 20} MiB")
    if not content.strip():
        raise InputError(f"{path}: the file is empty")
    return content


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text (byte {error.start}); is it a binary or UTF-16 file?") from error
