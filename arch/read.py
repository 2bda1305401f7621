"""Reads an architecture file or a preset, and says on which line it is wrong."""

import difflib
from importlib import resources
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from cgra_map.arch import schema
from cgra_map.arch.array import Array
from cgra_map.arch.consistency import Keys, inconsistencies
from cgra_map.arch.neura import from_neura, is_neura
from cgra_map.arch.schema import Description, UnknownNameError
from cgra_map.dfg.errors import InputError, read_text
lazy from cgra_map.dfg.read.llvm.meaning import with_sources_read

MAX_FILE_BYTES = 1 << 20
_MAX_DEPTH = 16
_SECTIONS: dict[object, type[schema.Section]] = {
    "tiles": schema.TileChange,
    "links": schema.LinkChange,
    "memory": schema.Memory,
    "register_ports": schema.RegisterPorts,
    "shared_registers": schema.SharedRegisters,
    "immediates": schema.Immediates,
    "restrictions": schema.Restrictions,
    "energy": schema.Energy,
    "area": schema.Area,
    "custom_operations": schema.CustomOperation,
}


def presets() -> dict[str, Path]:
    folder = Path(str(resources.files("cgra_map.arch") / "presets"))
    return {path.name: path for path in sorted(folder.glob("*.yaml"))}


def _nearest(word: str, choices: list[str]) -> str:
    return next(iter(difflib.get_close_matches(word, choices, 1, cutoff=0)))


def _plain(node: yaml.Node, keys: Keys, lines: dict[Keys, int], file: str) -> Any:
    """The node's value with keys in lower case, noting the line of everything in it."""
    lines.setdefault(keys, node.start_mark.line + 1)
    if len(keys) > _MAX_DEPTH or len(lines) > MAX_FILE_BYTES // 8:
        raise InputError(f"{file}:{lines[keys]}: nested too deeply, or too many values")
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, (*keys, index), lines, file) for index, item in enumerate(node.value)]
    if not isinstance(node, yaml.MappingNode):
        return yaml.constructor.SafeConstructor().construct_object(node)
    found = {}
    for key_node, value in node.value:
        key, line = str(key_node.value).lower(), key_node.start_mark.line + 1
        if (*keys, key) in lines:
            raise InputError(f"{file}:{line}: {key!r} is given twice; see line {lines[*keys, key]}")
        lines[*keys, key] = line
        if (plain := _plain(value, (*keys, key), lines, file)) is not None:
            found[key] = plain
    return found


def _explain(error: Any) -> str:
    keys = [key for key in error["loc"] if isinstance(key, str) and key != "[key]"]
    if error["type"] == "extra_forbidden":
        section = _SECTIONS[keys[0]] if keys[1:] else Description
        choices = [field.alias or name for name, field in section.model_fields.items()]
        return f"unknown key {keys[-1]!r}; did you mean {_nearest(keys[-1], choices)!r}?"
    if error["type"] == "missing":
        return f"{keys[-1]!r} is required" if isinstance(error["loc"][-1], str) else f"{keys[-1]}: expected [x, y]"
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, UnknownNameError):
        return f"{'.'.join(keys)}: {cause}; did you mean {_nearest(cause.name.lower(), cause.choices)!r}?"
    problem = "expected keys and values" if error["type"] == "model_type" else str(cause or error["msg"])
    return f"{'.'.join(keys)}: {problem.replace('Input should', 'should')}, not {str(error['input'])[:40]!r}"


def build_array(content: Any, file: str, lines: dict[Keys, int] | None = None) -> Array:
    def refuse(keys: Keys, problem: str) -> InputError:
        known = [(lines or {}).get(keys[:length]) for length in range(len(keys), -1, -1)]
        return InputError(":".join(map(str, filter(None, (file, next(filter(None, known), None))))) + f": {problem}")

    if not isinstance(content, dict):
        raise refuse((), "expected keys and values, such as `rows: 4`")
    try:
        description = Description.model_validate(content)
    except ValidationError as invalid:
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        first = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
        raise refuse(first["loc"], _explain(first)) from None
    for keys, problem in inconsistencies(description):
        raise refuse(keys, problem)
    return Array(description)


def read_array(name: str | Path) -> Array:
    """The file of this name or, where there is none, the preset."""
    path = Path(name)
    if not path.is_file():
        preset = str(name).lower().removesuffix(".yaml") + ".yaml"
        if preset not in presets():
            raise InputError(f"{name}: no such file or preset; the presets are {', '.join(presets())}")
        path = presets()[preset]
    lines: dict[Keys, int] = {}
    try:
        root = yaml.compose(read_text(path, MAX_FILE_BYTES), yaml.SafeLoader)
        content: Any = root and _plain(root, (), lines, str(name))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "; indent with spaces, not tabs" if "\\t" in str(error.problem) else ""
        raise InputError(f"{name}:{line}: not valid YAML: {error.problem}{hint}") from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{name}: not valid YAML: {str(error).splitlines()[0]}") from None
    if is_neura(content):
        try:
            content, lines = from_neura(content, str(name)), {}
        except TypeError, AttributeError:
            raise InputError(f"{name}: has Neura's keys, but a value is not of the kind that Neura expects") from None
    if isinstance(content, dict):
        content.setdefault("name", path.stem)
        if "custom_operations" in content:
            content["custom_operations"] = with_sources_read(content["custom_operations"], path.parent)
    return build_array(content, str(name), lines)
