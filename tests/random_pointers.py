"""A seeded generator of kernels that load, store and copy pointers, with data, and a way to run them natively."""

import ctypes
import random
import subprocess

import numpy as np

from cgra_map.dfg.read.llvm.source import find_compiler

LENGTH = 8  # of every array of numbers
TYPES = """typedef struct Node { unsigned v; unsigned *p, *q; struct Node *next; unsigned *t[2]; } Node;
typedef struct { unsigned *a; unsigned k; } Pair;
"""
CFLAGS = ["-O0 -g", "-O1 -g", "-O2 -g -fno-vectorize -fno-slp-vectorize -fno-unroll-loops", "-O2 -g"]
Pointer = ctypes.POINTER(ctypes.c_uint)


class Node(ctypes.Structure):
    pass


Node._fields_ = [
    ("v", ctypes.c_uint),
    ("p", Pointer),
    ("q", Pointer),
    ("next", ctypes.POINTER(Node)),
    ("t", Pointer * 2),
]


class Pair(ctypes.Structure):
    _fields_ = (("a", Pointer), ("k", ctypes.c_uint))


class Pointers:
    """Every pointer leads to the start of an array, and the nodes form a ring, so any of them may be followed."""

    aliased = False

    def __init__(self, seed):
        self.random, self.seed, self.counter = random.Random(seed), seed, "n"
        self.cflags = self.random.choice(CFLAGS)
        before = self.statements(0, 2)
        self.counter = "i"
        body = self.statements(2, 4)
        self.counter = "n"
        self.source = (
            f"{TYPES}unsigned kernel(Node *s, unsigned **rows, Pair *w, unsigned *x, int n) {{\n"
            f"unsigned total = 0, *u = x, *l[2] = {{x, x}}; Pair kept = {{x, 1}};\n"
            f"{before}for (int i = 0; i < n; i++) {{\n{body}}}\n{self.statements(0, 1)}return total;\n}}\n"
        )

    def index(self, most):
        return self.random.choice(["0", str(most), f"{self.counter} & {most}", f"({self.counter} + 1) & {most}"])

    def node(self):
        return self.random.choice(["s", "s", "s->next"])

    def field(self):
        node, one = self.node(), self.index(1)
        places = [f"{node}->p", f"{node}->q", f"{node}->t[{one}]", f"rows[{self.index(3)}]", f"w[{one}].a"]
        return self.random.choice([*places, "u", f"l[{one}]", "kept.a"])

    def pointer(self):
        kind = self.random.random()
        return "x" if kind < 0.15 else f"(total & 1 ? {self.field()} : {self.field()})" if kind < 0.25 else self.field()

    def cell(self):
        return f"{self.pointer()}[{self.index(LENGTH - 1)}]"

    def statement(self):
        pick, one, other = self.random, self.index(1), self.index(1)
        first, second = self.field(), self.field()
        copies = [
            f"w[{one}] = w[{other}];",
            f"kept = w[{one}];",
            f"w[{one}] = kept;",
            "{ Node *next = s->next; *s = *next; s->next = next; }",
            "s = s->next;",
            f"__builtin_memmove(rows + ({one}), {pick.choice([f'{self.node()}->t', 'l', 'rows + 2'])}, 16);",
            f"__builtin_memmove({pick.choice([f'{self.node()}->t', 'l', '&s->p'])}, rows + ({one}), 16);",
            f"__builtin_memmove(&{first}, &{second}, 8);",
            f"{{ unsigned *t = {first}; {first} = {second}; {second} = t; }}",
            f"{{ unsigned **t = total & 2 ? &{first} : &{second}; *t = {self.pointer()}; }}",
        ]
        return pick.choice(
            [
                *[f"{self.cell()} += {self.cell()} * 3 + {self.counter};"] * 3,
                f"total = total * 5 + {self.cell()} + {self.node()}->v;",
                f"{first} = {self.pointer()};",
                f"if ({self.cell()} & 1) {first} = {self.pointer()};",
                pick.choice(copies),
                pick.choice(copies),
            ]
        )

    def statements(self, fewest, most):
        return "".join(f"{self.statement()}\n" for _ in range(self.random.randint(fewest, most)))

    def data(self, run):
        """The arguments, and every array in them. Pointers in one field may share an array."""
        numbers, arrays = np.random.default_rng([self.seed, run]), []

        def some(count):
            made = [numbers.integers(0, 100, LENGTH).astype(np.uint32) for _ in range(count)]
            arrays.extend(made)
            return [made[at] for at in numbers.integers(0, count, count)]

        nodes = [{"v": at + 1, "p": p, "q": q} for at, (p, q) in enumerate(zip(some(3), some(3), strict=True))]
        tables = some(6)
        for at, node in enumerate(nodes):
            node |= {"next": nodes[(at + 1) % 3], "t": tables[2 * at : 2 * at + 2]}
        pairs = [{"a": each, "k": 7} for each in some(2)]
        return {"arg0": nodes[0], "arg1": some(4), "arg2": pairs, "arg3": some(1)[0], "arg4": 3 + run}, arrays


def native_function(folder):
    library = folder / "kernel.so"
    flags = ["-w", "-fno-strict-aliasing", "-shared", "-fPIC"]
    subprocess.run([*find_compiler(), *flags, folder / "kernel.c", "-o", library], check=True)
    function = ctypes.CDLL(str(library)).kernel
    function.restype = ctypes.c_uint
    return function


def native_state(function, given, arrays):
    """The result, the arrays, and the number of the array that each pointer then leads to."""

    def pointer(array):
        return array.ctypes.data_as(Pointer)

    nodes, ring = (Node * 3)(), [given["arg0"], given["arg0"]["next"], given["arg0"]["next"]["next"]]
    for at, each in enumerate(ring):
        table = (Pointer * 2)(*map(pointer, each["t"]))
        nodes[at] = Node(each["v"], pointer(each["p"]), pointer(each["q"]), ctypes.pointer(nodes[(at + 1) % 3]), table)
    rows = (Pointer * 4)(*map(pointer, given["arg1"]))
    pairs = (Pair * 2)(*(Pair(pointer(each["a"]), each["k"]) for each in given["arg2"]))
    result = function(nodes, rows, pairs, pointer(given["arg3"]), given["arg4"])
    held = [*(p for each in nodes for p in (each.p, each.q, *each.t)), *rows, *(each.a for each in pairs)]
    return _state(result, [ctypes.addressof(each.contents) for each in held], arrays)


def python_state(result, given, arrays):
    ring = [given["arg0"], given["arg0"]["next"], given["arg0"]["next"]["next"]]
    held = [
        *(p for each in ring for p in (each["p"], each["q"], *each["t"])),
        *given["arg1"],
        *(each["a"] for each in given["arg2"]),
    ]
    return _state(result, [each.ctypes.data for each in held], arrays)


def _state(result, addresses, arrays):
    starts = [each.ctypes.data for each in arrays]
    return result, [each.tolist() for each in arrays], list(map(starts.index, addresses))
