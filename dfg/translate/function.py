"""From a function's blocks and branches to the loop tree: branches become guards, and phis selects or carries."""

from dataclasses import dataclass, field

from cgra_map.dfg import scalars
from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.hints import DEFAULT_HINTS, Hints
from cgra_map.dfg.interface import Interface
from cgra_map.dfg.ir.builder import Builder, named
from cgra_map.dfg.ir.sources import mark_source_operations
from cgra_map.dfg.ir.subscripts import LoopVariable
from cgra_map.dfg.ir.tree import Carry, Item, Loop, Program, Rewriter, effects_in
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.read.llvm.layout import Layout
from cgra_map.dfg.read.llvm.source import Source
from cgra_map.dfg.read.llvm.syntax import Instruction, Literal, Local, Term
from cgra_map.dfg.scalars import WORD
from cgra_map.dfg.translate import flow
from cgra_map.dfg.translate.buffers import describe_interface
from cgra_map.dfg.translate.flow import NEVER, RETURN, Edge, Region
from cgra_map.dfg.translate.inductions import Inductions
from cgra_map.dfg.translate.instructions import Instructions, Scalars, check_supported
from cgra_map.dfg.translate.provenance import Provenance
from cgra_map.dfg.translate.quiet import mark_quiet_leaves
from cgra_map.dfg.translate.result import with_wide_result_stored
from cgra_map.dfg.translate.trips import count_trips

MAX_OPTIMISED_INSTRUCTIONS = 6000


@dataclass
class _Guards:
    """When each part of a region runs."""

    region: Region
    given_dominator: dict[str, Value] = field(default_factory=dict)
    edges: dict[Edge, tuple[str, Value]] = field(default_factory=dict)  # the part left, and when it is left this way
    entering: dict[str, list[Edge]] = field(default_factory=dict)

    def of_part(self, build: Builder, part: str, given: str) -> Value:
        chain = []
        while part != given:
            chain.append(self.given_dominator[part])
            part = self.region.dominator[part]
        return build.all(reversed(chain))

    def of_edge(self, build: Builder, edge: Edge, given: str) -> Value:
        part, condition = self.edges[edge]
        return build.both(self.of_part(build, part, given), condition)

    def add(self, edge: Edge, part: str, condition: Value) -> None:
        self.edges[edge] = part, condition
        self.entering.setdefault(edge[1], []).append(edge)


class _Translator:
    def __init__(self, source: Source, hints: Hints) -> None:
        self.function = source.function
        self.build = Builder(self.function.location, hints)
        self.build.reassociates_floats = source.reassociates_floats
        everything = [each for block in self.function.blocks.values() for each in block]
        if len(everything) > MAX_OPTIMISED_INSTRUCTIONS:
            advice = f"the limit is {MAX_OPTIMISED_INSTRUCTIONS:,}; keep repeated code in loops"
            raise UnsupportedError(f"a function of {len(everything):,} instructions", advice)
        for instruction in everything:
            check_supported(instruction, source.defined)
        layout = Layout(self.function.data_layout)
        provenance = Provenance(self.function, layout, source.declarations, source.aliases)
        self.interface = describe_interface(source, layout, provenance)
        self.instructions = Instructions(self.build, layout, provenance, self.interface, self.local)
        self.instructions.extended = self.extended
        self.graph = flow.successors(self.function)
        self.definitions = {each.name: (name, each) for name, block in self.function.blocks.items() for each in block}
        self.nest: tuple[Loop, ...] = ()
        self.values: dict[str, tuple[Scalars, tuple[Loop, ...]]] = {}
        self.unwrapped: dict[str, Value] = {}  # narrow values that follow a counter and are promised not to wrap
        self.varying: dict[Loop, set[Value]] = {}
        self.exit_leaves: dict[tuple[Loop, Value], Value] = {}
        self.loop_variables: dict[Loop, LoopVariable] = {}
        for parameter, symbol in zip(self.function.parameters, self.interface.symbols, strict=False):
            type_ = symbol.type if symbol.kind == "scalar" else WORD
            self.values[parameter.name] = [self.build.symbol(symbol.name, type_, symbol.label)], ()

    def after(self, loop: Loop, value: Value) -> Value:
        """What `value` was in the last iteration of a finished loop."""
        if value.leaves.isdisjoint(self.varying[loop]):
            return value
        if loop.limit and value.leaves & self.varying[loop] == {loop.counter}:
            last = self.build("add", self.build("smax", loop.limit, 1), -1)
            return Rewriter(self.build, {loop.counter: last})(value)
        if (loop, value) not in self.exit_leaves:
            leaf = self.exit_leaves[loop, value] = self.build.leaf(value.type, value.role)
            loop.exits[leaf] = value
            for outer, varying in self.varying.items():
                if loop.counter in varying and outer is not loop:
                    varying.add(leaf)
        return self.exit_leaves[loop, value]

    def local(self, name: str) -> Scalars:
        parts, nest = self.values[name]
        for loop in reversed(nest):
            if loop not in self.nest:
                parts = [self.after(loop, part) for part in parts]
        return parts

    def extended(self, term: Term) -> Value | None:
        if isinstance(term, Local) and term.name in self.unwrapped and set(self.values[term.name][1]) <= set(self.nest):
            return self.unwrapped[term.name]
        return None

    def define(self, instruction: Instruction, parts: Scalars) -> None:
        self.values[instruction.name] = parts, self.nest
        if instruction.opcode != "getelementptr" and (name := self.function.variables.get(instruction.name)):
            for part in parts:
                named(part, name)

    def instruction(self, instruction: Instruction) -> None:
        self.define(instruction, self.instructions.lower(instruction))
        op = "add" if "disjoint" in instruction.flags else instruction.opcode
        is_exact = op in ("add", "sub", "mul", "shl") and instruction.flags & {"nsw", "disjoint"}
        if is_exact and any(map(self.extended, instruction.operands)):
            self.unwrapped[instruction.name] = self.build(
                op, *(self.instructions.word(x)[0] for x in instruction.operands)
            )

    def merge(self, choices: list[tuple[Value, Term]]) -> Scalars:
        """The value whose condition holds; one of them does."""
        grouped: dict[tuple[Value, ...], Value] = {}
        for condition, term in choices:
            if condition is not self.build.false or len(choices) == 1:
                parts = tuple(self.instructions.term(term))
                grouped[parts] = self.build.either(grouped.get(parts, self.build.false), condition)
        # The value that needs no test is the one whose test would cost most.
        *tested, (result, _) = sorted(grouped.items(), key=lambda choice: choice[1].op == "either") or [
            (tuple(self.instructions.term(choices[0][1])), self.build.true)
        ]
        for parts, condition in reversed(tested):
            result = tuple(self.build.select(condition, a, b) for a, b in zip(parts, result, strict=True))
        return list(result)

    def phi(self, phi: Instruction, conditions: dict[str, Value]) -> Scalars:
        incoming = dict(zip(phi.labels, phi.operands, strict=True))
        return self.merge([(condition, incoming[block]) for block, condition in conditions.items()])

    def phis(self, block: str) -> list[Instruction]:
        return [each for each in self.function.blocks[block] if each.opcode == "phi"]

    def branches(self, block: str) -> dict[str, Value]:
        targets = [target for target in self.graph[block] if target != NEVER]
        never = {NEVER: self.build.false} if NEVER in self.graph[block] else {}
        return self.jumps(self.function.blocks[block][-1], targets) | never

    def jumps(self, jump: Instruction, targets: list[str]) -> dict[str, Value]:
        build = self.build
        if len(targets) == 1:
            return {targets[0]: build.true}
        tested, *cases = (self.instructions.term(operand)[0] for operand in jump.operands)
        if jump.opcode == "br":
            return {jump.labels[0]: tested, jump.labels[1]: build.negate(tested)}
        matches = [(label, build("icmp_eq", tested, case)) for label, case in zip(jump.labels[1:], cases, strict=True)]
        default = build.negate(build.any(match for label, match in matches if label != jump.labels[0]))
        return {
            target: default if target == jump.labels[0] else build.any(m for label, m in matches if label == target)
            for target in targets
        }

    def region(self, region: Region, items: list[Item]) -> dict[Edge, Value]:
        """Appends the region's effects to `items`; returns when each edge out of it, or back to its top, is taken."""
        build, guards = self.build, _Guards(region)
        for part in region.parts:
            incoming = {}
            if part != region.header:
                dominator = region.dominator[part]
                incoming = {edge[0]: guards.of_edge(build, edge, dominator) for edge in guards.entering[part]}
                always = part in region.follows_dominator
                guards.given_dominator[part] = build.true if always else build.any(incoming.values())
            guard = guards.of_part(build, part, region.header)
            if part in region.children:
                leaving = self.loop(region.children[part], items, guard, incoming)
            else:
                self.instructions.emit.items, self.instructions.emit.guard = items, guard
                for each in self.function.blocks[part][:-1]:
                    build.location = each.location
                    if each.opcode != "phi":
                        self.instruction(each)
                    elif incoming:
                        self.define(each, self.phi(each, incoming))
                leaving = {(part, target): condition for target, condition in self.branches(part).items()}
            for edge, condition in leaving.items():
                guards.add(edge, part, condition)
        outward = [edge for edge in guards.edges if edge[1] == region.header or edge[1] not in region.blocks]
        return {edge: guards.of_edge(build, edge, region.header) for edge in outward}

    def induction_step(self, phi: Instruction, region: Region) -> tuple[Scalars, bool] | None:
        """What the loop adds to this phi each time, if that never changes, and whether the sum is free of wrapping."""

        def is_invariant(term: Term) -> bool:
            outside = isinstance(term, Local) and self.definitions.get(term.name, ("",))[0] not in region.blocks
            return outside or isinstance(term, Literal)

        updates = {term for term, block in zip(phi.operands, phi.labels, strict=True) if block in region.blocks}
        term = updates.pop()
        types = self.instructions.types(phi.type)
        if updates or len(types) != max(1, phi.type.count) or phi.type.kind == "array" or scalars.is_float(types[0]):
            return None
        steps, exact = [self.build.number(0, type_) for type_ in types], True
        while isinstance(term, Local) and term.name != phi.name and not is_invariant(term):
            update = self.definitions[term.name][1]
            op = "add" if "disjoint" in update.flags else update.opcode
            if op not in ("add", "sub", "getelementptr"):
                return None
            term, *others = (
                update.operands[::-1] if op == "add" and is_invariant(update.operands[0]) else update.operands
            )
            if not all(map(is_invariant, others)) or term.type != phi.type:
                return None
            if op == "getelementptr":
                amounts = self.instructions.lower_getelementptr(update, Literal(phi.type, None), *others)
            else:
                amounts = self.instructions.term(others[0])
            steps = [self.build("sub" if op == "sub" else "add", *pair) for pair in zip(steps, amounts, strict=True)]
            exact = exact and "nsw" in update.flags and op == "add" and update.operands[0] == Local(phi.type, phi.name)
        return (steps, exact) if isinstance(term, Local) and term.name == phi.name else None

    def loop(self, region: Region, items: list[Item], guard: Value, incoming: dict[str, Value]) -> dict[Edge, Value]:
        build = self.build
        build.location = self.function.blocks[region.header][-1].location
        loop = Loop(guard, build.counter("counter"), build.true, build.location)
        starts = [(phi, self.phi(phi, incoming), self.induction_step(phi, region)) for phi in self.phis(region.header)]
        self.nest += (loop,)
        carried: list[tuple[Instruction, Scalars]] = []
        for phi, firsts, induction in starts:
            if induction:
                self.define_induction(phi, loop, firsts, *induction)
            else:
                role = self.function.variables.get(phi.name, "")
                self.define(phi, [build.leaf(first.type, role, recurrent=True) for first in firsts])
                carried.append((phi, firsts))
        edges = self.region(region, loop.body)
        repeating = {edge[0]: condition for edge, condition in edges.items() if edge[1] == region.header}
        loop.again = build.any(repeating.values())
        for phi, firsts in carried:
            loop.carries += map(Carry, self.local(phi.name), firsts, self.phi(phi, repeating), strict=True)
        self.nest = self.nest[:-1]
        self.varying[loop] = loop.defined()
        count_trips(build, loop, build.all(each.guard for each in (*self.nest, loop)))
        items.append(loop)
        return self.ways_out(loop, {edge: taken for edge, taken in edges.items() if edge[1] != region.header})

    def define_induction(self, phi: Instruction, loop: Loop, firsts: Scalars, steps: Scalars, exact: bool) -> None:
        build = self.build

        def at_counter(first: Value, step: Value) -> Value:
            return build("add", first, build("mul", build.resize(loop.counter, first.type, False), step))

        name = self.function.variables.get(phi.name)
        if name and phi.type.kind != "ptr" and steps[0].number in (1, -1):
            self.loop_variables.setdefault(loop, LoopVariable(name, firsts[0], steps[0].number))
        self.define(phi, list(map(at_counter, firsts, steps, strict=True)))
        if exact and len(firsts) == 1 and firsts[0].type != WORD:
            entering = [term for term in phi.operands if self.extended(term) and self.instructions.term(term) == firsts]
            first = self.instructions.word(entering[0])[0] if entering else build.resize(firsts[0], WORD, True)
            self.unwrapped[phi.name] = at_counter(first, build.resize(steps[0], WORD, True))

    def ways_out(self, loop: Loop, edges: dict[Edge, Value]) -> dict[Edge, Value]:
        *tested, last = edges
        taken = {edge: self.after(loop, edges[edge]) for edge in tested}
        return taken | {last: self.build.negate(self.build.any(taken.values()))}

    def row_sizes(self) -> set[tuple[str, int]]:
        """Each buffer with the size of each array type that its addresses step over."""
        found = set()
        for _, each in self.definitions.values():
            type_ = each.element
            while each.opcode == "getelementptr" and type_.kind == "array":
                size = self.instructions.layout.size(type_)
                found |= {(buffer, size) for buffer in self.instructions.provenance.of(each.operands[0]) if size}
                type_ = type_.members[0]
        return found

    def program(self) -> Program:
        body: list[Item] = []
        returns = self.region(flow.analyse(self.function, self.graph), body)
        assert all(target == RETURN for _, target in returns)
        row_sizes = self.row_sizes()
        for effect, _ in effects_in(body):
            effect.row_sizes = frozenset(size for buffer, size in row_sizes if buffer in effect.buffers)
        if self.interface.returns is None:
            return Program(body, None)
        choices = [(taken, self.function.blocks[block][-1].operands[0]) for (block, _), taken in returns.items()]
        return Program(body, self.merge(choices)[0])


def translate(source: Source, hints: Hints = DEFAULT_HINTS) -> tuple[Builder, Program, Interface]:
    translator = None
    try:
        translator = _Translator(source, hints)
        program = translator.program()
        mark_quiet_leaves(program.body)
        program, interface = with_wide_result_stored(translator.build, program, translator.interface)
        calls = [(each.location, each.function) for each in source.expansions]
        mark_source_operations(program, translator.loop_variables, interface, calls)
        # Copying the tree gives each counter its range, which simplifies what is computed from it.
        return translator.build, Inductions(translator.build).program(program), interface
    except UnsupportedError as error:
        place = translator.build.location if translator else source.function.location
        raise UnsupportedError(error.construct, error.advice, error.location or place) from None
