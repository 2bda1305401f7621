"""The verifier catches corrupted programs, and the simulator follows the array's timing."""

from dataclasses import replace

import numpy as np
import pytest
from support import KERNELS, array, bare, gemv_data

from cgra_map.arch.program.tiles import Instruction, Port, Register, TileProgram
from cgra_map.dfg.graph import Immediate
from cgra_map.dfg.interface import Interface, Symbol
from cgra_map.dfg.read.llvm.source import read_source
from cgra_map.pipeline import Options, run_pipeline
from cgra_map.verifier.mapped import Mapped, VerificationError
from cgra_map.verifier.rules import capacity, dataflow, hardware, restrictions, timing
from cgra_map.verifier.rules import check as rules
from cgra_map.verifier.run.elastic import Elastic
from cgra_map.verifier.run.firing import RunError
from cgra_map.verifier.run.memory import Memory
from cgra_map.verifier.run.simulate import simulate
from cgra_map.verifier.verify import Request, verify

EAST, WEST = Port("EAST"), Port("WEST")
R0, R1, R8, R16 = (Register(number) for number in (0, 1, 8, 16))


@pytest.fixture(scope="module")
def outcome():
    inputs = {f"arg{position}": values for position, values in enumerate(gemv_data())}
    return run_pipeline(KERNELS / "gemv.ll", array(), Options(inputs=inputs, unroll=1))


def changed(program, old, new):
    return TileProgram(program.ii, tuple(filter(None, (new if each is old else each for each in program.instructions))))


def corruptions(program, kind):
    for each in program.instructions:
        registers = [place for place in each.destinations if isinstance(place, Register)]
        if kind == "moved operation" and not each.is_move:
            yield changed(program, each, replace(each, tile=((each.tile[0] + 1) % 4, each.tile[1])))
        if kind == "dropped move" and each.is_move:
            yield changed(program, each, None)
        if kind == "swapped operand" and len(set(each.sources)) > 1:
            yield changed(program, each, replace(each, sources=each.sources[1:] + each.sources[:1]))
        if kind == "wrong start delay":
            yield changed(program, each, replace(each, time=each.time + program.ii))
        if kind == "clobbered register" and registers:
            intruder = Instruction(999, "data_mov", each.tile, each.time, (Register(31),), (registers[0],))
            yield TileProgram(program.ii, (*program.instructions, intruder))


@pytest.mark.parametrize(
    "kind", ["moved operation", "dropped move", "swapped operand", "wrong start delay", "clobbered register"]
)
def test_every_corruption_breaks_a_rule(outcome, kind):
    mapped = outcome.configurations[0]
    corrupted = list(corruptions(mapped.program, kind))
    assert corrupted and not rules.violations(mapped.program, array(), mapped.graph)
    assert all(rules.violations(program, array(), mapped.graph) for program in corrupted)


def verify_changed(outcome, program, graph):
    mapped = Mapped(outcome.launch.interface, [graph], [program], array(), set(), 8, 0)
    inputs = {f"arg{position}": values for position, values in enumerate(gemv_data())}
    return verify(read_source(KERNELS / "gemv.ll"), mapped, Request(inputs, {}, 0, 10_000))


def test_a_mismatch_names_the_first_wrong_value(outcome, monkeypatch):
    mapped = outcome.configurations[0]
    product = next(each for each in mapped.program.instructions if each.opcode == "mul" and each.type == "i32")
    broken = changed(mapped.program, product, replace(product, opcode="add"))
    graph = replace(
        mapped.graph, nodes=mapped.graph.nodes | {product.id: replace(mapped.graph.nodes[product.id], opcode="add")}
    )
    with pytest.raises(VerificationError, match=r"y\[0\] is .*store_indexed.*the lowering is wrong"):
        verify_changed(outcome, broken, graph)

    monkeypatch.setattr(rules, "violations", lambda *_: [])
    with pytest.raises(VerificationError) as caught:
        verify_changed(outcome, broken, mapped.graph)
    a, x, _ = gemv_data()
    assert f"node {product.id} (add) on tile ({product.tile[0]},{product.tile[1]})" in str(caught.value)
    assert f"gives {a[0] + x[0]} at cycle {product.time}, where the graph gives {a[0] * x[0]}" in str(caught.value)


def test_a_check_that_exercises_nothing_is_not_a_verification(tmp_path):
    (tmp_path / "k.ll").write_text(
        "define void @k(ptr %a, i32 %key) {\n %hash = mul i32 %key, %key\n %hit = icmp eq i32 %hash, 152399025\n"
        " br i1 %hit, label %yes, label %no\n"
        "yes:\n store i32 1, ptr %a\n ret void\nno:\n ret void\n}"
    )
    with pytest.raises(VerificationError, match="no generated data made the kernel do its work"):
        run_pipeline(tmp_path / "k.ll", array(), Options())
    inputs = {"arg0": np.zeros(1, np.int32), "arg1": np.array(12345)}
    assert run_pipeline(tmp_path / "k.ll", array(), Options(inputs=inputs)).evidence.coverage.accesses_run == 1


def op(number, opcode, x, time, sources, destinations=(), type_="i32"):
    return Instruction(number, opcode, (x, 0), time, tuple(sources), tuple(destinations), type_, type_)


def memory_for(target):
    interface = Interface("f", (Symbol("arg0", "pointer", "i32", "a"),), "i32")
    return Memory(interface, {"arg0": np.array([5, 6], np.int32)}, array=target)


def run(ii, *instructions, **fields):
    target = array(**fields)
    return simulate([TileProgram(ii, instructions)], target, memory_for(target), 200)


A0, A1 = Immediate(0, "arg0"), Immediate(4, "arg0")
NINE = op(0, "grant_once", 0, 0, [Immediate(9)], [R0])


def test_a_load_sees_a_store_only_from_the_next_cycle():
    def load_at(time):
        address = op(1, "grant_once", 1, time - 1, [A0], [R0], "i64")
        ending = op(4, "return_value", 1, time + 1, [R8])
        return run(4, NINE, address, op(2, "store", 0, 1, [R0, A0]), op(3, "load", 1, time, [R0], [R8]), ending)

    assert (load_at(1).returned, load_at(2).returned, load_at(2).cycles) == (5, 9, 4)


@pytest.mark.parametrize(
    ("instructions", "message"),
    [
        (
            [op(1, "phi", 0, 1, [R0, R0], [R8]), op(2, "return_value", 0, 2, [R8])],
            r"node 1 \(phi\).* at cycle 1 has two true",
        ),
        (
            [op(1, "store", 0, 1, [R0, Immediate(8, "arg0")]), op(2, "return_value", 0, 2, [R0])],
            r"writes a\[2\], but a has 2 elements",
        ),
        ([op(1, "udiv", 0, 1, [R0, Immediate(0)], [R8]), op(2, "return_value", 0, 2, [R8])], "divides by zero"),
        ([op(1, "return_value", 0, 1, [R8])], "did not return within 200 cycles"),
        ([op(1, "return_value", 0, 1, [R0]), op(2, "store", 0, 2, [R0, A0])], "is true after the return"),
        (
            [op(1, "store", 1, 0, [A1, A0]), op(2, "store", 2, 0, [A1, A0]), op(3, "return_value", 0, 1, [R0])],
            "same byte",
        ),
    ],
)
def test_faults_are_reported(instructions, message):
    with pytest.raises(RunError, match=message):
        run(4, NINE, *instructions)


def test_bank_conflicts_cost_cycles():
    seeds = [op(x, "grant_once", x, 0, [address], [R0], "i64") for x, address in enumerate((A0, A1))]
    program = [
        *seeds,
        op(2, "load", 0, 1, [R0], [R8]),
        op(3, "load", 1, 1, [R0], [R8]),
        op(4, "return_value", 0, 2, [R8]),
    ]
    memories = [{}, {"banks": 2}, {"banks": 1}, {"banks": 2, "interleave": 16}]
    assert [run(3, *program, memory=memory).cycles for memory in memories] == [3, 3, 4, 4]


def test_stalls_expose_an_order_that_only_timing_keeps():
    # Tile 1 returns a cycle after tile 0 stores, but no token passes between them.
    program = TileProgram(
        3,
        (
            NINE,
            op(1, "store", 0, 1, [R0, A0]),
            op(2, "grant_once", 1, 1, [Immediate(1)], [R0]),
            op(3, "return_value", 1, 2, [R0]),
        ),
    )
    assert run(3, *program.instructions).returned == 1
    with pytest.raises(RunError, match="a store lands after the return"):
        for seed in range(20):
            memory = memory_for(array())
            Elastic(program, array(), memory).run(memory, 1, seed)
    graph = bare(["grant_once", "store", "grant_once", "return_value"], orders=[(1, 3)])
    assert not list(dataflow.orders_are_kept(program, array(), graph))
    assert list(dataflow.orders_are_kept(program, array(execution="elastic"), graph))


ONE = Immediate(1)


@pytest.mark.parametrize(
    ("rule", "program"),
    [
        (capacity.one_operation_per_slot, [op(0, "add", 0, 0, []), op(1, "add", 0, 2, [])]),
        (capacity.one_writer_per_place, [op(0, "add", 0, 0, [], [EAST]), op(1, "data_mov", 0, 0, [R0], [EAST])]),
        (capacity.within_write_ports, [op(0, "add", 0, 0, [], [R0, R1])]),
        (capacity.within_read_ports, [op(0, "add", 0, 0, [R0, R1])]),
        (capacity.within_immediate_limit, [op(0, "add", 0, 0, [ONE, ONE])]),
        (capacity.within_immediate_limit, [op(0, "phi", 0, 0, [R0, ONE])]),
        (hardware.uses_existing_hardware, [op(0, "add", 0, 0, [WEST])]),
        (hardware.uses_existing_hardware, [op(0, "add", 0, 0, [Register(32)])]),
        (hardware.uses_existing_hardware, [replace(op(0, "load", 1, 0, []), tile=(1, 1))]),
        (timing.every_read_has_a_writer, [op(0, "add", 0, 0, [], [EAST]), op(1, "not", 1, 2, [WEST])]),
    ],
)
def test_rules_of_every_array(rule, program):
    assert len(list(rule(TileProgram(2, tuple(program)), array()))) == 1


def restricted(**fields):
    return {"restrictions": fields}


@pytest.mark.parametrize(
    ("rule", "fields", "program"),
    [
        (hardware.fits_control_memory, {"control_words": 1}, []),
        (capacity.one_operation_per_slot, {"latency": {"mul": 2}, "unpipelined": ["mul"]}, [op(0, "mul", 0, 1, []), op(1, "add", 0, 0, [])]),
        (capacity.within_immediate_limit, {"immediates": {"position": "right"}}, [op(0, "sub", 0, 0, [ONE, R0])]),
        (restrictions.types_fit_the_data_path, {"data_width": 32}, [op(0, "add", 0, 0, [], [], "i64")]),
        (restrictions.types_fit_the_data_path, {"narrow_types": False}, [op(0, "add", 0, 0, [], [], "i8")]),
        (restrictions.types_fit_the_data_path, {"memory": {"addressing": "word"}}, [op(0, "load", 0, 0, [])]),
        (restrictions.immediates_lie_within_one_ii, {"immediates": {"within_one_ii": True}}, [op(0, "add", 0, 0, [ONE]), op(1, "add", 0, 3, [ONE])]),
        (restrictions.start_delays_fit, restricted(start_delay_spread=7), [op(0, "add", 0, 0, []), op(1, "add", 0, 17, [])]),
        (restrictions.no_register_moves, restricted(register_moves=False), [op(0, "ctrl_mov", 0, 0, [R0], [R8])]),
        (restrictions.no_read_during_write, restricted(read_during_write=False), [op(0, "add", 0, 0, [R0], [R0])]),
        (restrictions.operands_come_from_registers, restricted(register_operands={"phi_start": 1}), [op(0, "phi_start", 0, 0, [R0, EAST])]),
        (restrictions.loads_write_only_registers, restricted(loads_into_registers=True), [op(0, "load", 0, 0, [R0], [EAST])]),
        (restrictions.one_tile_stores, restricted(one_storing_tile=True), [op(0, "store", 0, 0, []), op(1, "store", 1, 0, [])]),
        (restrictions.results_are_used, restricted(unused_results=False), [op(0, "add", 0, 0, [])]),
        (restrictions.lanes_are_free, restricted(shared_lanes=True), [op(0, "add", 1, 0, [R16, R0]), op(1, "data_mov", 1, 0, [WEST], [R8])]),
        (restrictions.lanes_are_free, restricted(shared_lanes=True), [op(0, "not", 1, 0, [WEST]), op(1, "data_mov", 1, 0, [R0], [EAST])]),
        (restrictions.tokens_are_taken_once, {"execution": "elastic"}, [op(0, "add", 0, 0, [], [EAST])]),
        (restrictions.tokens_are_taken_once, {"execution": "elastic"}, [op(0, "add", 0, 0, [], [EAST]), op(1, "not", 1, 3, [WEST])]),
    ],
)  # fmt: skip
def test_each_field_switches_on_its_rule(rule, fields, program):
    assert not list(rule(TileProgram(2, tuple(program)), array()))
    assert len(list(rule(TileProgram(2, tuple(program)), array(**fields)))) == 1
