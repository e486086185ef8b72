"""What the benchmarks share: their arguments, the clock and the report."""

import argparse
import compileall
import gc
import os
import platform
import sqlite3
import subprocess
import sys
import tempfile
import time
import traceback
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import tree2code

TREE2CODE = (sys.executable, "-m", "tree2code")
MAX_RUNS = 20
TIME_BUDGET_SECONDS = 4  # no further run starts after this much time on one piece of work


class Timed(NamedTuple):
    seconds: float
    result: Any


@dataclass(frozen=True)
class Run:
    seed: int
    quick: bool
    directory: Path

    def choose_size(self, full, quick):
        return quick if self.quick else full

    def time_best(self, work, prepare=tuple, max_runs=MAX_RUNS):
        """The fastest of a few runs. `prepare` gives each run's arguments, outside the timing."""
        times = []
        while len(times) < self.choose_size(max_runs, 1) and sum(times) < TIME_BUDGET_SECONDS:
            result, arguments = None, prepare()
            gc.collect()
            start = time.perf_counter()
            result = work(*arguments)
            times.append(time.perf_counter() - start)
        return Timed(min(times), result)

    def run_command(self, *arguments, allowed=(0,), stdin=b""):
        """Run a program in the temporary directory, and return what it printed."""
        arguments = list(map(str, arguments))
        process = subprocess.run(
            arguments, cwd=self.directory, input=stdin, capture_output=True, check=False
        )
        if process.returncode not in allowed or b"Traceback" in process.stderr:
            stderr = process.stderr.decode(errors="replace")[-4000:]
            raise RuntimeError(f"{' '.join(arguments)} exited with {process.returncode}:\n{stderr}")
        return process.stdout


def format_duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e3), ("µs", 1e6)):
        if seconds * scale >= 1:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def run_benchmarks(description, tables, packages, on_request=()):
    """Print Markdown tables, row by row. `tables` maps each heading to its groups of rows."""
    names = [name for groups in tables.values() for name in groups]
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", action="append", choices=names, help="can repeat")
    parser.add_argument("--seed", type=int, default=0, help="picks the synthetic tables")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to check that it runs")
    arguments = parser.parse_args()
    selected = arguments.only or [name for name in names if name not in on_request]

    # pip compiled the peers, but an editable install may have no bytecode.
    compileall.compile_dir(Path(tree2code.__file__).parent, quiet=1)
    failed = []
    for heading, groups in tables.items():
        if chosen := [name for name in groups if name in selected]:
            _print_row(heading)
            _print_row(["---"] * len(heading))
            failed += [name for name in chosen if not _print_group(groups[name], arguments)]
            print()
    print(f"Seed {arguments.seed}. {_describe_hardware()}.\n\n{_describe_versions(packages)}.")
    if arguments.quick:
        print("\nThis was a quick run on tiny tables: the figures mean nothing.")
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


def _print_group(group, arguments):
    with tempfile.TemporaryDirectory() as directory:
        try:
            for row in group(Run(arguments.seed, arguments.quick, Path(directory))):
                _print_row(row)
        except Exception:  # one failure should not cost the other groups' measurements
            traceback.print_exc()
            return False
    return True


def _print_row(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def _describe_hardware():
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    processor = names[0] if names else platform.machine()
    return f"{processor}, {count_cores()} cores, {memory:.0f} GB, {platform.system()}"


def count_cores():
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def _describe_versions(packages):

    compiler = subprocess.run(["cc", "--version"], capture_output=True, text=True, check=True)
    versions = [f"Python {platform.python_version()}", f"SQLite {sqlite3.sqlite_version}"]
    versions += [f"{name} {metadata.version(name)}" for name in packages]
    return ", ".join([*versions, compiler.stdout.splitlines()[0]])
