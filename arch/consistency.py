"""Finds the keys of a description that are each allowed, but do not go together."""

from collections.abc import Iterator

from cgra_map.arch.array import Array, read_custom
from cgra_map.arch.schema import HYCUBE_CONSTANT_BITS, HYCUBE_CONTROL_WORDS, Description
from cgra_map.dfg.operations import OPERATIONS, UNITS

Keys = tuple[str | int, ...]  # the way to a value in the file
Problems = Iterator[tuple[Keys, str]]

_LOCK_STEP_KEYS = (
    "crossbar",
    "hops_per_cycle",
    "port_registers",
    "register_ports",
    "rotating_registers",
    "shared_registers",
)


def _custom_operations_are_valid(description: Description) -> Problems:
    names = set()
    for n, custom in enumerate(description.custom_operations):
        try:
            name = read_custom(custom).name
        except ValueError as error:
            yield ("custom_operations", n), str(error)
            continue
        if name in names:
            yield ("custom_operations", n), f"{name} is declared twice; give each type its own name"
        names.add(name)


def _figures_name_operations(description: Description) -> Problems:
    known = {"all", *UNITS, *OPERATIONS, *(read_custom(each).name for each in description.custom_operations)}
    for keys, figures in (
        (("energy", "operations"), description.energy.operations),
        (("area", "units"), description.area.units),
    ):
        for name in figures:
            if name not in known:
                yield (*keys, name), f"{'.'.join(keys)}: {name!r} is no operation or kind of unit"


def _links_join_two_tiles(description: Description) -> Problems:
    for n, link in enumerate(description.links):
        if link.source == link.target:
            yield ("links", n), "a link needs two different tiles"


def _tiles_are_inside(description: Description) -> Problems:
    places: list[tuple[Keys, object]] = [(("memory", "tiles", n), at) for n, at in enumerate(description.memory.tiles)]
    places += [(("tiles", n, "at"), change.at) for n, change in enumerate(description.tiles)]
    for n, custom in enumerate(description.custom_operations):
        places += [(("custom_operations", n, "tiles"), at) for at in custom.tiles]
    for n, link in enumerate(description.links):
        places += [(("links", n, "from"), link.source), (("links", n, "to"), link.target)]
    for n, file in enumerate(description.shared_registers):
        places += [(("shared_registers", n, "tiles", position), at) for position, at in enumerate(file.tiles)]
    columns, rows = description.columns, description.rows
    for keys, at in places:
        if isinstance(at, tuple) and not (0 <= at[0] < columns and 0 <= at[1] < rows):
            yield keys, f"tile {list(at)} is outside the {columns}x{rows} array; x and y start at 0"


def _nothing_is_listed_twice(description: Description) -> Problems:
    positions, names = set(), set()
    for n, change in enumerate(description.tiles):
        if change.at in positions:
            yield ("tiles", n), f"tile {list(change.at)} is listed twice"
        positions.add(change.at)
    for n, file in enumerate(description.shared_registers):
        if file.name in names:
            yield ("shared_registers", n, "name"), f"two shared files are called {file.name!r}; give each its own name"
        names.add(file.name)


def _tiles_can_be_built(description: Description) -> Problems:
    tiles = Array(description).tiles
    if not tiles:
        yield ("tiles",), "every tile is missing"
    listed = {change.at: n for n, change in enumerate(description.tiles)}
    for tile in tiles.values():
        if tile.registers % max(1, tile.banks):
            where: Keys = ("tiles", listed[tile.position]) if tile.position in listed else ("registers",)
            yield where, f"{tile.registers} registers do not split into {tile.banks} equal banks; set register_banks"


def _bypasses_have_a_crossbar(description: Description) -> Problems:
    if description.crossbar:
        return
    if description.hops_per_cycle > 1:
        yield ("hops_per_cycle",), "several hops in a cycle need a crossbar, but `crossbar` is false"
    if description.port_registers:
        yield ("port_registers",), "port registers feed a crossbar, but `crossbar` is false"


def _port_registers_have_fast_links(description: Description) -> Problems:
    if not description.port_registers:
        return
    listed = {(link.source, link.target): n for n, link in enumerate(description.links) if link.latency}
    for link in Array(description).links:
        if link.latency > 1:
            n = listed.get((link.source, link.target))
            where: Keys = ("link_latency",) if n is None else ("links", n, "latency")
            yield where, f"with `port_registers` a link stores nothing, so its latency must be 1, not {link.latency}"


def _restrictions_suit_the_tiles(description: Description) -> Problems:
    """These say what a tile's crossbar connects to its registers, which the two other kinds of tile settle."""
    if description.crossbar and not description.port_registers:
        return
    kind = "`port_registers`" if description.port_registers else "`crossbar: false`"
    restrictions = description.restrictions
    is_set = {
        "register_moves": not restrictions.register_moves,
        "loads_into_registers": restrictions.loads_into_registers,
        "register_operands": bool(restrictions.register_operands),
    }
    for key in filter(is_set.get, is_set):
        yield ("restrictions", key), f"`{key}` cannot go with {kind}, which settles how a tile uses its registers"


def _machines_have_plain_tiles(description: Description) -> Problems:
    reasons = {
        "`execution: elastic`, whose tiles pass tokens through queues": description.execution == "elastic",
        "`shared_lanes`, which are those of a plain crossbar and its banks": description.restrictions.shared_lanes,
        "`machine_files`, since the machines' format has no way to say it": description.machine_files is True,
    }
    for key in _LOCK_STEP_KEYS:
        if getattr(description, key) != Description.model_fields[key].default:
            for reason in filter(reasons.get, reasons):
                yield (key,), f"`{key}` cannot be changed together with {reason}"


def _late_results_need_port_registers(description: Description) -> Problems:
    if description.memory.result_delay and not description.port_registers:
        yield ("memory", "result_delay"), "`result_delay` needs `port_registers`; else give `latency` to operations"


def _without_start_delays_tiles_keep_step(description: Description) -> Problems:
    if not description.restrictions.start_delays and description.execution == "elastic":
        yield ("restrictions", "start_delays"), "an elastic array needs start delays, or its loops would never start"


def _only_elastic_tiles_drift(description: Description) -> Problems:
    if description.drift and description.execution != "elastic":
        yield ("drift",), "`drift` needs `execution: elastic`"


def _hycube_can_encode(description: Description) -> Problems:
    """A variant may differ in what the words and the simulator's options can say: its size, and what it leaves out."""
    if description.machine_files != "hycube":
        return
    array, immediates, memory = Array(description), description.immediates, description.memory
    rules, is_mesh = description.restrictions, description.topology == "mesh" and not description.links
    settled = {
        "port_registers": description.port_registers,
        "topology": is_mesh and len(array.tiles) == description.rows * description.columns,
        "control_words": description.control_words <= HYCUBE_CONTROL_WORDS,
        "data_width": description.data_width == 32,
        "narrow_types": not description.narrow_types,
        "latency": all(array.latency(opcode) == 1 for opcode in array.opcodes),
        "registers": all(len(file.tiles) == file.registers == 1 and not file.name for file in array.register_files),
        "immediates": (immediates.bits or 64) <= HYCUBE_CONSTANT_BITS
        and (immediates.count, immediates.position, immediates.left) == (1, "right", ["grant_predicate"])
        and not any(map(array.most_immediates, ("phi", "phi_start", "store_result", "return_value", "return_void"))),
        "memory": (memory.addressing, memory.result_delay, memory.aligned) == ("byte", 1, True)
        and set(memory.tiles) in ({"left"}, {"left", "right"}),
        "restrictions": rules.returns_through_memory and not (rules.start_delays or rules.load_during_store),
    }
    for key in (key for key, is_kept in settled.items() if not is_kept):
        advice = "keep it as hycube.yaml has it, or set `machine_files: false`"
        yield ("machine_files",), f"HyCUBE's simulator cannot run an array with this `{key}`; {advice}"


def inconsistencies(description: Description) -> Problems:
    """Take only the first: later checks build the array, and count on the earlier ones."""
    checks = (
        _custom_operations_are_valid,
        _figures_name_operations,
        _links_join_two_tiles,
        _tiles_are_inside,
        _nothing_is_listed_twice,
        _tiles_can_be_built,
        _bypasses_have_a_crossbar,
        _port_registers_have_fast_links,
        _restrictions_suit_the_tiles,
        _machines_have_plain_tiles,
        _late_results_need_port_registers,
        _without_start_delays_tiles_keep_step,
        _only_elastic_tiles_drift,
        _hycube_can_encode,
    )
    for check in checks:
        yield from check(description)
