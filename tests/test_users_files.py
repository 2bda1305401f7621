"""We replace only what we wrote, and write through what the user points us at."""

import io
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import KERNELS, ROOT, command, gemv_data

import cgra_map

GEMV = KERNELS / "gemv.ll"
LOOKALIKES = ("memory.json", "dfg-2024.svg", "pass-1-notes.txt", "pass-01-notes.txt", "bound.yaml", "gemv.c")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".cgra")}


def never(message):
    pytest.fail(f"the mapper had started: {message}")


@pytest.fixture(scope="module")
def larger():
    """It writes files that `gemv` does not."""
    data = {f"arg{position}": values for position, values in enumerate(gemv_data())}
    return cgra_map.map_kernel(GEMV, "zeonica", unroll=1, inputs=data, dump_passes=True, emit_c=True)


def test_files_with_names_like_ours_are_left(tmp_path, gemv):
    for name in LOOKALIKES:
        (tmp_path / name).write_text("mine")
    assert command("cgra-map", GEMV, "--arch", "4x4", "--unroll", "1", "-o", ".", cwd=tmp_path).returncode == 0
    gemv.save(tmp_path)
    (tmp_path / ".cgra-map").unlink()
    gemv.save(tmp_path)
    assert {name for name, content in contents(tmp_path).items() if content == b"mine"} == set(LOOKALIKES)
    assert cgra_map.load(tmp_path).files == gemv.files


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("report.html", {}),
        ("instructions-2.yaml", {}),
        ("pass-01-llvm.txt", {"dump_passes": True}),
        ("gemv.h", {"emit_c": True}),
        ("memory.json", {"arch": "zeonica", "inputs": {}}),
    ],
)
def test_a_file_in_the_way_is_refused_before_mapping(tmp_path, name, options):
    (tmp_path / name).write_text("mine")
    with pytest.raises(cgra_map.InputError, match=f"{name}: not written by cgra-map"):
        cgra_map.map_kernel(GEMV, output=tmp_path, progress=never, **options)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


@pytest.mark.parametrize("has_record", [True, False], ids=["recorded", "as 0.1.0 wrote it"])
def test_our_earlier_mapping_goes_whole(tmp_path, gemv, larger, has_record):
    larger.save(tmp_path)
    if not has_record:
        (tmp_path / ".cgra-map").unlink()
    assert cgra_map.load(tmp_path).files == larger.files and "memory.json" in larger.files
    gemv.save(tmp_path)
    assert contents(tmp_path).keys() == gemv.files.keys()


def test_mapping_again_into_a_folder_of_format_1(tmp_path, gemv):
    shutil.copytree(ROOT / "tests/format-1", tmp_path / "out")
    (tmp_path / "out/report.html").write_text("<!DOCTYPE html> mine")
    with pytest.raises(cgra_map.InputError, match=r"report\.html: not written"):
        gemv.save(tmp_path / "out")
    (tmp_path / "out/report.html").unlink()
    gemv.save(tmp_path / "out")
    assert cgra_map.load(tmp_path / "out").files == gemv.files


def test_an_edited_file_is_the_users(tmp_path, gemv, larger):
    larger.save(tmp_path)
    program, listing = tmp_path / "instructions.yaml", tmp_path / "instructions.asm"
    program.write_text(edited := program.read_text() + "# by hand\n")
    listing.write_bytes(listing.read_bytes().replace(b"\n", b"\r\n"))
    (tmp_path / "memory.json").write_text("mine")
    assert cgra_map.load(tmp_path).files["instructions.yaml"] == edited
    with pytest.raises(cgra_map.InputError, match=r"instructions\.yaml: changed since"):
        gemv.save(tmp_path)
    program.unlink()
    gemv.save(tmp_path)
    assert contents(tmp_path).keys() == {*gemv.files, "memory.json"}


def test_our_file_is_the_users_once_it_is_an_input(tmp_path, gemv):
    gemv.save(tmp_path / "out")
    (tmp_path / "link.dot").symlink_to("out/dfg.dot")
    with pytest.raises(cgra_map.InputError, match=r"dfg\.dot: an input of this run"):
        cgra_map.map_kernel(tmp_path / "link.dot", output=tmp_path / "out", progress=never)
    with pytest.raises(cgra_map.InputError, match=r"dfg\.dot: an input of this run"):
        cgra_map.map_kernel(tmp_path / "out/dfg.dot").save(tmp_path / "out")
    assert cgra_map.load(tmp_path / "out").files == gemv.files


def test_simulation_writes_through_links_and_pipes(tmp_path, gemv):
    gemv.save(tmp_path / "out")
    a, x, y = gemv_data()
    np.savez(tmp_path / "in.npz", arg0=a, arg1=x, arg2=y)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "real").write_text("earlier")
    (tmp_path / "real").chmod(0o600)
    (tmp_path / "link").symlink_to("real")

    def simulate(outputs, vcd):
        return command("cgra-sim", "out", "--inputs", "in.npz", "--outputs", outputs, "--vcd", vcd, cwd=tmp_path)

    for outputs, vcd in (("pipe", "link"), ("link", "pipe")):
        held = os.open(tmp_path / "pipe", os.O_RDWR)  # so that the reader sees the end even if nothing is written
        with (tmp_path / "pipe").open("rb") as pipe, ThreadPoolExecutor() as pool:
            piped, done = pool.submit(pipe.read), simulate(outputs, vcd)
            os.close(held)
            got = {"pipe": piped.result(), "link": (tmp_path / "real").read_bytes()}
        assert done.returncode == 0 and (tmp_path / "pipe").is_fifo() and (tmp_path / "link").is_symlink()
        assert np.load(io.BytesIO(got[outputs]))["arg2"].tolist() == (a.reshape(20, 24) @ x).tolist()
        assert b"$enddefinitions" in got[vcd] and (tmp_path / "real").stat().st_mode & 0o777 == 0o600
    for outputs, vcd in (("in.npz", "a"), ("a", "out/instructions.yaml"), ("link", "real")):
        assert simulate(outputs, vcd).returncode == 2
