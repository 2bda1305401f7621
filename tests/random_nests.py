"""A seeded generator of affine loop nests with run-time sizes: triangular bounds, stencils, sums, overlapping rows."""

import random

import numpy as np

MOST = 13  # no size is above this
ROW = 20  # of a declared shape
SIZE = 1024
TYPES = {"unsigned": "u4", "float": "f4", "double": "f8", "unsigned char": "u1"}
CFLAGS = ["-O0", "-O1 -g", *["-O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops"] * 4]


class Nest:
    aliased = False

    def __init__(self, seed, statements=4, types=tuple(TYPES)):
        self.random = pick = random.Random(seed)
        self.seed, self.budget, self.names = seed, pick.randint(1, statements), 0
        self.type, self.cflags = pick.choice(types), pick.choice(CFLAGS)
        # With a stride of m or 3 and rows of n, rows overlap.
        self.strides = {name: pick.choice(["n", "n", "m", "(m + 2)", "(n + 2)", "3", "16", None]) for name in "abc"}
        self.index_type = pick.choice(["int", "int", "int", "long"])
        self.counters, self.sums = [], []
        body = self.loop()
        while self.budget > 0:
            body += self.loop()
        arrays = [
            f"{self.type} *{name}" if stride else f"{self.type} {name}[][{ROW}]"
            for name, stride in self.strides.items()
        ]
        self.source = (
            f"{self.type} kernel({', '.join(arrays)}, int n, int m) {{\n{self.type} total = 1; int kept = 0;\n"
            f"{body}return {pick.choice(['total', 'total + kept', '0'])};\n}}\n"
        )

    def subscript(self, likely):
        pick = self.random
        counter = likely if pick.random() < 0.7 else pick.choice(self.counters)
        if pick.random() < 0.06:
            counter = pick.choice([f"{counter} + {pick.choice(self.counters)}", f"{MOST} - {counter}", "0"])
        return f"{counter} + {pick.choice([1, 1, 1, 1, 0, 2])}"

    def cell(self, name):
        pick = self.random
        row, column = self.subscript(pick.choice(self.counters[:-1] or ["0"])), self.subscript(self.counters[-1])
        if pick.random() < 0.15:
            row = "0"
        elif pick.random() < 0.15:
            row, column = column, row
        stride = self.strides[name]
        if not stride:
            return f"{name}[{row}][{column if column.count('i') < 2 else '1'}]"
        return f"{name}[({row}) * {stride} + {column}]"

    def value(self, depth):
        pick = self.random
        if depth <= 0:
            return pick.choice([self.cell(pick.choice("abc")) for _ in range(6)] + self.sums + ["3", self.counters[-1]])
        a, b = (f"({self.type}){self.value(depth - pick.randint(1, 2))}" for _ in range(2))
        return f"({a} < {b} ? {a} : {b})" if pick.random() < 0.1 else f"({a} {pick.choice('++-**')} {b})"

    def assignment(self):
        pick, kind = self.random, self.random.random()
        name, op = pick.choice("aabc"), pick.choice(["", "+", "+", "-"])
        if kind < 0.07 and self.type[0] == "u" and self.strides["c"]:
            return f"c[{self.cell('b')} & 3] {pick.choice('+-|^')}= {self.cell('a')};\n"
        if kind < 0.1 and self.strides["c"] and len(self.counters) < 3:
            return f"if ({self.cell('a')} > 2) c[kept++ & 511] = {self.cell('b')};\n".replace(
                " & 511", pick.choice(["", " & 511"])
            )
        target = pick.choice(self.sums or ["total"]) if kind < (0.6 if self.sums else 0.15) else self.cell(name)
        return f"{target} {op}= {self.value(pick.randint(0, 2))};\n"

    def statement(self):
        pick = self.random
        if len(self.counters) < 3 and pick.random() < (0.85 if len(self.counters) < 2 else 0.45):
            if pick.random() < 0.6:
                return self.loop()
            self.names += 1
            name, target = f"s{self.names}", self.cell(pick.choice("abc"))
            self.sums.append(name)
            inner = self.loop()
            self.sums.pop()
            return f"{self.type} {name} = {pick.choice(['0', target])};\n{inner}{target} = {name};\n"
        self.budget -= 1
        if pick.random() < 0.12:
            return f"if ({pick.choice([self.cell('b'), self.counters[-1]])} > {pick.choice(['1', self.counters[0]])}) {self.assignment()}"
        return self.assignment()

    def loop(self):
        pick = self.random
        self.names += 1
        name, outer = f"i{self.names}", self.counters[-2:]
        start = pick.choice(["0", "0", "0", "0", "1", *(f"{each} + {pick.randint(0, 1)}" for each in outer)])
        end = pick.choice(
            ["n", "n", "m", "m", "n - 1", pick.choice("3458"), *outer, *(f"{each} + 1" for each in outer[-1:])]
        )
        self.counters.append(name)
        body = self.assignment() if pick.random() < 0.1 else ""
        body += self.statement()
        while self.budget > 0 and pick.random() < 0.35:
            body += self.statement()
        self.counters.pop()
        forms = [f"{name} = {start}; {name} < {end}; {name}++"] * 7
        forms += [f"{name} = {end} - 1; {name} >= {start}; {name}--", f"{name} = {start}; {name} < {end}; {name} += 2"]
        return f"for ({self.index_type} {pick.choice(forms)}) {{\n{body}}}\n"

    def data(self, run):
        """The inputs, and which buffers overlap."""
        random, dtype = np.random.default_rng([self.seed, run]), TYPES[self.type]
        numbers = random.integers(0, 9, (3, SIZE)) if dtype[0] == "u" else random.uniform(-2, 3, (3, SIZE))
        inputs = {f"arg{position}": values.astype(dtype) for position, values in enumerate(numbers)}
        least = 0 if run == 3 else 1 if run == 2 else 5
        return inputs | {f"arg{at}": np.array(random.integers(least, MOST + 1), "i4") for at in (3, 4)}, {}
