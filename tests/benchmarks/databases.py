"""Train on large tables where they are: 100,000,000 rows in DuckDB, and Spark against MLlib."""

import sys
import time

import tree2code
from tests.benchmarks.measurement import format_duration, run_benchmarks
from tests.database.spark_cluster import start_cluster

FEATURES = ["amount", "age", "score", "visits", "region", "plan", "device", "member"]
CATEGORICAL = ["region", "plan", "device"]
# Prints the peak resident memory of a command, in KiB on Linux.
PEAK_MEMORY_SCRIPT = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def build_rows_query(dialect, start, end):
    """Return mixed rows, as a function of the row number. One label in ten is flipped."""

    def format_uniform(salt):
        if dialect == "duckdb":
            return f"CAST(hash(hash(range), {salt}) % 1000003 AS BIGINT)"
        return f"pmod(xxhash64(id, {salt}), 1000003)"

    features = (
        f"{format_uniform(1)} / 1e2 AS amount, 18 + {format_uniform(2)} % 70 AS age, "
        f"{format_uniform(3)} / 1e6 AS score, {format_uniform(4)} % 30 AS visits, "
        f"'r' || ({format_uniform(5)} % 12) AS region, 'p' || ({format_uniform(6)} % 4) AS plan, "
        f"'d' || ({format_uniform(7)} % 6) AS device, {format_uniform(8)} % 3 = 0 AS member, "
        f"{format_uniform(9)} % 10 = 0 AS is_flipped"
    )
    rule = (
        "CASE WHEN plan = 'p0' THEN amount > 3000 + 40 * age "
        "WHEN region IN ('r1', 'r4', 'r7', 'r8') THEN score > 0.3 AND visits < 20 "
        "WHEN member THEN device IN ('d0', 'd3') ELSE age > 55 AND score < 0.8 END"
    )
    return (
        f"SELECT {', '.join(FEATURES)}, ({rule}) <> is_flipped AS churned "
        f"FROM (SELECT {features} FROM range({start}, {end})) AS generated"
    )


def measure_duckdb(run):
    import duckdb

    row_count = run.choose_size(100_000_000, 100_000)
    path, model_path = run.directory / "shop.duckdb", run.directory / "churn.json"
    with duckdb.connect(path) as connection:
        connection.execute(f"CREATE TABLE customers AS {build_rows_query('duckdb', 0, row_count)}")
    start = time.perf_counter()
    peak = run.run_command(
        *(sys.executable, "-c", PEAK_MEMORY_SCRIPT, sys.executable, "-m", "tree2code", "train"),
        *(f"duckdb:///{path}", "--table", "customers", "--max-leaves", 64, "-o", model_path),
        *run.choose_size((), ("--max-rows", 20_000)),
    )
    duration, model = format_duration(time.perf_counter() - start), tree2code.load(model_path)
    with duckdb.connect(path, read_only=True) as connection:
        expression = tree2code.emit(model, "sql", dialect="duckdb", rule_id=True)
        counts = connection.sql(
            f"SELECT rule_id, count(*) FROM (SELECT {expression}\nFROM customers) GROUP BY 1"
        ).fetchall()
        subset = connection.sql(f"FROM customers LIMIT {row_count // 10}").to_arrow_table()
    totals = [0] * model.tree.node_count
    for node, count in counts:
        for ancestor in model.tree.get_path(node):
            totals[ancestor] += count
    assert totals == model.tree.counts.totals.tolist() and totals[0] == row_count
    held_out = duckdb.sql(build_rows_query("duckdb", row_count, row_count * 11 // 10))
    scores = [
        m.evaluate(held_out).accuracy for m in (model, tree2code.train(subset, max_leaves=64))
    ]
    yield (
        f"DuckDB, {row_count:,} rows",
        f"{duration}, {int(peak) * 1024 / 1e9:.2f} GB, accuracy {scores[0]:.3%}",
        f"accuracy {scores[1]:.3%} from a tenth of the rows in memory",
    )


def compare_with_mllib(session, path, row_count, **options):
    """Return the seconds, held-out accuracy and leaf count of tree2code, then of MLlib."""
    from pyspark.ml import Pipeline
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import StringIndexer, VectorAssembler

    session.sql(build_rows_query("spark", 0, row_count)).write.parquet(str(path))
    frame = session.read.parquet(str(path))
    held_out = session.sql(build_rows_query("spark", row_count, row_count * 6 // 5))
    indexed = [f"{name}_index" for name in CATEGORICAL]
    pipeline = Pipeline(
        stages=[
            StringIndexer(inputCols=CATEGORICAL, outputCols=indexed),
            VectorAssembler(
                inputCols=[name for name in FEATURES if name not in CATEGORICAL] + indexed,
                outputCol="features",
            ),
            DecisionTreeClassifier(maxDepth=8, seed=0),
        ]
    )
    label = frame["churned"].cast("double")
    # Both first train on a few rows, so that neither is charged for warming up.
    pipeline.fit(frame.withColumn("label", label).limit(5000))
    tree2code.train(frame.limit(5000).toArrow(), max_leaves=8, splits="binary")

    start = time.perf_counter()
    fitted = pipeline.fit(frame.withColumn("label", label))
    mllib_seconds, leaf_count = time.perf_counter() - start, (fitted.stages[-1].numNodes + 1) // 2
    correct_count = fitted.transform(held_out).where("(prediction = 1) = churned").count()

    start = time.perf_counter()
    model = tree2code.train(frame, max_leaves=leaf_count, splits="binary", **options)
    seconds = time.perf_counter() - start
    assert model.tree.counts.totals[0] == row_count
    scores = model.evaluate(held_out)
    return (
        (seconds, scores.accuracy, model.n_leaves),
        (mllib_seconds, correct_count / scores.rows, leaf_count),
    )


def format_result(seconds, accuracy, leaf_count):
    return f"{format_duration(seconds)}, accuracy {accuracy:.3%}, {leaf_count} leaves"


def start_session(master):
    from pyspark.sql import SparkSession

    from tree2code.database.engines import SPARK_QUIET_SETTINGS

    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.executor.memory": "2g",
        "spark.sql.shuffle.partitions": "4",
    }
    builder = SparkSession.builder.master(master)
    return builder.config(map=SPARK_QUIET_SETTINGS | settings).getOrCreate()


def measure_spark(run, master="local[*]"):
    row_count = run.choose_size(5_000_000, 50_000)
    options = run.choose_size({}, {"max_rows": 20_000})
    with start_session(master) as session:
        results = compare_with_mllib(session, run.directory / "rows", row_count, **options)
    title = "Spark" if master.startswith("local") else "Spark cluster"
    yield (
        f"{title}, {row_count:,} rows",
        format_result(*results[0]),
        f"MLlib: {format_result(*results[1])}",
    )


def measure_spark_cluster(run):
    with start_cluster(run.directory) as url:
        yield from measure_spark(run, url)


if __name__ == "__main__":
    run_benchmarks(
        __doc__,
        {
            ("Table", "tree2code", "Reference"): {
                "spark": measure_spark,
                "cluster": measure_spark_cluster,
                "duckdb": measure_duckdb,
            }
        },
        ["duckdb", "pyspark"],
        on_request=("cluster", "duckdb"),
    )
