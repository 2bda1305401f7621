"""Mutations of our own files each give a result or a refusal, both when read and when run.

For a longer run: pytest -n0 tests/test_reader_fuzz.py, with CGRA_FUZZ_SCALE=100.
"""

import json
import os
import re
from contextlib import suppress

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from support import KERNELS, arch_file
from test_bare_graphs import CGRA_ME_1, CGRA_ME_2, EXPRESS, MORPHER

import cgra_map
from cgra_map.arch.read import read_array
from cgra_map.dfg import scalars
from cgra_map.dfg.behaviour import TYPES
from cgra_map.dfg.operations import HELPERS, OPERATIONS

SCALE = int(os.environ.get("CGRA_FUZZ_SCALE", "1"))
ODD = [
    "",
    "0",
    "-1",
    "1.5",
    "99",
    "9" * 30,
    "1e999",
    ".nan",
    "null",
    "true",
    "[]",
    "{}",
    "\0",
    "²",
    "é",
    '"',
    "'",
    "\n",
    "*a",
    "&a",
]
PROGRAM_WORDS = [
    *map(str.upper, OPERATIONS),
    "DATA_MOV",
    "MAC",
    "i1",
    "i8",
    "f32",
    "f64",
    "$99",
    "$-1",
    "arg9",
    "@g+0",
    "arg1+4096",
]
PROGRAM_WORDS += ["'#nan'", "'#inf'", "'#-1'", "'#1.5'", "'#1e999'", "!!binary", "2001-13-01", "NORTH"]
GRAPH_WORDS = [
    *OPERATIONS,
    "dist",
    "kind",
    "alias",
    "order",
    "node",
    "subgraph",
    "strict",
    "MyOutput",
    "SELECT",
    "PS",
    "I3",
    "const",
    "->",
    "<",
    ":",
]
BEHAVIOUR_WORDS = [
    "<<",
    ">>",
    "%",
    "/",
    "**",
    "-",
    "~",
    "min",
    "abs",
    "sqrt",
    "1e308",
    "-0.0",
    "255",
    "1j",
    "lambda",
    "a.b",
    "*a",
    "[a]",
]
BEHAVIOURS = [
    "mac(a, b, c) = a * b + c",
    "mean(a, b) = (a + b) / 2",
    "f(a, b) = min(abs(a), -b) << 3",
    "g(a) = sqrt(a % 7)",
]


def mutated(text, words, random):
    """A few tokens or lines are replaced, dropped or repeated. Most replacements are of the same kind, to get further."""
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        by_line = random.random() < 0.2
        parts = text.splitlines(keepends=True) if by_line else re.findall(r"'#[^']*'|[\w$@.]+|\s+|.", text, re.S)
        places = [at for at, part in enumerate(parts) if part.strip()]
        values = [at for at in places if "".join(parts[max(0, at - 2) : at]).endswith((": ", "=", '="'))]
        if not places:
            break
        at, how = random.choice(values if values and random.random() < 0.8 else places), random.random()
        key = parts[max(0, at - 3)]
        if how < 0.1:
            parts[at] = ""
        elif how < 0.2:
            parts[at] *= 2
        elif how < 0.6:
            parts[at] = random.choice([parts[other] for other in places if parts[max(0, other - 3)] == key])
        else:
            parts[at] = random.choice(words if how < 0.85 else ODD)
        text = "".join(parts)
    return text


def fuzz(examples):
    return lambda test: settings(max_examples=examples * SCALE)(given(random=st.randoms(use_true_random=True))(test))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Each saved mapping's folder and program, and its data."""
    ints, floats = np.arange(9, dtype=np.int32), np.ones(480, np.float32)
    custom = arch_file(
        tmp_path_factory.mktemp("array"), custom_operations=[{"behaviour": BEHAVIOURS[0], "type": "i32"}]
    )
    cases = []
    for kernel, arch, data in (
        ("axpy", custom, (9, 2, ints, ints)),
        ("axpy", "vectorcgra", (9, 2, ints, ints)),
        ("dot", "4x4", (np.ones(512, np.int32),) * 2),
        ("sgemv", "4x4", (floats, floats, floats)),
    ):
        mapping = cgra_map.map_kernel(KERNELS / f"{kernel}.ll", arch, unroll=1)
        mapping.save(folder := tmp_path_factory.mktemp(kernel))
        cases.append((folder, mapping.files["instructions.yaml"], data))
    return cases


@fuzz(150)
def test_saved_programs(saved, random):
    folder, program, data = random.choice(saved)
    (folder / "instructions.yaml").write_text(mutated(program, PROGRAM_WORDS, random))
    with suppress(cgra_map.CgraError):
        cgra_map.load(folder)(*map(np.copy, data), max_cycles=3000)


@fuzz(300)
def test_behaviours(tmp_path_factory, random):
    line, type_ = mutated(random.choice(BEHAVIOURS), BEHAVIOUR_WORDS, random), random.choice(TYPES)
    path = tmp_path_factory.getbasetemp() / "behaviour.yaml"
    path.write_text(f"rows: 1\ncolumns: 1\ncustom_operations: [{{behaviour: {json.dumps(line)}, type: {type_}}}]")
    try:
        (behaviour,) = read_array(path).custom.values()
    except cgra_map.InputError:
        return
    names, largest = [f"x{at}" for at in range(behaviour.arity)], scalars.mask(behaviour.type)
    for bits in (0, 1, largest, largest // 2 + 1, random.randint(0, largest)):
        operands = {name: scalars.from_bits(random.choice([0, bits]), behaviour.type) for name in names}
        result = eval(behaviour.python(names), HELPERS | operands)
        assert isinstance(result, float) if scalars.is_float(behaviour.type) else 0 <= result <= largest


@fuzz(100)
def test_bare_graphs(tmp_path_factory, gemv, random):
    ours = re.sub(r"label=<<.*?</(font|table)>>(?=[,;])", 'label="x"', gemv.files["dfg.dot"])
    text = random.choice([CGRA_ME_1, CGRA_ME_2, EXPRESS, MORPHER] * 4 + [ours])
    path = tmp_path_factory.getbasetemp() / ("graph.xml" if text == MORPHER else "graph.dot")
    path.write_text(mutated(text, GRAPH_WORDS, random))
    try:
        mapping = cgra_map.map_kernel(path, time_limit=0.3)
    except cgra_map.CgraError as error:
        assert "verification failed" not in str(error)
        return
    assert mapping.ii >= mapping.lower_bound
    if random.random() < 0.1:
        assert yaml.safe_load(mapping.files["instructions.yaml"])["array_config"]["compiled_ii"] == mapping.ii
