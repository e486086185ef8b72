"""How generating and checking C grow with the number of columns and of leaves."""

import sys
import time

import numpy as np

import tree2code
from tests.benchmarks.measurement import TREE2CODE, format_duration, run_benchmarks
from tests.benchmarks.memory import MONITOR, PEAK_UNIT

HEADING = ("Work", "Sizes", "Small", "Large", "Growth / size growth", "Target", "Met")
MAX_RELATIVE_GROWTH = 1.5


def measure_columns(run):
    rng, sizes, seconds = (
        np.random.default_rng(run.seed),
        run.choose_size((2_000, 20_000), (20, 200)),
        [],
    )
    for column_count in sizes:
        table = {
            f"column {index}": rng.choice(["a b", "b", "c"], 30) if index % 2 else rng.random(30)
            for index in range(column_count)
        }
        model = tree2code.train(table | {"label": rng.choice(["yes", "no"], 30)})
        seconds.append(run.time_best(lambda model=model: tree2code.emit(model, "c")).seconds)
    yield _format_row("`emit` C, by columns", sizes, seconds, format_duration)


def measure_leaves(run):
    rng, sizes, seconds, peaks = np.random.default_rng(run.seed), [], [], []
    for row_count in run.choose_size((30_000, 300_000), (100, 1_000)):
        table = {f"x{index}": rng.normal(size=row_count).round(3) for index in range(10)}
        model = tree2code.train(table | {"label": rng.choice(["a", "b", "c"], row_count)})
        model.save(run.directory / "model.json")
        command = (*TREE2CODE, "emit", "model.json", "-o", "model.c")
        start = time.perf_counter()
        peaks.append(int(run.run_command(sys.executable, "-c", MONITOR, *command)) * PEAK_UNIT)
        seconds.append(time.perf_counter() - start)
        sizes.append(model.tree.leaf_count)
    yield _format_row("Verified `emit` C, by leaves", sizes, seconds, format_duration)
    yield _format_row("The same, peak memory", sizes, peaks, lambda size: f"{size / 1e6:,.0f} MB")


def _format_row(title, sizes, values, format_value):
    growth = (values[1] / values[0]) / (sizes[1] / sizes[0])
    verdict = f"{MAX_RELATIVE_GROWTH}x", "yes" if growth <= MAX_RELATIVE_GROWTH else "no"
    return (
        title,
        "{:,} and {:,}".format(*sizes),
        *map(format_value, values),
        f"{growth:.2f}x",
        *verdict,
    )


if __name__ == "__main__":
    run_benchmarks(__doc__, {HEADING: {"columns": measure_columns, "leaves": measure_leaves}}, ())
