"""HyCUBE's three files, run on a model of the machine that knows only those files."""

import json

import numpy as np
import pytest
from hycube_model import run_files
from support import KERNELS, command, gemv_data, map_source, needs_compiler
from test_machines import preset

import cgra_map
from cgra_map.mapper.fit import start

FILES = {"hycube.bin", "hycube_addresses.txt", "hycube_data.txt"}


def mapped(tmp_path, source, *arguments, **options):
    inputs = {f"arg{at}": each for at, each in enumerate(arguments)}
    return map_source(tmp_path, source, arch=preset("hycube"), inputs=inputs, **options)


@needs_compiler
def test_twenty_sums_take_under_half_of_morphers_85_cycles(tmp_path):
    a, b = np.arange(20, dtype=np.int32), np.full(20, -7, np.int32)
    source = "void f(int *a, int *b, int *c) { for (int i = 0; i < 20; i++) c[i] = a[i] + b[i]; }"
    mapping = mapped(tmp_path, source, a, b, np.zeros(20, np.int32), unroll=2)
    memory, cycles = run_files(mapping.files)
    assert memory["arg2"] == (a + b).tobytes()
    assert cycles == mapping.cycles <= 42


@needs_compiler
def test_a_kernel_without_a_result_names_the_cell_that_chooses_a_successor(tmp_path):
    files = mapped(tmp_path, "void f(int *a) { a[0] = 1; }", np.zeros(1, np.int32)).files
    assert "return,2040" in files["hycube_addresses.txt"].split()  # the word before that of the end flag, at 2047
    assert "return" not in files["hycube_data.txt"]


@needs_compiler
def test_signs_bytes_and_constants_beyond_27_bits(tmp_path):
    source = """int f(signed char *a, short *b, int k) {
      int most = -2000000000;
      for (int i = 0; i < 9; i++) { b[i] = a[i] / (b[i] | 1); if (a[i] * k > most) most = a[i] * k; }
      return most; }"""
    a, b = np.int8([-128, -9, 7, -1, -77, -5, -3, 0, -2]), np.int16([3, -2, 2, 5, -10, 1, 0, 9, 300])
    memory, _ = run_files(mapped(tmp_path, source, a, b, -16_000_000).files)
    assert memory["arg1"] == np.int16(np.trunc(a / (b | 1))).tobytes()
    assert memory["return"] == np.int32(128 * 16_000_000).tobytes()


@needs_compiler
def test_a_load_is_not_overtaken_within_a_cycle(tmp_path):
    source = "void f(int *a, int *b) { for (int i = 0; i < 12; i++) { b[i] = a[i]; a[i] = i; } }"
    a = np.arange(50, 62, dtype=np.int32)
    mapping = mapped(tmp_path, source, a, np.zeros(12, np.int32), unroll=4)
    assert run_files(mapping.files)[0]["arg1"] == a.tobytes()


def test_files_for_new_data_come_from_the_saved_mapping(tmp_path):
    cgra_map.map_kernel(KERNELS / "gemv.ll", "hycube.yaml", unroll=1, output=tmp_path / "gemv")
    for seed in (1, 2):
        a, x, y = gemv_data(seed)
        np.savez(tmp_path / "in.npz", arg0=a, arg1=x, arg2=y)
        words = "gemv", "--inputs", "in.npz", "--outputs", "out.npz", "--machine-files", "real"
        assert command("cgra-sim", *words, cwd=tmp_path).returncode == 0
        memory, _ = run_files({name: (tmp_path / "real" / name).read_text() for name in FILES})
        assert memory["arg2"] == (a.reshape(20, 24) @ x).astype(np.int32).tobytes()


@pytest.mark.parametrize("machine", ["zeonica", "vectorcgra"])
def test_the_other_machines_get_the_files_that_mapping_writes(tmp_path, machine):
    inputs = {f"arg{at}": each for at, each in enumerate(gemv_data())}
    mapping = cgra_map.map_kernel(KERNELS / "gemv.ll", machine, unroll=1, inputs=inputs, output=tmp_path / "gemv")
    cgra_map.load(tmp_path / "gemv").save_machine_files(tmp_path / "real", inputs)
    for name in ("bound.yaml", "memory.json"):
        assert (tmp_path / "real" / name).read_text() == mapping.files[name]
    assert json.loads((tmp_path / "real/addresses.json").read_text()) == mapping.report["addresses"]


def test_an_array_that_is_no_machine_has_no_files(tmp_path):
    inputs = {f"arg{at}": each for at, each in enumerate(gemv_data())}
    with pytest.raises(cgra_map.InputError, match="4x4 is not a real machine"):
        cgra_map.map_kernel(KERNELS / "gemv.ll", unroll=1).save_machine_files(tmp_path, inputs)


@pytest.mark.parametrize(
    ("name", "stand_in", "message"),
    [
        ("_true_before_the_start", lambda graph: set(), "could be true before the first iteration"),
        ("store_the_result", lambda graph: None, "needs a store_result before it"),
    ],
)
@needs_compiler
def test_the_verifier_knows_how_the_machine_starts_and_ends(tmp_path, monkeypatch, name, stand_in, message):
    source = """int f(int *a, int k) { int x = a[0], s = 0;
      for (int i = 0; i < 9; i++) { s += a[i] * x; x = k * k; } return s; }"""
    monkeypatch.setattr(start, name, stand_in)
    with pytest.raises(cgra_map.CgraError, match=message):
        mapped(tmp_path, source, np.arange(9, dtype=np.int32), 3)


@pytest.mark.parametrize("change", [{"registers": 2}, {"topology": "torus"}, {"control_words": 31}, {"data_width": 64}])
def test_a_variant_that_the_words_cannot_express_is_refused(tmp_path, change):
    with pytest.raises(cgra_map.InputError, match=f"cannot run an array with this `{next(iter(change))}`"):
        map_source(tmp_path, "", ".ll", arch=preset("hycube", **change))


def test_morphers_opcodes_map_as_a_bare_graph(tmp_path):
    opcodes = ["LOAD", "SEXT", "CLT", "CGT", "DIV", "SELECT", "CMERGE", "STORE"]
    nodes = "".join(f'n{at} [opcode="{opcode}"]; ' for at, opcode in enumerate(opcodes))
    edges = " -> ".join(f"n{at}" for at in range(len(opcodes)))
    assert map_source(tmp_path, f"digraph {{ {nodes} {edges} }}", ".dot", arch=preset("hycube")).ii == 1
