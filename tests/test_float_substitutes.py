"""Floats on arrays that lack their operations: the same bits, from integer operations."""

import math
from functools import cache

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import HERE, array, map_source, needs_compiler, opcodes
from test_machines import preset

import cgra_map
from cgra_map.arch.read import read_array
from cgra_map.dfg import scalars
from cgra_map.dfg.graph import Graph, Immediate, Node, Use
from cgra_map.dfg.interface import Interface, Symbol
from cgra_map.dfg.operations import INVERSE_TEST, OPERATIONS, evaluator
from cgra_map.mapper.fit.passes import fit
from cgra_map.output.summary import summary_lines
from cgra_map.verifier.run.interpret import interpret
from cgra_map.verifier.run.memory import Memory

NO_FLOATS = array(float_substitutes=True, operations=["add", "mul", "logic", "shift", "cmp", "sel", "type_conv", "constant", "grant", "phi", "mem", "return"], without=["cast_bits"])  # fmt: skip
ARITHMETIC = ["fadd", "fsub", "fmul", "fdiv", "fsqrt", "fneg", "fabs", "fmin", "fmax"]
ARITHMETIC += ["ffloor", "fceil", "ftrunc", "frint", "fround"]
TESTS = [name for name in INVERSE_TEST if name.startswith("fcmp")]
BUFFERS = Interface("f", tuple(Symbol(name, "pointer", "i64", name) for name in ("a", "b", "out")), None)


@cache
def elementwise(opcode, type_, source, count, target):
    """out[i] = a[i] op b[i], with each element in the low bytes of eight."""
    graph = Graph("f", buffers=frozenset({"a", "b", "out"}))

    def add(opcode, *operands, type_="i32", source=None):
        return Use(graph.add(Node(opcode, operands, HERE, type_, source or type_, exact_bits=64)))

    offset = add("phi_start", add("grant_once", Immediate(0)), Immediate(0))
    following, is_last = (
        add("add", offset, Immediate(8)),
        add("icmp_eq", offset, Immediate(8 * count), type_="i1", source="i32"),
    )
    going_on = add("not", is_last, type_="i1")
    back = add("grant_predicate", following, going_on)
    graph.nodes[offset.node] = Node("phi_start", (Use(0), Use(back.node, 1)), HERE, "i32", "i32")
    wide = add("zext", add("grant_predicate", offset, going_on), type_="i64", source="i32")
    a, b, out = (add("add", wide, Immediate(0, name), type_="i64") for name in ("a", "b", "out"))
    operands = [add("load", each, type_=source) for each in (a, b)[: OPERATIONS[opcode].arity]]
    result = add(opcode, *operands, type_=type_, source=source)
    if type_ == "i1":
        result, type_ = add("zext", result, type_="i32", source="i1"), "i32"
    add("store", result, out, type_=type_)
    add("return_void", add("grant_predicate", is_last, is_last, type_="i1"), type_="i1")
    return fit(graph, target)


def assert_same_bits(opcode, type_, source, pairs, target=NO_FLOATS):
    a, b = (np.uint64(each).view(np.int64) for each in zip(*pairs, strict=True))
    memory = Memory(BUFFERS, {"a": a, "b": b, "out": np.zeros_like(a)}, array=target)
    graph = elementwise(opcode, type_, source, len(pairs), target)
    assert opcode not in {node.opcode for node in graph.nodes.values()} or opcode in target.opcodes
    interpret(graph, memory, len(pairs) + 2)
    for pair, bits in zip(pairs, memory.view("out").view(np.uint64).tolist(), strict=True):
        operands = [scalars.from_bits(each, source) for each in pair[: OPERATIONS[opcode].arity]]
        assert repr(scalars.from_bits(bits, type_)) == repr(evaluator(opcode, type_, source)(*operands)), (
            opcode,
            operands,
        )


def edges(type_):
    info = np.finfo(np.float32 if type_ == "f32" else np.float64)
    sizes = [
        0,
        info.smallest_subnormal,
        info.tiny,
        info.eps / 2,
        0.5,
        1,
        1 + info.eps,
        1.5,
        2.5,
        1 / info.eps,
        info.max,
    ]
    return [scalars.to_bits(sign * float(size), type_) for size in [*sizes, math.inf, math.nan] for sign in (1, -1)]


def samples(type_, seed, count):
    """Any bits; numbers of about one size, which cancel; and short significands, which tie."""
    random, width = np.random.default_rng(seed), scalars.width(type_)
    anything = random.integers(0, 1 << width, (count, 2), np.uint64)
    near = anything[:, :1] ^ random.integers(0, 1 << width, (count, 2), np.uint64) >> random.integers(
        5, width, (count, 1), np.uint64
    )
    near ^= random.integers(0, 2, (count, 2), np.uint64) << np.uint64(width - 1)
    kept = random.integers(width // 4, width - 12, (count, 2), np.uint64)
    return [tuple(each) for each in np.concatenate([anything, near, near >> kept << kept]).tolist()]


@pytest.mark.parametrize("type_", ["f32", "f64"])
def test_arithmetic_and_compares(type_):
    pairs = [(a, b) for a in edges(type_) for b in edges(type_)] + samples(type_, 0, 150)
    for opcode in ARITHMETIC + TESTS:
        assert_same_bits(opcode, "i1" if opcode in TESTS else type_, type_, pairs)


@pytest.mark.parametrize(("type_", "other"), [("f32", "f64"), ("f64", "f32")])
def test_conversions(type_, other):
    assert_same_bits("cast_float", other, type_, [(each, 0) for each in edges(type_)] + samples(type_, 1, 200))
    for integer in ("i8", "i32", "i64"):
        random, width = np.random.default_rng(2), scalars.width(integer)
        numbers = random.integers(0, 1 << width, 200, np.uint64) >> random.integers(0, width, 200, np.uint64)
        numbers = [0, 1 << width - 1, *numbers.tolist(), *(-each % (1 << width) for each in numbers.tolist())]
        for opcode in ("cast_sitofp", "cast_uitofp"):
            assert_same_bits(opcode, type_, integer, [(each, 0) for each in numbers])
        reals = [0.7 * each for each in numbers] + [0.7 * scalars.signed(each, integer) for each in numbers]
        assert_same_bits("cast_fptoi", integer, type_, [(scalars.to_bits(each, type_), 0) for each in reals])


@pytest.mark.parametrize(("machine", "opcode", "type_"), [("vectorcgra", "fadd", "f32"), ("hycube", "fmul", "f64"), ("zeonica", "fdiv", "f32")])  # fmt: skip
@settings(max_examples=2, phases=[Phase.generate])
@given(st.integers(0, 1000))
def test_in_a_machines_own_operations(machine, opcode, type_, seed):
    assert_same_bits(opcode, type_, type_, samples(type_, seed, 60), cache(read_array)(machine))


@needs_compiler
def test_floats_on_hycube(tmp_path):
    mapping = map_source(
        tmp_path, "float f(float *a, float x) { return a[0] < x ? a[1] * x : 2; }", arch=preset("hycube")
    )
    a = np.float32([1, 0.1])
    assert (mapping(a, 3.0), mapping(a, 0.5)) == (a[1] * 3, 2)
    assert {"fcmp_olt", "fmul"} <= set(mapping.report["in_integers"])
    assert "fmul" in dict(summary_lines(mapping.report))["floats"]


@needs_compiler
def test_a_machine_keeps_the_float_units_that_it_has(tmp_path):
    mapping = map_source(tmp_path, "float f(int *a, float x) { return a[0] * x; }", arch=preset("zeonica"))
    assert mapping(np.int32([-(2**24) - 3]), 0.5) == -(2**23) - 2
    assert "fmul" in opcodes(mapping) and mapping.report["in_integers"] == ["cast_sitofp"]


@needs_compiler
def test_what_has_no_substitute_is_refused(tmp_path):
    with pytest.raises(cgra_map.InputError, match=r"kernel.c:1: cannot compile the operation frem"):
        map_source(tmp_path, "float f(float *a) { return __builtin_fmodf(a[0], a[1]); }", arch=preset("hycube"))


@needs_compiler
def test_too_many_are_refused_before_they_are_built(tmp_path):
    source = "float f(float x) { " + "x = x * x + 1; " * 70 + "return x; }"
    with pytest.raises(cgra_map.InputError, match=r"kernel.c:1: cannot compile over 128 float operations"):
        map_source(tmp_path, source, arch=preset("vectorcgra"))


@needs_compiler
def test_a_wide_product_and_sum_are_not_fused_first(tmp_path):
    arch = {"rows": 8, "columns": 8, "data_width": 32, "float_substitutes": True}
    a = np.float64([0.1, 3, -7.25])
    map_source(tmp_path, "void f(double *a) { a[0] = a[0] * a[1] + a[2]; }", arch=arch)(a)
    assert a[0] == 0.1 * 3 - 7.25
