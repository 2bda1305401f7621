"""Closed pipes, Ctrl-C and imports, in each command."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import gemv_data

COMMANDS = {
    "cgra-map": ["g.dot", "--arch", "4x4", "-o", "new"],
    "cgra-sim": ["out", "--inputs", "in.npz", "--outputs", "new"],
    "cgra-sweep": ["g.dot", "--arch", "4x4", "-o", "new"],
}
# Runs the script, with Ctrl-C inside the import of one module. Native modules turn that into an ImportError.
INTERRUPTED = """
import runpy, signal, sys
module, *sys.argv = sys.argv[1:]
class Finder:
    def find_spec(self, name, *_):
        if name == module:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                raise ImportError("initialization failed")
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder())
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture
def folder(tmp_path, gemv):
    gemv.save(tmp_path / "out")
    np.savez(tmp_path / "in.npz", **{f"arg{position}": values for position, values in enumerate(gemv_data())})
    (tmp_path / "g.dot").write_text("digraph { a [opcode=add]; }")
    return tmp_path


def script(name):
    return Path(sys.executable).with_name(name)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_closed_pipe_changes_nothing(folder, name):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        for arguments, status in ((COMMANDS[name], 0), (["--help"], 0), (["--nonsense"], 2)):
            done = subprocess.run([script(name), *arguments], stdout=closed, stderr=closed, cwd=folder)
            assert done.returncode == status
    assert (folder / "new").exists()


@pytest.mark.parametrize("module", ["click", "numpy"])
@pytest.mark.parametrize("name", COMMANDS)
def test_ctrl_c_during_an_import(folder, name, module):
    words = [sys.executable, "-c", INTERRUPTED, module, script(name), *COMMANDS[name]]
    done = subprocess.run(words, capture_output=True, text=True, cwd=folder)
    assert (done.returncode, done.stderr.splitlines()[-1:]) == (1, ["error: interrupted"])
    assert "Traceback" not in done.stderr and not (folder / "new").exists()


def loaded_by(name, arguments, folder=None):
    """The modules that a command imports."""
    words = [sys.executable, "-X", "importtime", script(name), *arguments]
    done = subprocess.run(words, capture_output=True, text=True, check=True, cwd=folder)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize("name", [*COMMANDS, "cgra-run"])
def test_help_loads_no_large_library(name):
    assert loaded_by(name, ["--help"]) & {"click.core", "numpy", "networkx", "pydantic"} == {"click.core"}


def test_a_short_simulation_loads_no_compiler(folder):
    unwanted = {"networkx", "numba", "llvmlite", "cgra_map.dfg.read", "cgra_map.mapper"}
    assert loaded_by("cgra-sim", COMMANDS["cgra-sim"], folder) & {"numpy", *unwanted} == {"numpy"}
