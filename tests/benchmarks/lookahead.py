"""Time the lookahead search, once compiled, and tuning on a large table.

python -m tests.benchmarks.lookahead
"""

from functools import partial

import tree2code
from tests.benchmarks import workloads
from tests.benchmarks.measurement import format_duration, run_benchmarks
from tests.support import WEATHER

HEADING = ("Work", "Leaves", "Held-out accuracy", "Time", "Target", "Met")


def measure_training(run, row_count, target_seconds, **options):
    tree2code.train(WEATHER, max_leaves=3)  # loads or compiles the kernels
    row_count = run.choose_size(row_count, 500)
    table = workloads.generate_table("mixed", row_count + 20_000, run.seed)
    seconds, model = run.time_best(partial(tree2code.train, table[:row_count], **options))
    yield (
        f"{row_count:,} x {workloads.FEATURES} mixed, {options}",
        f"{model.n_leaves:,}",
        f"{model.evaluate(table[row_count:]).accuracy:.1%}",
        *map(format_duration, (seconds, target_seconds)),
        "yes" if seconds < target_seconds else "no",
    )


GROUPS = {
    "small": partial(measure_training, row_count=5000, target_seconds=1, max_leaves=16),
    "large": partial(measure_training, row_count=1_000_000, target_seconds=10, max_leaves=64),
    "tune": partial(measure_training, row_count=1_000_000, target_seconds=10, tune=True),
}

if __name__ == "__main__":
    run_benchmarks(__doc__.splitlines()[0], {HEADING: GROUPS}, ("tree2code", "numpy", "numba"))
