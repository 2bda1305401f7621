"""Globals whose values are not the initializers in the IR."""

import subprocess
import zlib

import numpy as np
import pytest
from support import ROOT, map_source, needs_compiler

from cgra_map import InputError, load, map_kernel
from cgra_map.dfg.read.llvm.source import find_compiler

pytestmark = needs_compiler

CASES = ROOT / "tests" / "cases"
# What <iostream> puts in each file, without the seconds that the header takes to compile.
STREAMS = """
namespace std { struct ios_base { struct Init { Init(); ~Init(); }; }; static ios_base::Init __ioinit; }
extern "C" int rand(), printf(const char *, ...);
"""


def compiled(folder, source, *flags):
    (folder / "source.cpp").write_text(source)
    command = [*find_compiler(), "-S", "-emit-llvm", "-fno-exceptions", *flags, "source.cpp", "-o", "source.ll"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "source.ll"


def test_an_initialiser_that_runs_code():
    x = np.array([2, 4, 6, 8], np.float32)
    map_kernel(CASES / "initialiser.cpp", unroll=1)(x)
    assert x.tolist() == [1, 2, 3, 4]


def test_a_constructor_fills_its_table(tmp_path):
    map_kernel(CASES / "constructor.c", function="look", unroll=1).save(tmp_path)
    assert load(tmp_path)(3) == 9


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_long_loop_beside_streams(tmp_path, level):
    source = f"""{STREAMS}
    unsigned polynomial = 0xEDB88320;
    static struct Table {{
      unsigned at[256];
      Table() {{
        for (unsigned i = 0; i < 256; i++) {{
          at[i] = i;
          for (int k = 0; k < 8; k++) at[i] = at[i] >> 1 ^ (at[i] & 1 ? polynomial : 0);
        }}
      }}
      ~Table() {{ printf("bye"); }}
    }} table;
    unsigned crc(unsigned char byte) {{ return table.at[255 ^ byte] ^ 0xFF000000; }}"""
    crc = map_kernel(compiled(tmp_path, source, level, "-g"), function="crc", unroll=1)
    assert crc(ord("a")) == zlib.crc32(b"a")


def test_constructors_run_in_order_and_may_use_the_maths_library(tmp_path):
    source = """double cos(double); static double angle; static int gain;
    __attribute__((constructor(200))) static void second(void) { gain = 100 * cos(angle); }
    __attribute__((constructor(101))) static void first(void) { angle = 1; }
    int f(int x) { return gain * x; }"""
    assert map_source(tmp_path, source, function="f")(2) == 108


def test_globals_that_start_up_code_only_reads_are_unaffected(tmp_path):
    source = f"{STREAMS} int base[2] = {{5, 6}}; int seed = base[1] * rand(); int f(int i) {{ return base[i & 1]; }}"
    assert map_source(tmp_path, source, ".cpp")(1) == 6


@pytest.mark.parametrize(
    ("declarations", "reason"),
    [
        ("static int gain = rand();", "calls rand"),
        ("int seed = rand(); static int gain = seed + 1;", "calls rand"),
        ("extern int other; int gain = other;", "uses other, from another file"),
        ("int gain, *p = &gain; int done = *p = rand();", "calls rand"),
        ("void fill(int *); int gain; int done = (fill(&gain), 1);", "calls fill"),
        ("int zero; int gain = (__builtin_trap(), zero);", "failed"),
    ],
)
def test_a_value_that_cannot_be_known_is_refused(tmp_path, declarations, reason):
    with pytest.raises(InputError, match=f"kernel.cpp:4: .* global gain, .* start-up code that {reason}"):
        map_source(tmp_path, f"{STREAMS}{declarations}\nint f(int x) {{ return gain * x; }}", ".cpp", function="f")


def test_a_static_local_is_initialised_by_the_first_call(tmp_path):
    source = "int f(int x) { static int first = x * 2; return first + x; }"
    f = map_source(tmp_path, source, ".cpp")
    assert [f(5), f(1)] == [15, 11]
    with pytest.raises(InputError, match="static first; compile with -fno-threadsafe-statics"):
        map_kernel(compiled(tmp_path, source, "-O1"))


def test_a_weak_constant_and_a_static_with_a_setter_can_be_given(tmp_path):
    source = """__attribute__((weak)) const int taps[2] = {1, 2};
    static int gain = 3;
    void set(int value) { gain = value; }
    int f(int x) { return taps[1] * gain * x; }"""
    f = map_source(tmp_path, source, function="f")
    assert [f(1), f(1, taps=np.array([0, 5], np.int32), gain=np.int32(7))] == [6, 35]
