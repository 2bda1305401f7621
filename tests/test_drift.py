"""The cycles of an array whose tiles do not keep step, on programs that can be timed by hand."""

import numpy as np
import pytest
from hand_written import program, run
from support import KERNELS, array
from test_machines import preset

import cgra_map
from cgra_map.verifier.run import firing, rounds


def cycles(ii, text, memory=None, **drift):
    result = run(program(ii, text), {"execution": "elastic", "drift": drift, "memory": memory or {}})
    return result.cycles, result.totals[0].stalls


ACROSS = "once (0,0) @0 #7 -> EAST; add (1,0) @1 WEST #1 -> $0; return (1,0) @5 $0"


def test_an_empty_slot_takes_a_cycle_or_none():
    assert cycles(6, ACROSS) == (6, 0)
    assert cycles(6, ACROSS, skips_empty_slots=True) == (3, 0)


def test_tiles_start_as_their_packets_come_round_the_ring():
    # The second packet leaves a cycle after the first, and has one more tile to pass.
    assert cycles(6, ACROSS, launch_by_ring=True) == (2 + 6, 0)


# The schedule has the second load in cycle 5, but its tile waits for nothing.
TWO_LOADS = """once (0,0) @0 arg0 -> $0; load (0,0) @1 $0 -> $8
    once (1,0) @4 arg0 -> $0; load (1,0) @5 $0 -> $8; return (1,0) @6 $8"""


def test_a_tile_that_runs_ahead_meets_another_in_a_bank():
    assert run(program(4, TWO_LOADS), {"memory": {"banks": 2}}).totals[0].stalls == 0
    assert cycles(4, TWO_LOADS) == (3, 0)
    assert cycles(4, TWO_LOADS, {"banks": 2}) == (4, 1)


def test_a_move_need_not_wait_for_the_load_beside_it():
    text = """once (0,0) @0 arg0 -> $0; load (0,0) @1 $0 -> $8
        once (1,0) @0 arg0 -> $0 $16; load (1,0) @1 $0 -> $8; move (1,0) @1 $16 -> EAST
        add (2,0) @2 WEST #1 -> $0; return (2,0) @3 $0"""
    assert cycles(4, text, {"banks": 2}) == (5, 1)
    assert cycles(4, text, {"banks": 2}, moves_run_apart=True) == (4, 0)


def test_a_full_link_need_not_hold_back_a_token_for_another():
    # (1,0) runs a round ahead. Its token for the north is due in cycle 4, when the link to the east is full until 12.
    text = """once (1,0) @8 #7 -> $0; move (1,0) @9 $0 -> EAST; move (1,0) @10 $0 -> EAST
        move (1,0) @11 $0 -> EAST; move (1,0) @11 $0 -> NORTH
        once (2,0) @0 #1 -> $8; move (2,0) @10 WEST -> $0; move (2,0) @11 WEST -> $1; move (2,0) @12 WEST -> $2
        add (1,1) @12 SOUTH #1 -> $0; return (1,1) @13 $0"""
    assert cycles(8, text) == (14, 0)
    assert cycles(8, text, moves_run_apart=True) == (6, 0)


def test_drift_needs_an_elastic_array():
    with pytest.raises(cgra_map.InputError, match="`drift` needs `execution: elastic`"):
        array(drift={})


def test_machine_code_and_a_short_log_give_the_same_cycles(tmp_path, monkeypatch):
    cgra_map.map_kernel(KERNELS / "dot.ll", preset("vectorcgra"), unroll=4, mapper="anneal").save(tmp_path / "dot")

    def timed():
        mapping = cgra_map.load(tmp_path / "dot")
        mapping(np.arange(512, dtype=np.int32), np.ones(512, np.int32))
        return mapping.last_cycles

    in_python = timed()
    monkeypatch.setattr(rounds, "ROUNDS_BEFORE_COMPILING", 3)
    monkeypatch.setattr(rounds, "LINES_BEFORE_COMPILING", 0)
    assert timed() == in_python
    monkeypatch.setattr(firing, "_LOGGED_ACCESSES", 8 * 40)
    assert timed() == pytest.approx(in_python, rel=0.05)
