"""Which buffers each pointer can reach, and where in them.

What the pointers in one field lead to is a buffer of its own, a pointee. In

    float filter(const Filter *f, float **rows) { ... f->coef[i] ... rows[y][x] ... }

there are four: `f`, `f.coef`, `rows`, and `rows[]` for all the rows together. A pointer to a type that is already on
the way to it leads back to that buffer, so all the nodes of a list are one. A field also leads to whatever the kernel
stores in it. Without debug info the fields have no names or types, so all of a buffer's have one pointee.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import gcd

from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.interface import POINTER, POINTER_BYTES, Field
from cgra_map.dfg.read.llvm.declared import Declarations, Declared
from cgra_map.dfg.read.llvm.layout import Layout
from cgra_map.dfg.read.llvm.members import Member, members_of
from cgra_map.dfg.read.llvm.syntax import Function, GlobalAddress, Instruction, Literal, Local, Term
from cgra_map.dfg.read.llvm.text import source_name

NULL = ""  # stands among the buffers that a pointer can reach if it may be null
_MOST_POINTEES = 256


@dataclass(frozen=True)
class Position:
    """`offset`, plus any multiple of `stride`."""

    offset: int = 0
    stride: int = 0

    def joined(self, other: Position) -> Position:
        stride = gcd(self.stride, other.stride, self.offset - other.offset)
        return Position(self.offset % stride if stride else self.offset, stride)

    def moved(self, offset: int, stride: int = 0) -> Position:
        return Position(self.offset + offset, gcd(self.stride, stride))

    def may_be(self, offset: int, period: int) -> bool:
        step = gcd(self.stride, period)
        return (self.offset - offset) % step == 0 if step else self.offset == offset


Places = dict[str, Position]


@dataclass
class Holder:
    """What is known of the pointers in a buffer."""

    label: str
    declared: Declared
    members: list[Member]
    stride: int  # the size of one element; 0 if it is not declared
    is_private: bool = False
    has_own_size: bool = False  # so no other nodes lie in it
    parent: str | None = None
    made_by: Instruction | None = None
    # By the offset of the field; by None for all together, where they are not declared.
    contents: dict[int | None, Places] = field(default_factory=lambda: defaultdict(dict))
    own_targets: dict[int | None, str] = field(default_factory=dict)
    undeclared: set[Position] = field(default_factory=set)  # where pointers are accessed that no member explains

    def hit(self, position: Position) -> list[Member]:
        return [
            each
            for each in self.members
            if each.field.type == POINTER and any(position.may_be(offset, self.stride) for offset in each.field.offsets)
        ]


def stack_name(alloca: Instruction) -> str:
    return f"stack.{alloca.name}"


def global_name(name: str) -> str:
    """Its key in data files, kept apart from the keys that arguments and the result have."""
    plain = source_name(name)
    return f"@{plain}" if plain == "return" or plain.rstrip("0123456789") == "arg" else plain


def global_names(function: Function) -> dict[str, str]:
    uses = Counter(map(global_name, function.globals))
    return {name: global_name(name) if uses[global_name(name)] == 1 else name for name in function.globals}


def _pointer_in(entry: Term) -> Term:
    """An entry of a relative table is the pointer minus the table's own address."""
    while isinstance(entry, Instruction) and entry.opcode != "getelementptr":
        entry = entry.operands[0]
    return entry


def _joined(*parts: Places) -> Places:
    places: Places = {}
    for part in parts:
        places |= {name: places[name].joined(at) if name in places else at for name, at in part.items()}
    return places


def _constant(term: Term) -> int | None:
    return term.value if isinstance(term, Literal) and isinstance(term.value, int) else None


class Provenance:
    def __init__(
        self, function: Function, layout: Layout, declarations: Declarations, aliases: Sequence[Sequence[str]]
    ) -> None:
        self.aliases = aliases
        self.layout, self.types, self.globals = layout, declarations.types, global_names(function)
        instructions = [instruction for block in function.blocks.values() for instruction in block]
        self.definitions = {each.name: each for each in instructions if each.name}
        self.holders: dict[str, Holder] = {}
        self.places: dict[str, Places] = {}
        self.tables: dict[str, dict[int, Term]] = {}  # the pointers in each constant, by offset
        for position, (parameter, declared) in enumerate(
            zip(function.parameters, declarations.parameters, strict=True)
        ):
            if parameter.type.kind == "ptr":
                self._add(name := f"arg{position}", declared.name or name, declared).has_own_size = declared.by_value
                self.places[parameter.name] = {name: Position()}
        for each in instructions:
            if each.opcode == "alloca":
                self._add(stack_name(each), "a local array", Declared()).is_private = True
                self.places[each.name] = {stack_name(each): Position()}
        for variable in function.globals.values():
            name = self.globals[variable.name]
            holder = self._add(name, name.rsplit(".", 1)[-1], declarations.globals.get(variable.name, Declared()))
            holder.has_own_size, holder.is_private = True, variable.constant and bool(variable.initializer)
            if holder.is_private and (entries := dict(layout.addresses(variable.initializer))):
                self.tables[name] = {at: _pointer_in(term) for at, term in entries.items()}
        self._has_changed = True
        while self._has_changed:
            self._has_changed = False
            for each in instructions:
                self._visit(each)
        self.extents: Counter[str] = Counter()  # how far into its element each buffer is accessed, at least
        for each in instructions:
            if each.opcode in ("load", "store"):
                size = layout.size(each.type if each.opcode == "load" else each.operands[0].type)
                for name, at in self._places(each.operands[-1]).items():
                    self.extents[name] = max(self.extents[name], at.offset + size)

    def _add(self, name: str, label: str, declared: Declared) -> Holder:
        members = members_of(self.types, declared.record)
        self.holders[name] = Holder(label, declared, members, self.types.bits(declared.record) // 8 if members else 0)
        return self.holders[name]

    def _grow(self, places: Places, more: Places) -> None:
        if (joined := _joined(places, more)) != places:
            places |= joined
            self._has_changed = True

    def _visit(self, each: Instruction) -> None:
        if each.opcode == "store":
            value, address = each.operands
            if value.type.holds_pointer:
                self._store(self._places(address), self._places(value), each)
            elif value.type.kind == "i64":  # as LLVM copies a small struct
                for load in self._loads_behind(value):
                    self._copy(address, load.operands[0], POINTER_BYTES, each)
        elif re.match(r"llvm\.mem(cpy|move)", each.callee):
            self._copy(each.operands[0], each.operands[1], _constant(each.operands[2]), each)
        elif each.name and each.opcode != "alloca":
            self._grow(self.places.setdefault(each.name, {}), self._places(each))

    def _loads_behind(self, value: Term) -> list[Instruction]:
        """Those whose result it may be, unchanged."""
        found: dict[Instruction, None] = {}
        pending = [value]
        while pending:
            term = pending.pop()
            if isinstance(term, Local) and (made := self.definitions.get(term.name)) and made not in found:
                found[made] = None
                pending += made.operands if made.opcode in ("phi", "select", "freeze") else ()
        return [each for each in found if each.opcode == "load" and each.type.kind == "i64"]

    def _keys(self, holder: Holder, position: Position) -> dict[int | None, Member | None]:
        """The fields that an access of a pointer may hit."""
        if members := [] if holder.is_private else holder.hit(position):
            return {each.field.offset: each for each in members}
        holder.undeclared.add(position)
        return {None: None}

    def _store(self, addresses: Places, value: Places, store: Instruction) -> None:
        for name, position in addresses.items():
            if holder := self.holders.get(name):
                if not holder.is_private and any(self.holders[each].is_private for each in value if each != NULL):
                    advice = "the caller could not follow it; store an index"
                    raise UnsupportedError("a store of a local's or a constant's address", advice, store.location)
                records = {self.holders[each].declared.record for each in value if each != NULL} - {None}
                for key, member in self._keys(holder, position).items():
                    # `s->table[i]` may be any field of `s`, and what the caller has in the others is of other types.
                    if member and member.pointee and records - {member.pointee}:
                        self._give_own_target(name, key, member, store)
                    self._grow(holder.contents[key], value)
                for other in self._overlapping(name):
                    for contents in other.contents.values():
                        self._grow(contents, value)

    def _overlapping(self, name: str) -> list[Holder]:
        """The other buffers that may have the same bytes. An alias may name a buffer in either way."""
        own, grouped = {name, self.holders[name].label}, set[str]()
        while more := {each for group in self.aliases if (own | grouped) & set(group) for each in group} - grouped:
            grouped |= more
            grouped |= {
                x
                for each, holder in self.holders.items()
                if grouped & {each, holder.label}
                for x in (each, holder.label)
            }
        return [holder for each, holder in self.holders.items() if each in grouped and each != name]

    def _pointee(self, name: str, member: Member | None, load: Instruction) -> str:
        ancestor: str | None = name
        while ancestor:
            holder = self.holders[ancestor]
            is_alike = member.pointee == holder.declared.record if member else holder.made_by is load
            if is_alike and not holder.has_own_size:
                return ancestor
            ancestor = holder.parent
        path = re.sub(r"\[\d+\]", "[]", member.field.name) if member else ""
        step = (f".{path}" if path else "") + ("[]" if not path or (member and member.field.count > 1) else "")
        if name + step not in self.holders:
            if len(self.holders) > _MOST_POINTEES:
                raise UnsupportedError(f"over {_MOST_POINTEES} kinds of pointer in memory", "use fewer", load.location)
            declared = self.types.contents(member.pointee) if member else Declared()
            made = self._add(name + step, self.holders[name].label + step, declared)
            made.parent, made.made_by = name, load
        return name + step

    def _give_own_target(self, name: str, key: int | None, member: Member | None, access: Instruction) -> None:
        holder = self.holders[name]
        if not holder.is_private and key not in holder.own_targets:
            holder.own_targets[key] = self._pointee(name, member, access)
            self._grow(holder.contents[key], {holder.own_targets[key]: Position()})

    def _load(self, addresses: Places, load: Instruction) -> Places:
        found = [{NULL: Position()}]
        for name, position in addresses.items():
            if name in self.tables:
                found += map(self._places, self.tables[name].values())
            elif holder := self.holders.get(name):
                for key, member in self._keys(holder, position).items():
                    self._give_own_target(name, key, member, load)
                    found.append(holder.contents[key])
        return _joined(*found)

    def _pointer_offsets(self, addresses: Places, length: int | None) -> set[int]:
        """Where a block that starts there surely has pointers, within its first element."""
        offsets = set()
        for name, at in addresses.items():
            if holder := self.holders.get(name):
                fields = [each.field for each in holder.members if each.field.type == POINTER]
                known = [Position(offset, holder.stride) for each in fields for offset in each.offsets]
                for place in (*known, *holder.undeclared):
                    if not at.stride or (place.stride and at.stride % place.stride == 0):
                        offset = place.offset - at.offset
                        offsets.add(offset % place.stride if place.stride else offset)
        return {each for each in offsets if each >= 0 and (length is None or each < length)}

    def _copy(self, target: Term, source: Term, length: int | None, copy: Instruction) -> None:
        to, from_ = self._places(target), self._places(source)
        for offset in self._pointer_offsets(to, length) | self._pointer_offsets(from_, length):
            loaded = self._load({name: at.moved(offset) for name, at in from_.items()}, copy)
            self._store({name: at.moved(offset) for name, at in to.items()}, loaded, copy)

    def _factor(self, index: Term) -> int:
        """A number that divides it."""
        made = self.definitions.get(index.name) if isinstance(index, Local) else None
        if made and made.opcode in ("sext", "zext"):
            return self._factor(made.operands[0])
        if made and made.opcode in ("shl", "mul") and (by := _constant(made.operands[1])):
            return self._factor(made.operands[0]) * (abs(by) if made.opcode == "mul" else 1 << by % 64)
        return 1

    def _stepped(self, gep: Instruction) -> Places:
        offset = stride = 0
        type_ = None
        for index in gep.operands[1:]:
            number = _constant(index)
            if type_ and not type_.is_sequence:
                offset, type_ = offset + self.layout.offsets(type_)[number or 0], type_.members[number or 0]
                continue
            type_ = type_.members[0] if type_ else gep.element
            if number is None:
                stride = gcd(stride, self._factor(index) * self.layout.size(type_))
            else:
                offset += number * self.layout.size(type_)
        return {name: at.moved(offset, stride) for name, at in self._places(gep.operands[0]).items()}

    def _places(self, term: Term) -> Places:
        if isinstance(term, Local):
            return self.places.get(term.name, {})
        if isinstance(term, GlobalAddress):
            return {self.globals[term.name]: Position()} if term.name in self.globals else {}
        if isinstance(term, Literal) and term.type.kind == "ptr":
            return {NULL: Position()}
        if isinstance(term, Literal):
            return _joined(*map(self._places, term.value if isinstance(term.value, tuple) else ()))
        if term.opcode == "load" or term.callee.startswith("llvm.load.relative"):
            return self._load(self._places(term.operands[0]), term) if term.type.holds_pointer else {}
        if term.opcode == "inttoptr":
            return dict.fromkeys([NULL, *self.holders], Position(0, 1))
        if term.opcode == "getelementptr":
            return self._stepped(term)
        return _joined(*(self._places(each) for each in term.operands if each.type.holds_pointer))

    def of(self, term: Term) -> frozenset[str]:
        return frozenset(self._places(term))

    def _targets(self, holder: Holder, key: int | None) -> tuple[str, ...]:
        own = [holder.own_targets[key]] if key in holder.own_targets else []
        return tuple(dict.fromkeys([*own, *sorted(holder.contents.get(key, {}).keys() - {NULL})]))

    def element(self, name: str) -> tuple[int, tuple[Field, ...]]:
        """The size of a buffer's element and its fields, if it is a struct or a pointer."""
        holder = self.holders[name]
        fields = [replace(each.field, targets=self._targets(holder, each.field.offset)) for each in holder.members]
        fields = [each if each.type == POINTER else replace(each, targets=()) for each in fields]
        if not holder.undeclared:
            return holder.stride, tuple(fields)
        stride = holder.stride or gcd(*(at.stride for at in holder.undeclared))
        stride = stride or -(-max(self.extents[name], POINTER_BYTES) // POINTER_BYTES) * POINTER_BYTES
        offsets = [
            at for at in range(0, stride, POINTER_BYTES) if any(each.may_be(at, stride) for each in holder.undeclared)
        ]
        if stride % POINTER_BYTES or not offsets:
            raise UnsupportedError(
                f"a pointer in {holder.label} that is not aligned", "keep it in a plain struct or array"
            )
        names = [""] if stride == POINTER_BYTES else [f"at{at}" for at in offsets]
        found = [
            Field(each, at, POINTER, targets=self._targets(holder, None))
            for each, at in zip(names, offsets, strict=True)
        ]
        return stride, (*fields, *found)
