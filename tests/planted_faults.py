"""The faults that `faults.py` plants, and the kernels that they affect.

To add one, name a module, a piece of one line that occurs once in it, inside a function, and what it becomes.
"""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Kernel:
    """The body of `RESULT f(int n, int m, ELEMENT *a, ELEMENT *b)`. It must be defined for n and m from -1 to 70,
    on buffers of 8,192 elements, and on `values`."""

    body: str
    element: str = "int"
    result: str = "void"
    values: str = "small"  # the data that shows the fault: small, wide or special
    unroll: int | str = 1
    arch: dict | str = field(default_factory=dict)
    before: str = ""

    @property
    def source(self):
        return f"{self.before}\n{self.result} f(int n, int m, {self.element} *a, {self.element} *b) {{ {self.body} }}\n"

    def on(self, **arch):
        return replace(self, arch=arch)

    def by(self, unroll):
        return replace(self, unroll=unroll)


@dataclass(frozen=True)
class Fault:
    name: str
    module: str
    old: str
    new: str
    kernel: Kernel


def each(statement, element="int", values="small", **fields):
    return Kernel(f"for (int i = 0; i < n; i++) {{ {statement}; }}", element, values=values, **fields)


def words(statement, element="unsigned"):
    return each(statement, element, "wide")


def floats(statement):
    return each(statement, "float", "special")


AXPY = each("b[i] += m * a[i]")
SUM = Kernel("int s = 0; for (int i = 0; i < n; i++) s += a[i]; return s;", result="int")
LAST = Kernel("int s = 0; for (int i = 0; i < n; i++) s = (s >> 1) + a[i]; return s;", result="int")
SEARCH = Kernel("int i = 0; while (i < n && a[i] != 5) b[i++] = m; return i;", result="int")
ROWS = Kernel("for (int i = 0; i < n; i++) { int s = 1; for (int j = 0; j < m; j++) s += a[i * m + j]; b[i] = s; }")
TWO_LOOPS = Kernel("int s = m; for (int i = 0; i < n; i++) s += a[i]; for (int i = 0; i < 400; i++) b[i] += s;")
HISTOGRAM = each("b[a[i] & 255] += m")
PRODUCT = Kernel("for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) b[i] += a[i * m + j] * a[j];", unroll="auto")
WAVE = Kernel(
    "for (int i = 1; i < n; i++) for (int j = 1; j < n - 1; j++)"
    " a[i * n + j] = (a[i * n + j - 1] * 5 ^ a[(i - 1) * n + j + 1]) & 1023;",
    unroll="auto",
)
TRIANGLE = replace(
    PRODUCT, body="for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) b[i] += a[i * n + j] * a[j];"
)
STEPS = Kernel(
    "for (int t = b[0] & 3; t < m; t++) { for (int i = 1; i < 999; i++) b[i] = (a[i - 1] + a[i + 1]) & 255;"
    " for (int i = 1; i < 999; i++) a[i] = b[i - 1] + b[i + 1] + 1; }",
    unroll="auto",
)
MAXIMUM = 'float maximum(float, float) __asm__("llvm.maximum.f32");'
NARROW = {"data_width": 32, "narrow_types": False}

INSTRUCTIONS, INTRINSICS = "dfg.translate.instructions", "dfg.translate.intrinsics"
TRIPS, ACCESSES = "dfg.translate.trips", "dfg.translate.accesses"
TILE, PEEL, REUSE, LEGALITY = "dfg.loops.tile", "dfg.loops.peel", "dfg.loops.reuse", "dfg.loops.legality"
ORDERS, FLATTEN, SCATTER = "dfg.lower.orders", "dfg.lower.flatten", "dfg.loops.scatter"
SUBSTITUTES, WIDTHS = "mapper.fit.substitutes", "mapper.fit.widths"
EMIT, YAML = "mapper.emit.wiring", "arch.program.yaml_form"

# fmt: off
TRANSLATION = [
    Fault("sext extends with zeros", INSTRUCTIONS, 'cast.opcode == "sext" or "nneg" in cast.flags', '"nneg" in cast.flags',
          each("b[i] = (a[i] + m) / 3", "signed char")),
    Fault("every or is an add", INSTRUCTIONS, 'opcode == "or" and "disjoint" in instruction.flags', 'opcode == "or"',
          words("b[i] = a[i] | 0x40000000")),
    Fault("a constant -0 becomes 0", INSTRUCTIONS, "term.value or 0 if not isinstance(term.value, float) else term.value", "term.value or 0",
          floats("b[i] = a[i] > 0 ? a[i] : -0.0f")),
    Fault("a pointer is never null", INSTRUCTIONS, "and all(each & nullable for each in reached)", "and False",
          Kernel("for (int i = 0; i < n; i++) a[i] = b ? a[i] * 2 : a[i] + 1;", values="null")),
    Fault("lrint rounds halves away", INSTRUCTIONS, 'build.make(f"f{found[1]}", lane.type, lane)', 'build.make("fround", lane.type, lane)',
          each("b[i] = a[i] < 1e6f && a[i] > -1e6f ? __builtin_lrintf(a[i]) : 0", "float", "special")),
    Fault("memmove copies forwards", INSTRUCTIONS, 'overlap = "memmove" in name and bool(groups[0] & groups[1])', "overlap = False",
          Kernel("if (n > 0 && m > 0) __builtin_memmove(a + (m & 7), a, 4 * (long)n);")),
    Fault("memcmp compares signed bytes", ACCESSES, '"i8"), type_, signed=False)', '"i8"), type_, signed=True)',
          words("b[i] = __builtin_memcmp(a + i, a + i + 9, 3) < 0", "unsigned char")),
    Fault("an empty memset writes once", ACCESSES, 'build("icmp_sgt", count, 0)', 'build("icmp_sge", count, 0)',
          Kernel("if (n >= 0) __builtin_memset(a, 1, n);", "signed char")),
    Fault("an inclusive bound is exclusive", TRIPS, "speed - 1 + inclusive)", "speed - 1)",
          Kernel("for (int i = 0; i <= n; i += 2) b[i] = a[i] + 1;")),
    Fault("a strided count rounds down", TRIPS, "speed - 1 + inclusive)", "int(inclusive))",
          Kernel("for (int i = 0; i < n; i += 4) b[i] = a[i] + 1;")),
    Fault("a carry is seen when adding 0", INTRINSICS, 'build("icmp_ult", result, a) if op', 'build("icmp_ule", result, a) if op',
          words("unsigned long s; b[i] = __builtin_add_overflow(a[i], b[i], &s) + s", "unsigned long")),
    Fault("copysign tests the float", INTRINSICS, 'build("icmp_slt", build.make("cast_bits", f"i{scalars.width(sign.type)}", sign), 0)', 'build("fcmp_olt", sign, build.number(0, sign.type))',
          floats("b[i] = __builtin_copysignf(2, a[i])")),
    Fault("maximum drops a NaN", INTRINSICS, 'build("fcmp_uno", a, b)', 'build("fcmp_uno", a, a)',
          each("b[i] = maximum(a[i], b[i]) > -1e30f", "float", "special", before=MAXIMUM)),
    Fault("clz smears one step too few", INTRINSICS, "range((scalars.width(x.type) - 1).bit_length())", "range((scalars.width(x.type) - 1).bit_length() - 1)",
          words("b[i] = a[i] ? __builtin_clz(a[i]) : 0")),
    Fault("saturation goes the wrong way", INTRINSICS, "full_interval(a.type)[1])", "full_interval(a.type)[0])",
          words("int s = a[i] + b[i]; b[i] = s > 32767 ? 32767 : s < -32768 ? -32768 : s", "short")),
    Fault("a class of floats is one too wide", INTRINSICS, "end - start - 1) for start, end in ranges", "end - start) for start, end in ranges",
          floats("b[i] = __builtin_isnormal(a[i])")),
]

LOOPS = [
    Fault("a copy takes its predecessor's guard", TILE, "_below(build, counter, limit, copy), is_replay", "_below(build, counter, limit, copy - 1), is_replay", AXPY.by(4)),
    Fault("the last copy has no guard", TILE, "elif limit and copy and step.rest", "elif limit and 0 < copy < step.factor - 1 and step.rest", AXPY.by(8)),
    Fault("a sum takes copies that do not happen", TILE, "if carry in masks.carries:", "if False:",
          Kernel("int s = 0; for (int i = 0; i < n; i++) s += a[i] ^ 5; return s;", result="int", unroll=4)),
    Fault("an exit takes the last copy's value", TILE, "build.select(happens, values(value), finals.get(leaf, values(value)))", "values(value)", LAST.by(4)),
    Fault("copies go on after a break", TILE, "build.both(goes_on, values(loop.again))", "values(loop.again)", SEARCH.by(3).on(control_words=40)),
    Fault("a shifted tile overlaps one too many", TILE, "later = step.factor - 1 - copy", "later = max(0, step.factor - 2 - copy)", PRODUCT),
    Fault("a triangle's rows all have the longest length", TILE, "holds = build.both(has_started, _below(build, counter, own, copy - behind))", "holds = _below(build, counter, limit, copy)", TRIANGLE),
    Fault("a skewed row starts early", TILE, '"icmp_beyond", counter, behind - copy)', '"icmp_beyond", counter, behind - copy - 1)', WAVE),
    Fault("rows are not skewed", LEGALITY, "skew = max(skew, -(-lag // nearest))", "skew = 0", WAVE),
    Fault("the remainder starts one late", PEEL, 'build("add", rest.counter, done)', 'build("add", build("add", rest.counter, 1), done)', SUM.by("auto")),
    Fault("the remainder forgets the main loop's sum", PEEL, "build.select(entered, output, carry.first)", "carry.first", SUM.by("auto")),
    Fault("a repeated loop is entered without its guard", "dfg.loops.repeat", "if loop.guard is not build.true:", "if False:", STEPS),
    Fault("a repeated loop counts in twos", "dfg.loops.repeat", "loop.counter, loop.step)}", "loop.counter, 2 * loop.step)}", STEPS),
    Fault("the launch test lets any size through", "mapper.plan.kernel", "ranges, self.relations))", "{name: (1, high) for name, (_, high) in ranges.items()}, []))", PRODUCT),
    Fault("copies of a scatter never collide", SCATTER, "build.select(is_apart(early, late), identity, early.change)", "identity", HISTOGRAM.by(2)),
    Fault("a guarded store is forwarded", REUSE, "is_there = covers(self.build, earlier.guard, load.guard)", "is_there = True",
          each("if (a[i] == 77) b[i + 1] = m; a[i] = b[i]").by(2)),
    Fault("a load is reused across a store", REUSE, "for other in between if not other.result):", "for other in between if other.result):",
          each("b[a[i] & 63] = i; a[i] = b[64 + (a[i] & 1) - 2 * (m & 1)] + b[7]").by(2)),
    Fault("a guarded store hides an earlier one", REUSE, "if covers(build, store.guard, earlier.guard):", "if True:",
          each("b[i] = a[i]; b[i + 1] = m").by(2)),
    Fault("a saved value is cut to 16 bits", "dfg.loops.split", "else value.type", 'else "i16"', TWO_LOOPS.by("auto")),
    Fault("a store is not ordered before a later load", ORDERS, "if distance := carried(b, a, backward.ticks):", "if distance := None:", HISTOGRAM),
    Fault("the next iteration never meets this one", ORDERS, "yield b.effect, a.effect, distance", "yield b.effect, a.effect, distance + 1", HISTOGRAM),
    Fault("a run-time distance is taken to be far", ORDERS, "yield b.effect, a.effect, distance", "yield b.effect, a.effect, distance + 1",
          each("a[i + (m & 63)] = (a[i] * 3 + 1 ^ b[i]) & 1023")),
    Fault("a difference of differences keeps its sign", "dfg.lower.balance", 'negative ^ (value.op == "sub")', 'negative or value.op == "sub"',
          Kernel("int s = 0; for (int i = 0; i < 40; i++) s = (a[i] ^ m) - s; return s;", result="int", unroll=4)),
    Fault("float sums are regrouped", "dfg.lower.balance", ' and self.build.reassociates_floats', "",
          Kernel("float s = 0; for (int i = 0; i < 64; i++) s += a[i]; return s;", "float", "float", unroll=8)),
    Fault("a strided index steps the wrong way", "dfg.lower.addresses", 'self.build("sub", self.sums[earlier]', 'self.build("add", self.sums[earlier]',
          each("b[i] = a[i + 2 * n + m] + 3 * a[i + 2 * n]")),
    Fault("an inner loop ignores its guard", FLATTEN, "build.select(entry.guard, next_, value)", "next_",
          Kernel("int s = 1; for (int i = 0; i < n; i++) for (int j = 0; j < (a[i] & 3); j++) s = s * 3 + 1 & 1023; return s;", result="int")),
    Fault("a load that is stored over is repeated", FLATTEN, " and self.written.isdisjoint(map(self.interface.group_of, effect.buffers))", "",
          Kernel("for (int i = 0; i < n; i++) { int k = a[i]; for (int j = 0; j < m; j++) a[j] = (a[j] + k) & 255; }")),
    Fault("an outer value changes in every tick", FLATTEN, "next_ = build.select(body_ends, next_, value)", "pass",
          Kernel("int k = 1; for (int i = 0; i < n; i++) { for (int j = 0; j < m; j++) a[j] += k; k = (k * 5 + 1) & 255; }")),
    Fault("a later loop forgets an earlier result", FLATTEN, "build.select(is_set, after(result), kept))", "build.select(is_set, after(result), build.number(0, kept.type)))",
          Kernel("for (int i = 0; i < n; i++) { int s = 1; for (int j = 0; j < m; j++) s += a[j]; for (int j = 0; j < m; j++) b[j] += s; }").on(control_words=40)),
]

FITTING = [
    Fault("a mirrored compare is not swapped", SUBSTITUTES, "mirrored(op), t, b, a)", "mirrored(op), t, a, b)",
          each("b[i] = a[i] < b[i] ? 3 : m").on(without=["icmp_slt", "not"])),
    Fault("unsigned order needs no offset", SUBSTITUTES, "half = 1 << scalars.width(t) - 1", "half = 0",
          words("b[i] = a[i] < b[i] ? 3 : m").on(without=["icmp_ult", "icmp_ugt", "icmp_ule", "icmp_uge"])),
    Fault("the magic divisor rounds down", SUBSTITUTES, "// divisor + 1, data_width)", "// divisor, data_width)",
          words("b[i] = a[i] / 1000003").on(without=["udiv"])),
    Fault("a negative divisor keeps the sign", SUBSTITUTES, "if divisor > 0 else", "if divisor else",
          each("b[i] = a[i] / -7").on(without=["sdiv", "udiv"])),
    Fault("a logical shift keeps the sign", SUBSTITUTES, "scalars.mask(t) >> k % bits)", "scalars.mask(t) >> k % bits - 1)",
          words("b[i] = a[i] >> 3").on(without=["lshr"])),
    Fault("negation is a subtraction", SUBSTITUTES, "yield _with_sign_changed(op, t, a)", 'yield new("fsub", t, 0.0, a)',
          floats("b[i] = -a[i]").on(without=["fneg"])),
    Fault("negation is a product", SUBSTITUTES, "yield _with_sign_changed(op, t, a)", 'yield new("fmul", t, a, -1.0)',
          floats("b[i] = -a[i]").on(without=["fneg"])),
    Fault("fmin passes a NaN on", SUBSTITUTES, 'new("fcmp_uno", t, a, a))', 'new("fcmp_uno", t, b, b))',
          floats("b[i] = __builtin_fminf(a[i], b[i]) < 1e30f").on(without=["fmin"])),
    Fault("a negated condition is only dropped", SUBSTITUTES, "node.operands[2], node.operands[1]))", "node.operands[1], node.operands[2]))",
          each("b[i] = a[i] > 4321 ? a[i] * 3 : m").on(without=["icmp_slt", "icmp_sgt", "icmp_ult", "icmp_ugt"])),
    Fault("a narrow sum is not cut", WIDTHS, "if can_overflow and is_narrow(node.type) else result", "if False else result",
          words("b[i] = (unsigned char)(a[i] + 100) / 3", "unsigned char").on(**NARROW)),
    Fault("a narrow value loses its sign", WIDTHS, "-half) if signed else value", "-half) if False else value",
          each("b[i] = a[i] > b[i] ? a[i] : b[i]", "short").on(**NARROW)),
    Fault("an offset stays in bytes", "mapper.fit.word_addresses", "number=operand.number // self.unit", "number=operand.number",
          each("b[i] = a[i + 1]").on(data_width=32, memory={"addressing": "word"})),
    Fault("a fused sum is regrouped", "mapper.fit.passes", "(*first.operands, other)", "(first.operands[0], other, first.operands[1])",
          each("b[i] = a[i] + a[i + 1] + b[i]", "float")),
    Fault("a constant moves right of any compare", "mapper.fit.passes", 'node.opcode in ("icmp_eq", "icmp_ne"))', 'node.opcode.startswith("icmp"))',
          each("b[i] = m < a[i] ? a[i] : 7")),
    Fault("a counter steps by its seed", "mapper.fit.patterns", "operands=(amount,))", "operands=(first,))",
          AXPY.on(operations=["all", "counter"])),
]

EMISSION = [
    Fault("operands are emitted backwards", EMIT, "where, sources, results", "where, sources[::-1], results", AXPY),
    Fault("moves ignore the start", EMIT, "step.cycle - self.start, state", "step.cycle - self.start + self.ii, state", AXPY),
    Fault("a cast forgets its source type", EMIT, "node.type, node.source,", "node.type, node.type,", each("b[i] = (a[i] + m) / 3", "signed char")),
    Fault("a value goes only one way", EMIT, "self._place, self.results[number])", "self._place, self.results[number][:1])", ROWS.by(8)),
    Fault("the file omits a source type", YAML, "if instruction.source_type != instruction.type:", "if False:", each("b[i] = (a[i] + m) / 3", "signed char")),
    Fault("the file swaps rows and columns", YAML, '"column": x, "row": y', '"column": y, "row": x', ROWS),
    Fault("the file rounds floats", "dfg.graph", '"#" + scalars.show(scalars.from_bits(self.number, type_), type_)', '"#" + scalars.show(round(scalars.from_bits(self.number, type_), 6), type_)',
          each("b[i] = a[i] * 0.33333334f", "float")),
    Fault("the file drops a global's offset", YAML, '{operand.number:+}"', '+0"',
          each("b[i] = table[(a[i] & 3) + 1] + table[a[i] & 3]", before="static const int table[5] = {3, 1, 4, 15, 9};")),
]
# fmt: on

STAGES = {"translation": TRANSLATION, "loops": LOOPS, "fitting": FITTING, "emission": EMISSION}
FAULTS = [fault for faults in STAGES.values() for fault in faults]
