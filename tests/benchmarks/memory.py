"""The peak memory of `train`, beside the size of its table as typed columns."""

import sys
import time

from tests.benchmarks import workloads
from tests.benchmarks.measurement import TREE2CODE, format_duration
from tree2code.data.training_data import read_training_data
from tree2code.options.data import ColumnOptions, ReadOptions

HEADING = ("Training", "Time", "Peak", "Start-up", "Typed table", "Ratio", "Target", "Met")
# A process inherits its parent's peak, so a small one has to stand in between.
MONITOR = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
PEAK_UNIT = 1 if sys.platform == "darwin" else 1024


def measure_million_rows(run):
    for kind, depth in [("categorical", None), ("numeric", 16), ("mixed", 12)]:
        cells, _, ratio = _measure_training(run, kind, run.choose_size(1_000_000, 2_000), depth)
        yield (*cells, "3x", "yes" if ratio <= 3 else "no")


def measure_ten_million_rows(run):
    cells, peak, _ = _measure_training(run, "mixed", run.choose_size(10_000_000, 2_000), 12)
    yield (*cells, "8 GB", "yes" if peak < 8e9 else "no")


def _measure_training(run, kind, rows, depth):
    table = workloads.generate_table(kind, rows, run.seed)
    dataset = read_training_data(table, ReadOptions(), ColumnOptions()).dataset
    typed = sum(column.nbytes for column in (*dataset.columns, dataset.labels))
    start_up = min(_measure_peak(run, table[:100], depth)[0] for _ in range(5))
    peak, seconds = _measure_peak(run, table, depth)
    ratio = (peak - start_up) / typed
    work = f"{rows:,} x 20 {kind} CSV, " + (f"depth {depth}" if depth else "full tree")
    sizes = (f"{size / 1e6:,.0f} MB" for size in (peak, start_up, typed))
    return (work, format_duration(seconds), *sizes, f"{ratio:.1f}x"), peak, ratio


def _measure_peak(run, table, depth):
    path = workloads.write_csv(table, run.directory / "table.csv")
    arguments = ["train", path, "-o", "model.json", *(["--max-depth", depth] if depth else [])]
    start = time.perf_counter()
    peak = run.run_command(sys.executable, "-c", MONITOR, *TREE2CODE, *arguments)
    return int(peak) * PEAK_UNIT, time.perf_counter() - start
