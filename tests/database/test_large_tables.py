"""The benchmarks' tables, in processes of their own: a process has only one Spark master."""

import re
import subprocess
import sys

import pytest
from pyarrow import parquet

import tree2code
from tests import servers
from tests.database.spark_cluster import start_cluster
from tests.database.stores import assert_exact_counts, generate_orders
from tests.support import ROOT

pytestmark = pytest.mark.long


def run_benchmark(name):
    """Return the benchmark's output, and the two accuracies in it."""
    command = [sys.executable, "-m", "tests.benchmarks.databases", "--only", name]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    print(process.stdout)
    return process.stdout, list(map(float, re.findall(r"accuracy ([\d.]+)%", process.stdout)))


def test_100_million_rows_train_within_2_gb():
    output, (accuracy, reference) = run_benchmark("duckdb")
    assert float(re.search(r"([\d.]+) GB, accuracy", output)[1]) < 2
    assert accuracy >= reference - 0.1


def test_a_spark_cluster_is_at_least_as_accurate_as_mllib():
    servers.import_driver("pyspark")
    _, (accuracy, reference) = run_benchmark("cluster")
    assert accuracy >= reference


def test_the_command_line_trains_and_verifies_on_a_spark_cluster(tmp_path):
    table = generate_orders(4000)
    parquet.write_table(table, tmp_path / "orders.parquet")
    with start_cluster(tmp_path) as url:
        settings = "spark.driver.host=127.0.0.1&spark.sql.shuffle.partitions=2"
        command = [sys.executable, "-m", "tree2code", "train", f"{url}?{settings}"]
        command += ["--query", f"SELECT * FROM parquet.`{tmp_path}/orders.parquet`"]
        command += ["--max-rows", "1000", "--max-depth", "3", "-o", "m.json", "-o", "m.sql"]
        (working_directory := tmp_path / "work").mkdir()
        process = subprocess.run(command, cwd=working_directory, capture_output=True, text=True)
    assert process.returncode == 0 and "Spark" in process.stderr, process.stderr
    assert sorted(path.name for path in working_directory.iterdir()) == ["m.json", "m.sql"]
    assert_exact_counts(tree2code.load(working_directory / "m.json"), table)
