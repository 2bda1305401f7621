import csv
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import KERNELS, array, command, needs_compiler

from cgra_map.dfg.errors import CgraError, InputError
from cgra_map.dfg.read.mlir.convert import find_tools
from cgra_map.sweep import cluster
from cgra_map.sweep.baseline import read_baseline
from cgra_map.sweep.points import DEFAULT_WEIGHTS, Kernel, Mapper, Point, array_cost, read_arrays
from cgra_map.sweep.table import csv_text
from cgra_map.sweep.worker import run_point
from cgra_map.viz.pareto import pareto_front

DOT = KERNELS / "dot.ll"
OPTIONS = ("--arch", "4x4.yaml", "--unroll", "1", "-o", "out")


def rows_of(folder):
    return list(csv.DictReader((folder / "out/results.csv").read_text().splitlines()))


def test_sweep_resume_and_baseline(tmp_path):
    arguments = (DOT, *OPTIONS, "--vary", "rows+columns=2,4", "--vary", "control_words=2,20")
    done = command("cgra-sweep", *arguments, cwd=tmp_path)
    assert [(row["ii"], row["verdict"]) for row in rows_of(tmp_path)] == [
        ("", "failed"),
        ("4", "verified"),
        *[("2", "verified")] * 2,
    ]
    assert (
        done.returncode == 1 and "too big" in rows_of(tmp_path)[0]["note"] and rows_of(tmp_path)[1]["loads"] == "1024"
    )
    assert "Pareto front" in (tmp_path / "out/pareto.svg").read_text()

    shutil.copy(tmp_path / "out/results.csv", tmp_path / "base.csv")
    next((tmp_path / "out/points").iterdir()).unlink()
    again = command("cgra-sweep", *arguments, "--baseline", "base.csv", cwd=tmp_path)
    assert again.returncode == 0 and "3 of 4 points are already done" in again.stderr

    (tmp_path / "base.csv").write_text(
        "kernel,arch,cycles\ndot,4x4 rows+columns=2 control_words=2,5000\ndot,4x4 rows+columns=4 control_words=2,999\n"
    )
    worse = command("cgra-sweep", *arguments, "--baseline", "base.csv", cwd=tmp_path)
    assert worse.returncode == 1 and "no longer verifies" in worse.stderr and "above the baseline's 999" in worse.stderr


def test_a_baseline_in_the_output_folder_outlives_a_regression(tmp_path):
    results, arguments = tmp_path / "out/results.csv", (*OPTIONS, "--baseline", "out/results.csv")
    (tmp_path / "g.dot").write_text("digraph { a [opcode=add]; a -> a; }")
    assert command("cgra-sweep", "g.dot", *OPTIONS, cwd=tmp_path).returncode == 0
    (tmp_path / "out/.cgra-sweep").unlink()  # as version 0.1.0 left it
    first, saved = results.read_text(), next((tmp_path / "out/points").iterdir())

    (tmp_path / "g.dot").write_text("digraph { a [opcode=add]; b [opcode=add]; a -> b -> a; }")
    for _ in range(2):
        done = command("cgra-sweep", "g.dot", *arguments, cwd=tmp_path)
        assert done.returncode == 1 and "ii 2, above the baseline's 1" in done.stderr and results.read_text() == first
    assert "g,4x4,2," in (tmp_path / "out/results-new.csv").read_text()

    (tmp_path / "g.dot").write_text("digraph { a [opcode=add]; a -> a; }")
    saved.write_text(saved.read_text().replace('"operations": 1', '"operations": 77'))
    assert command("cgra-sweep", "g.dot", *arguments, cwd=tmp_path).returncode == 0
    assert rows_of(tmp_path)[0]["operations"] == "77" and not (tmp_path / "out/results-new.csv").exists()

    results.write_text(edited := first.replace(",", ";"))
    assert command("cgra-sweep", "g.dot", *arguments, cwd=tmp_path).returncode == 0 and results.read_text() == edited


@pytest.mark.parametrize("name", ["results.csv", "pareto.svg", "points"])
def test_a_users_file_stops_the_sweep_before_it_starts(tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("mine")
    done = command("cgra-sweep", DOT, *OPTIONS, "--arch", "2x2", cwd=tmp_path)
    assert done.returncode == 2 and name in done.stderr
    assert [(path.name, path.read_text()) for path in (tmp_path / "out").iterdir()] == [(name, "mine")]


@pytest.mark.skipif(not find_tools(), reason="needs mlir-opt")
def test_the_function_of_an_mlir_file(tmp_path):
    (tmp_path / "k.mlir").write_text(
        "".join(
            f"func.func @{name}(%a: i32) -> i32 {{\n%b = arith.{opcode} %a, %a : i32\nreturn %b : i32\n}}\n"
            for name, opcode in (("twice", "addi"), ("s", "muli"))
        )
    )
    assert command("cgra-sweep", "k.mlir", *OPTIONS, "--function", "s", cwd=tmp_path).returncode == 0
    assert '"kernel": "s"' in next((tmp_path / "out/points").iterdir()).read_text()


@pytest.mark.parametrize(
    "content",
    [
        b'\xef\xbb\xbf\r\nKernel, Arch ,CYCLES\r\n,,\r\n"dot",4x4, 1033\r\n',
        b"kernel;arch;utilisation;cycles\ndot;4x4;0,25;1033",
        b'sep=;\r\n"kernel";"arch";"cycles"\r\ndot;4x4;1.033,00',
        b'Results, June\r\rkernel,arch,cycles\rdot,4x4,"1,033"',
        b"kernel\tarch\tcycles\ndot\t4x4\t1033.0",
    ],
)
def test_baselines_as_spreadsheets_save_them(tmp_path, content):
    (tmp_path / "b.csv").write_bytes(content)
    assert read_baseline(tmp_path / "b.csv") == {("dot", "4x4", "auto"): ("cycles", 1033)}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("dot,4x4,7.000", "b.csv:2: cycles is '7.000'"),
        ("dot,4x4,1.03E+03", "whole number"),
        ("a,b,1\na,b,2", "another"),
    ],
)
def test_unclear_baselines(tmp_path, rows, message):
    (tmp_path / "b.csv").write_text(f"kernel,arch,cycles\n{rows}")
    with pytest.raises(InputError, match=message):
        read_baseline(tmp_path / "b.csv")


def test_only_a_search_that_was_cut_short_is_tried_again():
    description = array().description.model_dump_json()
    assert not run_point("dot.ll", DOT.read_bytes(), None, None, description, {"time_limit": 1e-9})["is_final"]
    assert run_point("before the.dot", b"digraph {", None, None, description, {})["is_final"]


def test_names_are_not_formulas():
    assert csv_text([{"kernel": "=1+1"}]).splitlines()[1].startswith("'=1+1,")


def test_varied_fields_are_checked():
    arrays = read_arrays(["4x4"], ["memory.tiles=left,[left,right]", "latency.mul=3"], 1)
    assert [(sum("load" in t.opcodes for t in a.tiles.values()), a.latency("mul")) for a in arrays.values()] == [
        (4, 3),
        (8, 3),
    ]
    with pytest.raises(InputError, match="did you mean 'rows'"):
        read_arrays(["4x4"], ["row=2"], 1)


def test_cost_and_front():
    # 4 tiles of 2 units and 32 registers, and 8 links
    assert array_cost(array(rows=2, columns=2, operations=["add", "mul"]), DEFAULT_WEIGHTS) == 8 + 4 + 12.8
    assert [name for *_, name in pareto_front([(1, 9, "a"), (2, 9, "b"), (3, 4, "c"), (3, 5, "d")])] == ["a", "c"]


def test_a_cluster_survives_losing_a_worker(tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        victim = next(iter(client.run(os.getpid).values()))
        words = [Path(sys.executable).with_name("cgra-sweep"), DOT, *OPTIONS, "--vary", "rows=2,3,4,5,6"]
        words += ["--scheduler", cluster.scheduler_address]
        with subprocess.Popen(
            words, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as sweep:
            assert any(line.startswith("1 of 5:") for line in sweep.stderr)
            os.kill(victim, signal.SIGKILL)
            sweep.communicate()
    assert sweep.returncode == 0 and [row["verdict"] for row in rows_of(tmp_path)] == ["verified"] * 5


def test_the_scheduler_needs_no_cgra_map_and_a_lost_last_worker_is_reported(tmp_path, monkeypatch):
    pytest.importorskip("distributed", reason="needs the cluster extra")
    monkeypatch.setattr(cluster, "REPLACEMENT_SECONDS", 1)
    start = "from distributed.cli.dask_{} import main; main()"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    without_us = "import sys; sys.modules['cgra_map'] = None; " + start.format("scheduler")
    scheduler = subprocess.Popen(
        [sys.executable, "-c", without_us, *loopback, "--port", "0"], stderr=subprocess.PIPE, text=True, cwd=tmp_path
    )
    address = next(line.split()[-1] for line in scheduler.stderr if "Scheduler at:" in line)
    workers, said = [], []

    def progress(message):
        said.append(message)
        if not workers:
            words = [sys.executable, "-c", start.format("worker"), address, *loopback, "--no-nanny", "--nthreads", "1"]
            workers.append(subprocess.Popen(words, cwd=tmp_path))

    kernel = Kernel("g", "g.dot", b"digraph { a [opcode=add]; }", None)
    try:
        results = cluster.on_cluster(
            [Point(kernel, "4x4", Mapper("auto", "auto"), array().description.model_dump_json(), {})] * 4,
            address,
            progress,
        )
        assert next(results)[1]["ii"] == 1
        workers[0].kill()
        with pytest.raises(CgraError, match="has no workers left"):
            list(results)
    finally:
        for process in (*workers, scheduler):
            process.kill()
            process.communicate()
    assert len(said) == 2 and "no workers yet" in said[0] and "lost its last worker" in said[1]


@needs_compiler
def test_fixed_sizes_and_regrouped_floats(tmp_path):
    (tmp_path / "k.c").write_text("float f(int n, float *a) { float s = 0; while (n--) s += a[n]; return s; }")
    cycles = []
    for flags in ((), ("--fix", "n=128"), ("--fix", "n=128", "--fast-math")):
        assert command("cgra-sweep", "k.c", "--arch", "4x4", "-o", "out", *flags, cwd=tmp_path).returncode == 0
        cycles.append(int(rows_of(tmp_path)[0]["cycles"]))
    assert cycles[0] > cycles[1] > cycles[2]
