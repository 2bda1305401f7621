"""The keys of instructions.yaml. People edit the file, so a misspelt or repeated key is refused, never passed over."""

from collections.abc import Hashable
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

FORMAT_VERSION = 1
_MAX_DEPTH = 16
_MAX_VALUES = 1 << 22

_Count = Annotated[int, Field(ge=0, lt=1 << 31)]


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid")


class OperandEntry(_Keys):
    operand: str
    color: str = ""
    bits: int | None = None


class OperationEntry(_Keys):
    opcode: str
    id: _Count
    time_step: _Count
    invalid_iterations: _Count
    type: str | None = None
    source_type: str | None = None
    src_operands: list[OperandEntry] | None = None
    dst_operands: list[OperandEntry] | None = None


class _Slot(_Keys):
    index_per_ii: _Count
    operations: list[OperationEntry]


class _Entry(_Keys):
    entry_id: str | int = ""
    instructions: list[_Slot]


class _Core(_Keys):
    column: _Count
    row: _Count
    core_id: str | int = ""
    entries: Annotated[list[_Entry], Field(min_length=1, max_length=1)]


class ArrayConfig(_Keys):
    columns: _Count = 0
    rows: _Count = 0
    compiled_ii: _Count
    cores: list[_Core]


class _Document(_Keys):
    format_version: int
    array_config: ArrayConfig


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise ValueError(f"line {key.start_mark.line + 1}: {key.value} is given twice")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _check_size(text: str) -> None:
    """Deep nesting would crash the loader, and aliases of aliases can stand for billions of values."""
    count, opened, sizes = 0, [], dict[str | None, int]()
    for event in yaml.parse(text, yaml.CSafeLoader):
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = count - start
        if len(opened) > _MAX_DEPTH or count > _MAX_VALUES:
            raise ValueError("nested too deeply, or too many values")


def _explain(invalid: ValidationError) -> str:
    # A misspelt key also makes the right one missing; the misspelling is the cause.
    first = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
    problems = {"extra_forbidden": "not a key of this format", "model_type": "expected keys and values"}
    return f"{'.'.join(map(str, first['loc'])) or 'the file'}: {problems.get(first['type'], first['msg'])}"


def parse_config(text: str) -> ArrayConfig:
    """Raises ValueError with the reason."""
    try:
        _check_size(text)
        document = yaml.load(text, _Loader)
    except (yaml.YAMLError, LookupError, AttributeError, TypeError) as error:  # a tag such as !!bool gives the others
        raise ValueError(f"not valid YAML: {' '.join(str(error).split())}") from None
    version = document.get("format_version") if isinstance(document, dict) else None
    if isinstance(version, int) and version != FORMAT_VERSION:
        raise ValueError(f"format_version {version} needs a newer cgra-map")
    try:
        return _Document.model_validate(document).array_config
    except ValidationError as invalid:
        raise ValueError(_explain(invalid)) from None
