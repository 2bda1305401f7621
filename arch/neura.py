"""Neura's architecture files, restated as ours. Keys that Neura's mapper ignores are ignored here too."""

import warnings
from typing import Any

from cgra_map.dfg.operations import OPTIONAL_UNITS, UNITS

_KEYS = {"architecture", "multi_cgra_defaults", "per_cgra_defaults", "cgra_defaults", "tile_defaults", "tile_overrides"}
_UNUSED_UNITS = ("alloca", "vfmul", "loop_control", "extract_predicate")
_UNITS = [unit for unit in UNITS if unit not in OPTIONAL_UNITS] + ["counter"]
_BANK_SIZE = 8


def is_neura(content: object) -> bool:
    return isinstance(content, dict) and not _KEYS.isdisjoint(content)


def _units(names: list[str]) -> list[str]:
    return [name for name in names if name not in _UNUSED_UNITS]


def _registers(count: int) -> dict[str, int]:
    return {"registers": count // _BANK_SIZE * _BANK_SIZE, "register_banks": max(1, count // _BANK_SIZE)}


def _exists(entry: dict[str, Any]) -> bool:
    return str(entry.get("existence", True)) in ("True", "true", "1")


def _ring(columns: int, rows: int) -> list[dict[str, Any]]:
    """Only border tiles send, to all four neighbours."""
    return [
        {"from": (x, y), "to": (x + dx, y + dy), "missing": True}
        for x in range(1, columns - 1)
        for y in range(1, rows - 1)
        for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1))
    ]


def from_neura(content: dict[str, Any], file: str) -> dict[str, Any]:
    grid, defaults = content.get("per_cgra_defaults", {}), content.get("tile_defaults", {})
    rows, columns, topology = grid.get("rows", 4), grid.get("columns", 4), grid.get("base_topology", "mesh")
    ignored = content.get("cgra_defaults", {})
    if any(ignored.get(key, value) != value for key, value in (("rows", rows), ("columns", columns))):
        warnings.warn(
            f"{file}: Neura ignores `cgra_defaults`, and so do we; its key is `per_cgra_defaults`", stacklevel=1
        )

    def is_inside(position: tuple[int, int]) -> bool:
        return bool(0 <= position[0] < columns and 0 <= position[1] < rows)

    tiles: dict[tuple[int, int], dict[str, Any]] = {}
    for entry in content.get("tile_overrides", []):
        if is_inside(at := (entry.get("tile_x", -1), entry.get("tile_y", -1))):
            tile = tiles.setdefault(at, {"at": at})
            tile |= {"missing": True} if not _exists(entry) else {}
            tile |= {"operations": _units(entry["fu_types"])} if entry.get("fu_types") else {}
            # Left out, the count is 4, which is less than one bank.
            tile |= _registers(count) if (count := entry.get("num_registers", 4)) > 0 else {}
    links = _ring(min(columns, 64), min(rows, 64)) if topology == "ring" else []
    for entry in content.get("link_overrides", []):
        source, target = ((entry.get(f"{end}_tile_x", -1), entry.get(f"{end}_tile_y", -1)) for end in ("src", "dst"))
        if is_inside(source) and is_inside(target):
            links.append(
                {"from": source, "to": target, "missing": not _exists(entry), "latency": entry.get("latency", 1)}
            )
    return {
        "rows": rows,
        "columns": columns,
        "topology": "king_mesh" if topology in ("king_mesh", "king mesh") else "mesh",
        "control_words": grid.get("ctrl_mem_items", 20),
        "operations": _units(defaults.get("fu_types") or _UNITS),
        "link_latency": content.get("link_defaults", {}).get("latency", 1),
        "memory": {"tiles": "all"},
        "tiles": list(tiles.values()),
        "links": links,
    } | _registers(defaults.get("num_registers", 64))
