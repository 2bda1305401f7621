"""Reading data files, and writing output so that a failure leaves what was there."""

import io
import os
import tempfile
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from cgra_map.dfg.errors import InputError, read_bytes
from cgra_map.verifier.run.memory import MAX_MEMORY_BYTES, Data

C_SUFFIXES = (".c", ".h")


def read_data(path: Path) -> Data:
    try:
        with zipfile.ZipFile(io.BytesIO(read_bytes(path, MAX_MEMORY_BYTES))) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_MEMORY_BYTES:
                raise InputError(f"{path}: holds more than the limit of {MAX_MEMORY_BYTES >> 30} GiB")
            return {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name)) for name in archive.namelist()
            }
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError, RuntimeError, SyntaxError) as error:
        raise InputError(
            f"{path}: not a usable .npz file ({error}); write it with numpy.savez(path, arg0=..., ...)"
        ) from None


def data_bytes(data: Data) -> bytes:
    """Written entry by entry, since numpy.savez would take a global named `file` for its own parameter."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, values in data.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, values)
    return content.getvalue()


def check_folder(folder: Path) -> None:
    """Fails now, rather than after the search."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"{folder}: cannot write here, since {existing} is not a writable folder")


def generated_mark(name: str) -> str:
    """The first line of each C file that is ours to replace."""
    return f"/* {name}: written by cgra-map, which replaces it. */\n"


def is_generated_c(path: Path) -> bool:
    if path.suffix not in C_SUFFIXES or not path.is_file() or not os.access(path, os.R_OK):
        return False
    mark = os.fsencode(generated_mark(path.name))
    with path.open("rb") as file:
        return file.read(len(mark)) == mark


@contextmanager
def staged(folder: Path, names: Collection[str]) -> Iterator[Path]:
    """A place to write these files, from which they all move into the folder if nothing fails."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if blocked := [name for name in names if (folder / name).is_dir()]:
            raise InputError(f"{folder / blocked[0]}: is a folder")
        with tempfile.TemporaryDirectory(dir=folder, prefix=".writing") as staging:
            yield Path(staging)
            for name in names:
                Path(staging, name).replace(folder / name)
    except OSError as error:
        raise InputError(f"{folder}: cannot write here: {error.strerror}") from None


def write_files(folder: Path, files: Mapping[str, str | bytes], obsolete: Iterable[Path] = ()) -> None:
    with staged(folder, files) as staging:
        for name, content in files.items():
            (staging / name).write_bytes(content.encode() if isinstance(content, str) else content)
    for path in obsolete:
        if path.name not in files and path.is_file():
            path.unlink()
