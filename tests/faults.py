"""Plants one-line faults in the compiler, and counts how many `cgra-map` catches: `python tests/faults.py [WORD...]`.

Each fault of `planted_faults.py` is made in the memory of a child process, which then maps a kernel with generated
data. To show that the fault matters, whatever the verifier says, that mapping is also run beside the kernel as the
C compiler builds it, on a plain grid of arguments. Words choose the faults whose names have them.
"""

import ctypes
import gc
import importlib
import json
import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType

import numpy as np
from planted_faults import FAULTS

import cgra_map
from cgra_map import pipeline
from cgra_map.dfg.isolation import isolated
from cgra_map.dfg.read.llvm.source import find_compiler
from cgra_map.mapper.anneal.attempt import compile_annealer
from cgra_map.verifier.mapped import VerificationError
from cgra_map.verifier.run.firing import RunError
from cgra_map.verifier.run.memory import Memory

SECONDS = 600
ELEMENTS = 8192
MOST_CYCLES = 200_000
ARGUMENTS = [(n, m) for m in (3, 1, 0, 8) for n in (70, 64, 63, 0, 1, 2, 3, 5, 7, 15, 31, -1)]
DTYPES = {"int": "i4", "unsigned": "u4", "short": "i2", "signed char": "i1", "unsigned char": "u1", "float": "f4"}
DTYPES |= {"unsigned long": "u8"}
RESULTS = {"void": None, "int": ctypes.c_int, "float": ctypes.c_float}


def functions_in(code):
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from functions_in(constant)


def changed_code(fault):
    """The module's file, and the new code of each function in it by name and line."""
    file = importlib.import_module(f"cgra_map.{fault.module}").__file__
    text = Path(file).read_text()
    assert text.count(fault.old) == 1, f"{fault.name}: its text is in {fault.module} {text.count(fault.old)} times"
    assert "\n" not in fault.old + fault.new
    old, new = (list(functions_in(compile(each, file, "exec"))) for each in (text, text.replace(fault.old, fault.new)))
    assert [(each.co_code, each.co_consts) for each in old] != [(each.co_code, each.co_consts) for each in new]
    return file, {(each.co_qualname, each.co_firstlineno): each for each in new}


def plant(fault):
    file, codes = changed_code(fault)
    for each in gc.get_objects():
        if type(each) is FunctionType and each.__code__.co_filename == file:
            each.__code__ = codes.get((each.__code__.co_qualname, each.__code__.co_firstlineno), each.__code__)


def buffer_of(kernel, random):
    dtype = np.dtype(DTYPES[kernel.element])
    if kernel.values == "special":
        return random.choice(np.array([0.0, -0.0, 1, -2, 0.5, 2.5, np.inf, -np.inf, np.nan, 1e-40], dtype), ELEMENTS)
    if kernel.values == "wide":
        shifts = random.integers(0, 8 * dtype.itemsize, ELEMENTS).astype(dtype)
        sparse = random.choice(np.array([0, 1, 1000003 * 64], np.uint64).astype(dtype), ELEMENTS) << shifts % 2
        single, full = np.ones(ELEMENTS, dtype) << shifts, np.frombuffer(random.bytes(ELEMENTS * dtype.itemsize), dtype)
        return np.choose(random.integers(0, 3, ELEMENTS), [sparse, single, full])
    numbers = random.choice([*range(-9, 10), 77, 4321, 20000], ELEMENTS)
    return (numbers + random.random(ELEMENTS) * (dtype.kind == "f")).astype(dtype)


def goes_wrong(kernel, path, mapped):
    """Whether the mapping differs from the kernel in a shared library, on any of the grid."""
    library = path.with_suffix(".so")
    subprocess.run(
        [*find_compiler(), "-w", "-O1", "-shared", "-fPIC", "-ffp-contract=off", path, "-o", library], check=True
    )
    function, random = ctypes.CDLL(str(library)).f, np.random.default_rng(0)
    function.restype, function.argtypes = RESULTS[kernel.result], [ctypes.c_int] * 2 + [ctypes.c_void_p] * 2
    for n, m in ARGUMENTS:
        a, b = buffer_of(kernel, random), None if kernel.values == "null" else buffer_of(kernel, random)
        memory = Memory(
            mapped.interface, {"arg0": np.array(n), "arg1": np.array(m), "arg2": a, "arg3": b}, array=mapped.array
        )
        result = function(n, m, a.ctypes.data, None if b is None else b.ctypes.data)
        try:
            found = memory.outputs(mapped.simulate(memory, MOST_CYCLES).returned)
        except RunError, KeyError:  # the second is a link that the array lacks
            return True
        expected = {"arg2": a, "arg3": b, "return": result}
        if any(each.tobytes() != np.asarray(expected[name], each.dtype).tobytes() for name, each in found.items()):
            return True
    return False


def attempt(kernel, fault):
    """Whether verification failed, with its message, and whether the mapping is in fact wrong."""
    if fault:
        plant(fault)
    seen, verify = [], pipeline.verify
    pipeline.verify = lambda source, mapped, request: (seen.append(mapped), verify(source, mapped, request))[1]
    with tempfile.TemporaryDirectory() as folder:
        path, arch = Path(folder, "kernel.c"), Path(folder, "array.yaml")
        path.write_text(kernel.source)
        arch.write_text(json.dumps({"rows": 4, "columns": 4} | kernel.arch))
        try:
            cgra_map.map_kernel(path, arch, function="f", unroll=kernel.unroll, mapper="anneal")
            message = ""
        except VerificationError as error:
            message = str(error)
        return message, goes_wrong(kernel, path, seen[0]) if seen else bool(message)  # else its files do not open


def judge(fault):
    """One of: caught, MISSED, NO EFFECT, BAD KERNEL or STOPPED; and what was said."""
    try:
        message, is_wrong = isolated(partial(attempt, fault.kernel, fault), SECONDS)
        if not is_wrong:
            return "NO EFFECT", message
        if (control := isolated(partial(attempt, fault.kernel, None), SECONDS)) != ("", False):
            return "BAD KERNEL", control[0] or "it differs from the shared library without the fault"
    except Exception as error:
        return "STOPPED", repr(error)
    return "caught" if message else "MISSED", message


def main(words):
    compile_annealer()
    counts = Counter()
    for fault in FAULTS:
        if not words or any(word in fault.name for word in words):
            verdict, message = judge(fault)
            counts[verdict] += 1
            print(f"{verdict:10} {fault.name}: {message.removeprefix('verification failed: '):.110}", flush=True)
    print(dict(counts))
    return set(counts) != {"caught"}


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
