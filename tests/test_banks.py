"""Mapping for a banked memory: the odds that accesses meet, and the stalls that the simulator then counts."""

import numpy as np
import pytest
from support import HERE, KERNELS, arch_file, array, map_source, needs_compiler

import cgra_map
from cgra_map.dfg.address import Address, Term
from cgra_map.dfg.graph import Graph, Node
from cgra_map.dfg.interface import Interface, Symbol
from cgra_map.mapper.banking import Banking
from cgra_map.verifier.run.memory import Memory

BANKS = {"memory": {"banks": 4}}


def word(constant=0, step=4, buffer=0, terms=(), **fields):
    fields = {"loop": 0, "share": 1.0, "is_certain": True} | fields
    return Address(buffer, 4, constant, (Term(0, step, False), *terms), step, **fields)


def odds(first, second, lead=0, opcodes=("load", "load"), **memory):
    """When the second is `lead` iterations behind the first."""
    nodes = [Node(opcode, (), HERE, address=each) for opcode, each in zip(opcodes, (first, second), strict=True)]
    banking = Banking(Graph("test", dict(enumerate(nodes))), array(memory={"banks": 4} | memory).description.memory)
    return sum(each for *_, each in banking.meetings([3, 3 + lead * 5], 5))


def test_the_odds_of_meeting():
    assert [odds(word(), word(constant)) for constant in (0, 4, 8, 16)] == [1, 0, 0, 1]
    assert [odds(word(), word(4), lead) for lead in (-3, -1, 0, 1, 5)] == [1, 0, 0, 1, 1]
    assert [odds(word(step=16), word(step=16), lead) for lead in (0, 1, 2)] == [1, 1, 1]
    assert (odds(word(), word(buffer=1)), odds(word(4), word(buffer=1))) == (0, 1)
    assert odds(word(), word(), opcodes=("load", "store")) == 0
    assert odds(word(), word(loop=1)) == 0
    assert odds(word(), word(share=0.25)) == 0.25


def test_what_is_unknown_meets_by_chance():
    row, index = Term(1, 4, drifts=False), Term(2, 4, drifts=True)
    assert odds(word(), word(terms=[row])) == 0.25
    assert (odds(word(), word(terms=[Term(1, 8, False)])), odds(word(4), word(terms=[Term(1, 8, False)]))) == (0.5, 0)
    assert odds(word(terms=[row]), word(8, terms=[row]), lead=1) == 0
    assert [odds(word(terms=[index]), word(8, terms=[index]), lead) for lead in (0, 1)] == [0, 0.25]


def test_rows_of_a_round_length_are_reckoned_with():
    below = Term(1, 4, drifts=False, is_rows=True)
    assert (odds(word(), word(terms=[below])), odds(word(), word(4, terms=[below]))) == (0.625, 0.125)


def test_wide_banks():
    assert odds(word(), word(4), interleave=1024) > 0.99
    assert odds(word(), word(buffer=1), interleave=1024) == 0.25


@needs_compiler
@pytest.mark.parametrize("seed", range(2))
def test_a_vector_add_takes_what_its_loads_need(tmp_path, seed):
    source = "void add(const int *a, const int *b, int *c) { for (int i = 0; i < 512; i++) c[i] = a[i] + b[i]; }"
    mapping = map_source(tmp_path, source, arch=BANKS, unroll="auto", seed=seed)
    assert 256 < mapping.cycles <= 300
    assert mapping.report["bound_set_by"].endswith("loads in 4 memory banks")
    assert [address % 16 for address in mapping.report["addresses"].values()] == [0, 4, 8]


@pytest.mark.parametrize("mapper", ["anneal", "cpsat"])
def test_each_mapper_avoids_conflicts(tmp_path, mapper):
    mapping = cgra_map.map_kernel(KERNELS / "dot.ll", arch_file(tmp_path, **BANKS), unroll=2, mapper=mapper)
    assert (mapping.ii, mapping.report["stall_cycles"], mapping.optimal) == (2, 0, True)


@needs_compiler
def test_ii_rises_where_a_column_stays_in_one_bank(tmp_path):
    source = "int sum(int a[64][8]) { int s = 0; for (int i = 0; i < 64; i++) s += a[i][0]; return s; }"
    report = map_source(tmp_path, source, arch=BANKS, unroll=8).report
    assert (report["ii"], report["stall_cycles"], report["limits"][0]["kind"]) == (8, 0, "memory banks")


@needs_compiler
def test_accesses_that_still_collide_are_named(tmp_path):
    source = "int sum(int a[64][8]) {\n int s = 0;\n for (int i = 0; i < 64; i++) s += a[i][0];\n return s; }"
    report = map_source(tmp_path, source, arch=BANKS | {"control_words": 4}, unroll=8).report
    ((collision,), stalls) = report["collisions"], report["stall_cycles"]
    assert collision == {"accesses": ["read a[i][0] (line 3)"], "stall_cycles": stalls}
    assert stalls >= 24 and not report["optimal"]


@pytest.mark.parametrize(("length", "starts"), [(10, [16, 1024, 2048]), (300, [16, 1232, 2448])])
def test_buffers_have_wide_banks_to_themselves_while_there_is_room(length, starts):
    interface = Interface("f", tuple(Symbol(name, "pointer", "i32", name) for name in "abc"), None)
    target = array(memory={"banks": 4, "interleave": 1024, "capacity": 4096})
    memory = Memory(interface, {name: np.zeros(length, np.int32) for name in "abc"}, array=target)
    assert [each.start for each in memory.buffers.values()] == starts
