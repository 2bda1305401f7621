"""Builds an array's network: a class for each kind of tile, and one function for register files."""

from cgra_map.arch.array import Array, Link, RegisterFile
from cgra_map.arch.program.tiles import Latch, Output, Port, PortRegister, Register
from cgra_map.arch.routing.network import FREE, Kind, Network, Point, Unit, Way
from cgra_map.arch.schema import Position


class _Tile:
    """A kind of tile makes its points and inner ways, and says where links and register files join them."""

    unit: Unit
    to_registers: int
    from_registers: int

    def __init__(self, network: Network, array: Array, position: Position) -> None:
        self.network, self.array, self.position = network, array, position

    def point(self, name: str) -> int:
        return self.network.point(Point(name, (self.position,)))

    def share_read_port(self, read_port: int) -> None:
        """Told of the tile's own register file, or of FREE if it has none."""


class _CrossbarTile(_Tile):
    """Anything that arrives, is read or is computed can go to any link or register, without taking the slot."""

    def __init__(self, network: Network, array: Array, position: Position) -> None:
        super().__init__(network, array, position)
        rules = array.restrictions
        is_fussy = rules.shared_lanes or rules.loads_into_registers or rules.register_operands or array.is_elastic
        names = "result", "loaded", "arrived", "read", "operand", "to links", "to registers"
        points = list(map(self.point, names)) if is_fussy or not rules.register_moves else [self.point("crossbar")] * 7
        result, loaded, self.arrived, self.from_registers, operand, to_links, self.to_registers = points
        self.unit = Unit(result, loaded, operand, self.from_registers)
        network.way(Way(loaded, self.to_registers if rules.loads_into_registers else result))
        for source in (result, self.arrived, self.from_registers):
            network.way(Way(source, to_links))
        network.way(Way(result, self.to_registers))
        network.way(Way(self.from_registers, operand))
        if rules.register_moves:
            network.way(Way(self.from_registers, self.to_registers))
        # By the links that a value has crossed in this cycle.
        self.passing = [to_links]
        hops = array.description.hops_per_cycle
        for crossed in range(1, hops + 1) if hops > 1 else ():
            self.passing.append(self.point(f"passing, after {crossed}"))
            network.way(Way(self.passing[-1], self.arrived, cycles=1))

    def share_read_port(self, read_port: int) -> None:
        takes_lane = self.array.restrictions.shared_lanes
        for target in (self.unit.operand, self.to_registers):
            self.network.way(
                Way(self.arrived, target, resource=read_port if takes_lane else FREE, takes_lane=takes_lane)
            )

    def link_to(self, other: _CrossbarTile, link: Link) -> None:
        wire = self.network.resource(Kind.LINKS)
        ends = self.position, Port(link.leaves_by), Port(link.arrives_by)
        if len(self.passing) == 1 or link.latency > 1:
            self.network.way(Way(self.passing[0], other.arrived, link.latency, wire, link.latency, *ends))
            return
        for crossed, source in enumerate(self.passing[:-1]):
            self.network.way(Way(source, other.passing[crossed + 1], 0, wire, 1, *ends, is_bypass=crossed > 0))


class _OutputTile(_Tile):
    """No crossbar: neighbours read the output register, which each operation overwrites. A move is an operation."""

    def __init__(self, network: Network, array: Array, position: Position) -> None:
        super().__init__(network, array, position)
        result, self.shown, operand = map(self.point, ("result", "output", "operand"))
        self.to_registers, self.from_registers = result, operand
        slot = output = network.resource(Kind.SLOTS)
        moved = result
        if any(array.latency(opcode) > 1 for opcode in array.tiles[position].opcodes):
            # Else whatever has the slot also has the output, and one resource does for both.
            output, moved = network.resource(Kind.OUTPUTS), self.point("moved")
        self.unit = Unit(result, result, operand, operand, slot, FREE if output == slot else output)
        network.way(Way(operand, moved, resource=slot, tile=position, is_move=True))
        network.way(Way(moved, result, resource=output))
        # Whatever made the result has paid for its first cycle in the output.
        kept = network.point(Point("kept output", (position,), rounds=1, lost_cycles=1, room=output))
        network.way(Way(result, self.shown, cycles=1))
        network.way(Way(result, kept, cycles=2))
        network.way(Way(kept, self.shown))
        network.way(Way(self.shown, operand, reads=Output()))

    def link_to(self, other: _OutputTile, link: Link) -> None:
        way = Way(self.shown, other.unit.operand, link.latency - 1, hops=link.latency, reads=Port(link.arrives_by))
        self.network.way(way)


class _PortRegisterTile(_Tile):
    """All routing happens in the cycle before a value is used, and ends in a latch. Links store nothing."""

    def __init__(self, network: Network, array: Array, position: Position) -> None:
        super().__init__(network, array, position)
        result, operand = self.point("result"), self.point("latch")
        # By the links that a value has crossed in this cycle.
        self.crossbar = [self.point(f"crossbar, after {n}") for n in range(array.description.hops_per_cycle + 1)]
        computed = result
        if delay := array.result_delay(position):
            computed = self.point("computed")
            network.way(Way(computed, result, cycles=delay))
        self.unit = Unit(computed, computed, operand, operand)
        self.to_registers, self.from_registers = result, self.crossbar[0]
        network.way(Way(result, self.crossbar[0]))
        for crossed, source in enumerate(self.crossbar):
            network.way(Way(source, operand, 1, tile=position, writes=Latch(0), reads=Latch(0), is_bypass=crossed > 0))

    def link_to(self, other: _PortRegisterTile, link: Link) -> None:
        network, held = self.network, PortRegister(link.arrives_by)
        wire, entry = network.resource(Kind.LINKS), network.resource(Kind.INPUTS)
        register = network.point(Point(str(held), (other.position,), rounds=1, room=network.resource(Kind.REGISTERS)))
        network.way(Way(register, other.crossbar[0], resource=entry, reads=held))
        ends = self.position, Port(link.leaves_by), Port(link.arrives_by)
        for crossed, source in enumerate(self.crossbar[:-1]):
            port = other.point(f"{link.arrives_by}, after {crossed + 1}")
            network.way(Way(source, port, 0, wire, 1, *ends, is_bypass=crossed > 0))
            network.way(Way(port, other.crossbar[crossed + 1], resource=entry))
            network.way(Way(port, register, 1, tile=other.position, writes=held, is_bypass=True))


def _add_register_file(network: Network, array: Array, file: RegisterFile, tiles: list[_Tile]) -> int:
    """Returns its read ports. The ports of all its banks are counted together."""
    write_ports = network.resource(Kind.PORTS, file.banks * file.writes)
    read_ports = network.resource(Kind.PORTS, file.banks * file.reads)
    room = network.resource(Kind.REGISTERS, file.registers)
    rounds, lost_cycles = file.bank_size if file.rotates else 1, int(not array.restrictions.read_during_write)
    store = network.point(Point(f"{file.name or 'own'} registers", file.tiles, rounds, lost_cycles, room, file))
    register, hops = Register(0, file.name), int(len(tiles) > 1)
    for tile in tiles:
        network.way(Way(tile.to_registers, store, 1, write_ports, hops, tile.position, writes=register))
        network.way(Way(store, tile.from_registers, 0, read_ports, reads=register))
    return read_ports


def _network_of(kind: type[_CrossbarTile | _OutputTile | _PortRegisterTile], array: Array) -> Network:
    network = Network()
    tiles = {position: kind(network, array, position) for position in array.tiles}
    for link in array.links:
        tiles[link.source].link_to(tiles[link.target], link)  # type: ignore[arg-type]  # all are of one kind
    own_ports = dict.fromkeys(tiles, FREE)
    for file in array.register_files:
        read_ports = _add_register_file(network, array, file, [tiles[position] for position in file.tiles])
        if not file.name:
            own_ports[file.tiles[0]] = read_ports
    for position, tile in tiles.items():
        tile.share_read_port(own_ports[position])
    network.units = [tile.unit for tile in tiles.values()]
    network.ways.sort(key=lambda way: way.source)
    return network


def network_of(array: Array) -> Network:
    """Its ways are in the order of their sources."""
    if not array.description.crossbar:
        return _network_of(_OutputTile, array)
    return _network_of(_PortRegisterTile if array.description.port_registers else _CrossbarTile, array)
