"""Whatever becomes of a launch.json, loading and running it gives a result or a clear refusal."""

import json
from contextlib import suppress
from functools import reduce
from operator import getitem

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import map_source

from cgra_map import CgraError, InputError, load

KERNEL = """@table = constant [2 x i32] [i32 5, i32 7]
@total = global [2 x i32] [i32 1, i32 2]
define i32 @f(ptr %a, ptr %b, i32 %i) {
  %at = getelementptr i32, ptr @table, i32 %i
  %entry = load i32, ptr %at
  %x = load i32, ptr %a
  store i32 %x, ptr %b
  %old = load i32, ptr @total
  store i32 %entry, ptr @total
  ret i32 %old
}"""
NUMBERS = [-(2**63), -2, -1, 0, 1, 2, 3, 5, 33, 1000, 2**31, 2**64, 10**400, 0.5, float("nan"), float("inf")]
WORDS = ["", "arg0", "arg2", "return", "total", "scalar", "pointer", "global", "private", "i1", "i8", "i24", "i64"]
WORDS += ["i0", "f32", "f16", "ff", "00" * 99, "\0", "\ud800", "all", "torus"]
OTHERS = [None, True, False, [], {}, [[]], [0], [-1, -1], [2, 2], [1] * 99, ["i9"], [["arg0", "total"]], [["x"]]]
DELETE, REPEAT = object(), object()
VALUES = [*NUMBERS, *WORDS, *OTHERS, DELETE, REPEAT]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("launch")
    map_source(folder, KERNEL, ".ll", alias=[["arg0", "arg1"]]).save(folder / "out")
    return folder / "out", (folder / "out" / "launch.json").read_text()


def places(tree, path=()):
    children = tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


def mutate(tree, place, value):
    parent, key = reduce(getitem, place[:-1], tree), place[-1]
    if value is DELETE:
        del parent[key]
    elif value is REPEAT:
        parent[key] = [parent[key]] * 2 if isinstance(parent, dict) else parent[key - 1]
    else:
        parent[key] = json.loads(json.dumps(value))


def load_and_run(folder, content):
    (folder / "launch.json").write_bytes(content)
    mapping = load(folder)
    return [mapping(np.ones(1, np.int32), np.ones(1, np.int32), 1, max_cycles=1000) for _ in range(2)]


def test_the_file_runs_as_saved_and_as_an_editor_saves_it(saved):
    folder, text = saved
    assert load_and_run(folder, text.encode()) == [1, 7]
    assert load_and_run(folder, text.replace("\n", "\r\n").encode("utf-8-sig")) == [1, 7]


@pytest.mark.parametrize(
    ("field", "value"), [("size", 4), ("shape", [3]), ("initial", "01" * 9), ("name", "table"), ("fixed", 1)]
)
def test_a_symbol_that_contradicts_itself_is_refused(saved, field, value):
    folder, text = saved
    tree = json.loads(text)
    tree["interface"]["symbols"][-1][field] = value
    with pytest.raises(InputError, match=r"launch\.json: damaged"):
        load_and_run(folder, json.dumps(tree).encode())


@settings(max_examples=300)
@given(st.data())
def test_changed_fields(saved, data):
    folder, text = saved
    tree = json.loads(text)
    for _ in range(data.draw(st.integers(1, 2))):
        mutate(tree, data.draw(st.sampled_from(list(places(tree)))), data.draw(st.sampled_from(VALUES)))
    with suppress(CgraError):
        assert len(load_and_run(folder, json.dumps(tree).encode())) == 2


@given(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=4))
def test_changed_bytes(saved, where, removed, inserted):
    folder, text = saved
    content, start = text.encode(), int(where * len(text))
    with suppress(CgraError):
        assert len(load_and_run(folder, content[:start] + inserted + content[start + removed :])) == 2
