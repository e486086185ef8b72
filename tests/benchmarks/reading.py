"""The whole `train` command from each text format, and the reader's share of a large CSV.

Run `python -m tests.benchmarks.reading` from the project's root.
"""

from functools import partial

from tests.benchmarks import formats, workloads
from tests.benchmarks.measurement import TREE2CODE, format_duration, run_benchmarks
from tree2code.data.training_data import read_training_data
from tree2code.options.data import ColumnOptions, ReadOptions


def time_training(run, path):
    command = (*TREE2CODE, "train", path, "--max-depth", 8, "-o", "model.json")
    return run.time_best(partial(run.run_command, *command)).seconds


def measure_formats(run):
    row_count = run.choose_size(200_000, 200)
    table, seconds = workloads.generate_table("mixed", row_count, run.seed), {}
    for name in ("CSV", "JSON", "JSON Lines", "ARFF"):
        formats.FILES[name](table, path := run.directory / "table")
        seconds[name] = time_training(run, path)
        ratio = f"{seconds[name] / seconds['CSV']:.2f}x CSV"
        yield f"`train` from {name}, {row_count:,} rows", format_duration(seconds[name]), ratio


def measure_reading_share(run):
    row_count = run.choose_size(1_000_000, 200)
    table = workloads.generate_table("mixed", row_count, run.seed)
    path = workloads.write_csv(table, run.directory / "table.csv")
    reading = run.time_best(partial(read_training_data, path, ReadOptions(), ColumnOptions()))
    share = f"{reading.seconds / time_training(run, path):.0%} of `train`"
    yield f"Reading a CSV of {row_count:,} rows", format_duration(reading.seconds), share


if __name__ == "__main__":
    groups = {"formats": measure_formats, "share": measure_reading_share}
    run_benchmarks(__doc__.splitlines()[0], {("Work", "Time", "Ratio"): groups}, ("pyarrow",))
