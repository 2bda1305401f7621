"""Energy and area, against sums worked by hand."""

import csv

import numpy as np
import pytest
from support import KERNELS, arch_file, array, command, map_source, needs_compiler

import cgra_map
from cgra_map.arch.costs import areas_of, energies_of, operation_energy
from cgra_map.arch.read import read_array
from cgra_map.output.summary import summary_lines

NO_ENERGY = dict.fromkeys(("hop", "register_read", "register_write", "load", "store", "tile_cycle"), 0)


def test_energy_is_counts_times_figures(tmp_path):
    figures = {"hop": 2, "register_read": 3, "register_write": 5, "load": 7, "store": 11, "tile_cycle": 0.5}
    arch = arch_file(tmp_path, energy=figures | {"operations": {"all": 1}})
    report = cgra_map.map_kernel(KERNELS / "relu.ll", arch, unroll=1).report
    counts = report["activity"]
    assert report["energy_by_part"] == {
        "operations": counts["operations_fired"],
        "links": 2 * counts["hops"],
        "registers": 3 * counts["register_reads"] + 5 * counts["register_writes"],
        "memory": 7 * counts["loads"] + 11 * counts["stores"],
        "control": 8 * report["cycles"],
    }
    assert report["energy_pj"] == sum(report["energy_by_part"].values())
    assert dict(summary_lines(report))["energy"].startswith("an estimated ")


@needs_compiler
def test_false_work_costs_its_unit_but_not_the_memory(tmp_path):
    source = "void f(const int *a, int *b) { for (int i = 0; i < 10; i++) if (a[i]) b[i] = a[i] * b[i]; }"
    energy = NO_ENERGY | {"operations": {"all": 0, "mul": 1}, "store": 100}
    inputs = {"arg0": np.int32([0] * 7 + [2] * 3), "arg1": np.ones(10, np.int32)}
    assert map_source(tmp_path, source, arch={"energy": energy}, inputs=inputs).report["energy_pj"] == 10 + 300
    gated = {"energy": energy | {"false_share": 0.5}}
    assert map_source(tmp_path, source, arch=gated, inputs=inputs).report["energy_pj"] == 3 + 3.5 + 300


def test_the_narrowest_name_counts_and_defaults_grow_with_the_width():
    given = array(energy={"operations": {"SUB": 3, "all": 1, "add": 2}})
    assert [operation_energy(given, opcode, "i64") for opcode in ("sub", "abs", "mul")] == [3, 2, 1]
    assert [operation_energy(array(), "mul", type_) for type_ in ("i32", "i64")] == [8.63, 4 * 8.63]
    mac = array(custom_operations=[{"behaviour": "mac(a, b, c) = a * b + c", "type": "i32"}])
    assert operation_energy(mac, "mac", "i32") == pytest.approx(8.63 + 0.0857)


def test_area_is_parts_times_figures():
    area = {"units": {"all": 1, "mul": 10}, "link": 2, "register": 3, "control_word": 5}
    area |= {"memory_kib": 7, "memory_bank": 11, "memory_port": 13}
    memory = {"tiles": "all", "banks": 4, "capacity": 2048}
    small = array(rows=1, columns=2, operations=["add", "mul", "mem"], registers=4, memory=memory, area=area)
    assert areas_of(small) == {"units": 24, "links": 4, "registers": 24, "control": 200, "memory": 14 + 44 + 8 * 13}


def test_a_simulators_large_memory_is_not_costed():
    assert (
        areas_of(read_array("hycube"))["memory"]
        == areas_of(array(memory={"capacity": 4096, "tiles": "left"}, data_width=32))["memory"]
    )


def test_a_memory_without_conflicts_costs_more():
    ideal, banked = array(), array(memory={"banks": 4})
    assert areas_of(ideal)["memory"] > 10 * areas_of(banked)["memory"]
    assert energies_of(ideal).load > 3 * energies_of(banked).load


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"energy": {"operations": {"mull": 1}}}, "'mull' is no operation"),
        ({"energy": {"hop": -1}}, "energy.hop: should be greater"),
        ({"area": {"registers": 1}}, "did you mean 'register'"),
    ],
)
def test_bad_figures(fields, message):
    with pytest.raises(cgra_map.InputError, match=message):
        array(**fields)


def test_a_sweep_has_the_estimates(tmp_path):
    options = "--vary", "memory.banks=null,1", "--unroll", "2", "--plot", "energy", "-o", tmp_path
    assert command("cgra-sweep", KERNELS / "dot.ll", "--arch", "4x4.yaml", *options).returncode == 0
    ideal, banked = csv.DictReader((tmp_path / "results.csv").read_text().splitlines())
    assert float(ideal["area_mm2"]) > float(banked["area_mm2"]) and float(ideal["energy_pj"]) > 0
    assert banked["stall_cycles"] == "0" and "estimated energy, pJ" in (tmp_path / "pareto.svg").read_text()


@needs_compiler
def test_unpipelined_operations_are_told_in_slots(tmp_path):
    path = tmp_path / "kernel.c"
    path.write_text("void f(int *a, int d) { for (int i = 0; i < 64; i++) a[i] /= d; }")
    report = cgra_map.map_kernel(path, "4x4-realistic.yaml", unroll=16, mapper="anneal").report
    slots = report["operations"] + 16 * 8
    assert report["bound_set_by"] == f"{report['operations']} operations, which take {slots} slots, on 16 tiles"
    assert report["utilisation"] == pytest.approx(slots / 16 / report["ii"], abs=1e-4)


@needs_compiler
def test_a_slow_fused_operation_stays_off_a_recurrence(tmp_path):
    path = tmp_path / "kernel.c"
    path.write_text(
        "float f(float *a, float *b) { float s = 0; for (int i = 0; i < 64; i++) s += a[i] * b[i]; return s; }"
    )
    assert cgra_map.map_kernel(path, "4x4-realistic.yaml", unroll=1).ii == 4  # a phi, and an add of three cycles
