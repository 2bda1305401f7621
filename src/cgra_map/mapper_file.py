"""What `--mapper` names: one of ours, or a function in a user's file."""

import sys
import traceback
from contextlib import redirect_stdout
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from cgra_map.dfg.errors import InputError, read_bytes
lazy from cgra_map.mapper.task import Answer, Mapper, Task

OURS = ("auto", "cpsat", "anneal")


def file_and_function(text: object) -> tuple[Path, str] | None:
    """None for one of ours."""
    if isinstance(text, str) and text.lower() in OURS:
        return None
    file, _, function = str(text).rpartition(":")
    if not file.endswith(".py") or not function.isidentifier():
        raise InputError(f"the mapper must be {', '.join(OURS)} or FILE.py:FUNCTION, not {text}")
    return Path(file), function


def _failure(path: Path, error: Exception) -> InputError:
    lines = [
        frame.lineno for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename) == path.absolute()
    ]
    return InputError(f"{path}{f':{lines[-1]}' if lines else ''}: {type(error).__name__}: {error}")


def _function_in(path: Path, name: str) -> Mapper:
    read_bytes(path)
    spec = spec_from_file_location(f"cgra_map_user_{path.stem}", path.absolute())
    assert spec and spec.loader
    sys.modules[spec.name] = module = module_from_spec(spec)
    try:
        with redirect_stdout(sys.stderr):
            spec.loader.exec_module(module)
    except Exception as error:
        raise _failure(path, error) from error
    if not callable(function := getattr(module, name, None)):
        raise InputError(f"{path}: has no function {name}")

    def mapper(task: Task) -> Answer | None:
        try:
            with redirect_stdout(sys.stderr):  # which keeps --json one object
                answer: Answer | None = function(task)
        except Exception as error:
            raise _failure(path, error) from error
        return answer

    mapper.__name__ = name
    return mapper


def read_mapper(text: str) -> str | Mapper:
    named = file_and_function(text)
    return _function_in(*named) if named else text.lower()
