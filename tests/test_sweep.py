import csv
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import KERNELS, array, command

from cgra_map.dfg.errors import InputError
from cgra_map.sweep.points import DEFAULT_WEIGHTS, array_cost, read_arrays
from cgra_map.sweep.table import csv_text, read_baseline
from cgra_map.viz.pareto import pareto_front

DOT = KERNELS / "dot.ll"
OPTIONS = ("--arch", "4x4.yaml", "--unroll", "1", "-o", "out")


def rows_of(folder):
    return list(csv.DictReader((folder / "out/results.csv").read_text().splitlines()))


def test_sweep_resume_and_baseline(tmp_path):
    arguments = (DOT, *OPTIONS, "--vary", "rows+columns=2,4", "--vary", "control_words=3,20")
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
        "kernel,arch,cycles\ndot,4x4 rows+columns=2 control_words=3,5000\ndot,4x4 rows+columns=4 control_words=3,999\n"
    )
    worse = command("cgra-sweep", *arguments, "--baseline", "base.csv", cwd=tmp_path)
    assert worse.returncode == 1 and "no longer verifies" in worse.stderr and "above the baseline's 999" in worse.stderr


def test_baselines_as_spreadsheets_save_them(tmp_path):
    (tmp_path / "b.csv").write_bytes(b'\xef\xbb\xbf\r\nKernel, Arch ,CYCLES\r\n,,\r\n"dot",4x4, 77\r\n')
    assert read_baseline(tmp_path / "b.csv") == {("dot", "4x4"): ("cycles", 77)}
    (tmp_path / "b.csv").write_text("kernel;arch;cycles\ndot;4x4;77")
    with pytest.raises(InputError, match="separated by commas"):
        read_baseline(tmp_path / "b.csv")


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
