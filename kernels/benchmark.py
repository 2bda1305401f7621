"""Maps the bundled kernels, runs each on the data that its first lines define, and prints cycles per iteration.

    python kernels/benchmark.py [--arch ARCH] [--unroll N] [--check | --update] [NAME...]

`// args:` has a word for each parameter. `f32[64]` is a buffer of random numbers from -50 to 50, `:0..9` after it
gives another range, and `:sorted` puts them in order. `i32=44,0,7` is a scalar, timed at its first value.
`// iterations:` counts the runs of the innermost body on that data.

The kernels in `sized` are mapped without seeing the data, so that their sizes are unknown.
"""

import argparse
import csv
import sys
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import cgra_map

HERE = Path(__file__).parent
BASELINE = HERE / "baseline.csv"
USUAL_RANGE = "-50..50"


def header(source, key):
    prefix = f"// {key}:"
    return next(
        line.removeprefix(prefix).split() for line in source.read_text().splitlines() if line.startswith(prefix)
    )


def argument(word, random):
    declaration, *options = word.split(":")
    type_, _, rest = declaration.replace("=", "[").partition("[")
    dtype = np.dtype(f"{type_[0]}{int(type_[1:]) // 8}")
    if not rest.endswith("]"):
        return np.array(rest.split(",")[0], dtype)
    low, high = map(int, next((each for each in options if ".." in each), USUAL_RANGE).split(".."))
    count = int(rest[:-1])
    numbers = random.uniform(low, high, count) if dtype.kind == "f" else random.integers(low, high + 1, count)
    return (np.sort(numbers) if "sorted" in options else numbers).astype(dtype)


def measure(source, arch, unroll):
    """The mapping, and its cycles on the kernel's data."""
    random = np.random.default_rng(0)
    arguments = [argument(word, random) for word in header(source, "args")]
    if source.parent == HERE:
        inputs = {f"arg{position}": values for position, values in enumerate(arguments)}
        mapping = cgra_map.map_kernel(source.with_suffix(".ll"), arch, inputs=inputs, unroll=unroll, time_limit=600)
    else:
        mapping = cgra_map.map_kernel(source, arch, unroll=unroll, time_limit=600)
    mapping(*arguments)
    return mapping, mapping.last_cycles


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--arch", default="4x4.yaml")
    parser.add_argument("--unroll", type=int)
    parser.add_argument("--check", action="store_true", help="fail if a kernel takes more cycles than in baseline.csv")
    parser.add_argument("--update", action="store_true", help="write the cycles into baseline.csv")
    options = parser.parse_args()
    baseline = {row["kernel"]: int(row["cycles"]) for row in csv.DictReader(BASELINE.read_text().splitlines())}
    cycles = {}
    for folder in (HERE, HERE / "sized"):
        rates = []
        for source in sorted(folder.glob("*.c")):
            if source.stem in options.names or not options.names:
                mapping, cycles[source.stem] = measure(source, options.arch, options.unroll or "auto")
                rates.append(cycles[source.stem] / int(header(source, "iterations")[0]))
                shape = f"{source.stem:14} II {mapping.ii:2}  {mapping.unroll:4} copies"
                speed = f"{cycles[source.stem]:6} cycles  {rates[-1]:.2f} each  {mapping.report['seconds']:4.1f} s"
                print(shape, speed, sep="  ", flush=True)
        if rates:
            print(f"{folder.name}: geometric mean {geometric_mean(rates):.2f} cycles per iteration")
    if options.update:
        BASELINE.write_text(
            "kernel,cycles\n" + "".join(f"{name},{count}\n" for name, count in (baseline | cycles).items())
        )
    worse = [name for name, count in cycles.items() if options.check and count > baseline.get(name, 0)]
    return f"more cycles than the baseline: {', '.join(worse)}" if worse else 0


if __name__ == "__main__":
    sys.exit(main())
