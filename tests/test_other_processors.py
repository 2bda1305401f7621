"""A seed gives one mapping, though NumPy and BLAS choose their code by the processor, and round differently."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import KERNELS, command

# Stands for another processor's maths: each result that cannot be exact is one step higher.
OTHER_MATHS = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <math.h>
static double higher(double x) { return x == rint(x) ? x : nextafter(x, INFINITY); }
#define ONE_ARGUMENT(name) double name(double x) { \\
  static double (*real)(double); if (!real) real = dlsym(RTLD_NEXT, #name); return higher(real(x)); }
ONE_ARGUMENT(exp) ONE_ARGUMENT(log) ONE_ARGUMENT(log10)
double pow(double x, double y) {
  static double (*real)(double, double); if (!real) real = dlsym(RTLD_NEXT, "pow");
  return y == rint(y) ? real(x, y) : higher(real(x, y));
}
"""


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("gcc"), reason="needs gcc and LD_PRELOAD")
def test_the_last_bit_of_a_power_or_logarithm_changes_no_mapping(tmp_path, monkeypatch):
    def program(folder):
        assert command("cgra-map", KERNELS / "gemv.ll", "--arch", "4x4.yaml", "-o", folder).returncode == 0
        return (folder / "instructions.yaml").read_bytes()

    usual, library = program(tmp_path / "usual"), tmp_path / "maths.so"
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-xc", "-", "-lm", "-o", library], input=OTHER_MATHS, text=True, check=True
    )
    monkeypatch.setenv("LD_PRELOAD", str(library))
    monkeypatch.setenv("NPY_DISABLE_CPU_FEATURES", " ".join(np.show_config("dicts")["SIMD Extensions"]["found"]))
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Nehalem")
    is_same = program(tmp_path / "other") == usual  # pytest would take long to show how they differ
    assert is_same
