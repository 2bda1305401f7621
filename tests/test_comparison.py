"""Through `map_kernel`: which data the verifier runs, what it accepts as equal, and what it says."""

import inspect
import re
from dataclasses import replace

import numpy as np
import pytest
from support import ROOT, arch_file, map_source, needs_compiler

import cgra_map
from cgra_map import pipeline
from cgra_map.dfg.graph import Immediate
from cgra_map.output.summary import summary_lines
from cgra_map.verifier import compare
from cgra_map.verifier.mapped import VerificationError
from cgra_map.verifier.rules import capacity, dataflow, hardware, restrictions, timing
from cgra_map.verifier.run.firing import RunError

pytestmark = needs_compiler

CASES = ROOT / "tests/cases"
COPY = "define void @f(ptr %a, ptr %b) {\n %x = load i32, ptr %a\n store i32 %x, ptr %b\n ret void\n}"
RULES = [
    rule
    for module in (hardware, capacity, timing, restrictions, dataflow)
    for name, rule in inspect.getmembers(module, inspect.isgeneratorfunction)
    if not name.startswith("_") and rule.__module__ == module.__name__
]


def summary(mapping):
    return "\n".join(f"{heading} {text}" for heading, text in summary_lines(mapping.report))


@pytest.fixture
def miscompile(tmp_path, monkeypatch):
    """Maps `actual` and verifies it against `written`, as a wrong front end would."""

    def run(written, actual, suffix=".c", **options):
        read = pipeline.read_source
        (tmp_path / f"written{suffix}").write_text(written)
        as_written = read(tmp_path / f"written{suffix}", "f", (), options.get("compiler_flags", ())).as_written
        with monkeypatch.context() as patch:
            patch.setattr(
                pipeline, "read_source", lambda *words, **keys: replace(read(*words, **keys), as_written=as_written)
            )
            return map_source(tmp_path, actual, suffix, function="f", **options)

    return run


def broken_rule(program, array=None, graph=None):
    yield "this rule was asked"


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.__name__)
def test_every_rule_is_applied(tmp_path, monkeypatch, rule):
    monkeypatch.setattr(rule, "__code__", broken_rule.__code__)
    monkeypatch.setattr(rule, "__defaults__", broken_rule.__defaults__)
    with pytest.raises(VerificationError, match="this rule was asked"):
        map_source(tmp_path, COPY, ".ll")


def test_the_rules_are_applied_to_a_bare_graph(tmp_path, monkeypatch):
    monkeypatch.setattr(capacity.within_read_ports, "__code__", broken_rule.__code__)
    monkeypatch.setattr(capacity.within_read_ports, "__defaults__", broken_rule.__defaults__)
    with pytest.raises(VerificationError, match="this rule was asked"):
        map_source(tmp_path, "digraph { a [opcode=add]; b [opcode=mul]; a -> b }", ".dot")


def deadlocks(*_):
    raise RunError("under random stalls the tiles deadlock")


@pytest.mark.parametrize(("elastic", "message"), [(deadlocks, "deadlock"), (lambda *_: None, "of arg1 differs")])
def test_an_elastic_array_is_run_under_stalls(tmp_path, monkeypatch, elastic, message):
    monkeypatch.setattr(compare.Elastic, "run", elastic)
    assert map_source(tmp_path, COPY, ".ll").verified
    with pytest.raises(VerificationError, match=f"under random stalls.*{message}"):
        map_source(tmp_path, COPY, ".ll", arch={"execution": "elastic"})


def test_a_range_gets_arguments_that_run_its_loop():
    mapping = cgra_map.map_kernel(CASES / "range.c", unroll=2)
    assert "on the generated data, with low = 0, high = 256" in summary(mapping)
    assert mapping.cycles > 128 and not mapping.report["gaps"]


def test_generated_data_keeps_a_declared_shape():
    mapping = cgra_map.map_kernel(CASES / "declared_shape.c", unroll=1)
    assert (mapping.report["arguments"], mapping.report["longest_loop"]) == ({"n": "8"}, 8)
    assert re.search(r"cycles \d+ on the generated data, with n = 8\n", summary(mapping))


NEST = "void f(int n, int m, int *a) {{ for (int i = 0; i < n; i++) for (int j = 2; j < m; j++) a[i * m + j] += {}; }}"
GIVEN = {"arg0": 6, "arg1": 6, "arg2": np.arange(36, dtype=np.int32)}


@pytest.mark.parametrize("inputs", [None, GIVEN], ids=["generated", "given"])
@pytest.mark.parametrize("wrong", ["m - 2 == 5", "n == 1 & m > 6", "m - 2 == 1 & n > 4", "m - 2 > 12 & m < 20"])
def test_a_mistake_at_one_length_is_found(miscompile, wrong, inputs):
    with pytest.raises(VerificationError, match=r"with n = \d+, m = \d+: a\[\d+\] is"):
        miscompile(NEST.format("1"), NEST.format(f"1 + ({wrong})"), unroll=4, inputs=inputs)


def test_the_users_own_data_is_varied(miscompile):
    """No generated data gets past the guard."""
    source = "void f(int n, unsigned *a) {{ if (a[0] * a[0] == 152399025) for (int i = 1; i < n; i++) a[i] = {}; }}"
    inputs = {"arg0": 10, "arg1": np.full(10, 12345, np.uint32)}
    with pytest.raises(VerificationError, match="with n = 2: a"):
        miscompile(source.format("7"), source.format("7 + (n == 2)"), inputs=inputs)


def test_guards_are_sent_both_ways_or_reported(tmp_path):
    source = """void f(unsigned *a, int key, float *x) {
      for (int i = 0; i < 9; i++) {
        if (key == 987654 && a[i] == 31337 && x[i] == 0.25f) a[i] = 1;
        if (a[i] * a[i] == 152399025) x[i] = 2; } }"""
    mapping = map_source(tmp_path, source, arch={"control_words": 40})
    assert mapping.report["branches_taken"] == mapping.report["branches"] - 1
    assert [gap.split("kernel.c:")[1] for gap in mapping.report["gaps"]] == [
        "4: a condition always went the same way",
        "4: a store of the mapping never ran",
    ]
    assert re.search(r"untested \S*kernel.c:4: a condition", summary(mapping))


FLOATS = "void f(float *a, float *b) {{ for (int i = 0; i < 99; i++) b[i] = {}; }}"


@pytest.mark.parametrize(
    ("written", "actual", "message"),
    [
        ("a[i] > 0 ? a[i] : 0.0f", "a[i] >= 0 ? a[i] : 0.0f", r"is -0.0, but the original code gives 0.0"),
        ("a[i]", 'a[i] == a[i] ? a[i] : __builtin_nanf("")', r"is nan \(0x7fc00000\), but .* gives nan"),
        ("a[i] - a[i]", "0", r"is 0.0, but the original code gives nan"),
    ],
)
def test_bits_are_compared(miscompile, written, actual, message):
    with pytest.raises(VerificationError, match=message):
        miscompile(FLOATS.format(written), FLOATS.format(actual))


@pytest.mark.parametrize(
    ("written", "actual"),
    [
        ("a[i] * 2", 'a[i] == a[i] ? a[i] * 2 : __builtin_nanf("7")'),
        ("1 / __builtin_fminf(a[i], b[i])", "1 / (a[i] < b[i] | b[i] != b[i] ? a[i] : b[i])"),
    ],
)
def test_what_the_language_leaves_open_may_differ(miscompile, written, actual):
    assert not miscompile(FLOATS.format(written), FLOATS.format(actual)).report["gaps"]


def test_fast_math_has_no_absolute_tolerance(miscompile):
    source = "float f(float *a) {{ float s = 0; for (int i = 0; i < 64; i++) s += a[i]; return s * {}; }}"
    options = {"compiler_flags": ["-ffast-math"], "unroll": 8}
    cancelling = np.tile(np.float32([1000.1, 0.3, -1000.1, -0.3]), 16)
    assert miscompile(source.format("1e-30f"), source.format("1e-30f"), inputs={"arg0": cancelling}, **options).verified
    with pytest.raises(VerificationError, match="the return value is"):
        miscompile(source.format("1e-30f"), source.format("-1e-30f"), **options)


def test_the_reference_runs_constructors_beside_code_that_cannot_be_linked(miscompile):
    source = """static int squares[4]; int missing(const char *);
    __attribute__((constructor)) void greet(void) {{ missing("hello"); }}
    {} void fill(void) {{ for (int i = 0; i < 4; i++) squares[i] = i * i; }}
    int f(int i) {{ return squares[i & 3]; }}
    int main(void) {{ __asm__("no such instruction"); return missing("bye") + f(1); }}"""
    with pytest.raises(VerificationError, match="squares does not start with what its initialisers give it"):
        miscompile(source.format("__attribute__((constructor))"), source.format(""))


def test_a_struct_passed_by_value_is_the_kernels_own(tmp_path):
    source = "struct S { int v[9]; }; int f(struct S s, int i) { s.v[i] += 5; return s.v[3]; }"
    assert not map_source(tmp_path, source).report["gaps"]


def test_the_users_own_overrun_is_bad_input(tmp_path):
    source = "void f(int n, int *a) {\n for (int i = 0; i <= n; i++)\n a[i] = i; }"
    with pytest.raises(cgra_map.InputError, match=r"kernel.c:3: the kernel writes a\[4\], but a has 4 elements"):
        map_source(tmp_path, source, inputs={"arg0": 4, "arg1": np.zeros(4, np.int32)})


SUM = "int f(int n, int *a) {{ int s = 0; for (int i = 0; i < n; i++) s += {}; return s; }}"


@pytest.mark.parametrize(
    ("actual", "message"),
    [
        (SUM.format("a[i] + 0 * ((volatile int *)a)[i + 1]"), r"reads a\[1\], but a has 1 element"),
        (SUM.format("a[i] + (a[i] / (n - 7) == 123456789)"), "divides by zero"),
        (SUM.format("a[i]").replace("return", "while (n == 7 && *(volatile int *)a != 999); return"), "not returned"),
    ],
)
def test_a_fault_that_only_the_mapping_has_fails_verification(miscompile, actual, message):
    with pytest.raises(VerificationError, match=f"with n = [17]: .*{message}.*the original code has no such fault"):
        miscompile(SUM.format("a[i]"), actual)


def test_data_with_undefined_behaviour_is_avoided(tmp_path):
    source = """static const int table[6] = {1, 2, 3, 4, 5, 6};
    void f(int n, int *a, int *b, float *x) { for (int i = 0; i < n; i++)
      b[i] = table[b[i]] + (1 << a[i]) + 100 / (a[i] + 1) + (int)x[i] + (a[i] * 2 / 2 > 0); }"""
    assert not map_source(tmp_path, source).report["gaps"]


def test_an_overflow_that_llvm_exploits_is_not_held_against_the_mapping(tmp_path):
    source = "void f(int n, int *a) { int p = 1; for (int i = 0; i < n; i++) { p *= a[i]; a[i] = p * 2 / 2; } }"
    report = map_source(tmp_path, source).report
    assert (report["longest_loop"], report["gaps"]) == (256, [])
    with pytest.raises(VerificationError, match=r"disagree, but \S*kernel.c:1 overflows a signed integer"):
        map_source(tmp_path, source, inputs={"arg0": 1, "arg1": np.int32([1 << 30])})


def test_what_is_saved_is_what_is_verified(tmp_path, monkeypatch):
    monkeypatch.setattr(Immediate, "show", lambda self, _: self.symbol or "#1")
    with pytest.raises(VerificationError, match="is not the graph's"):
        map_source(tmp_path, "int f(int *a) { return a[0] * 77; }")


def test_a_search_that_was_cut_short_says_so_first(tmp_path):
    (tmp_path / "k.ll").write_text(COPY)
    report = cgra_map.map_kernel(tmp_path / "k.ll", arch_file(tmp_path)).report | {"stopped_by": "time limit"}
    assert [heading for heading, _ in summary_lines(report)][:2] == ["search", "cycles"]
