"""Score a partitioned Parquet table with generated SQL. No Python runs on the executors.

    tree2code train examples/weather.csv -o play.sql --dialect spark
    python examples/spark/score.py play.sql days scored_days --demo

`--demo` runs locally, and first writes a small table to `days`. Without it, pass the
script to `spark-submit` to score a table on your cluster.
"""

import argparse
from itertools import product
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql.functions import expr

PARTITION = "month"
LOCAL_SETTINGS = {
    "spark.master": "local[2]",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
}


def write_demo_table(spark, path):
    days = product(
        ["2024-05", "2024-06"],
        ["sunny", "overcast", "rain", "fog", None],
        ["high", "normal"],
        ["calm", "windy"],
    )
    frame = spark.createDataFrame(list(days), [PARTITION, "outlook", "humidity", "wind"])
    frame.write.partitionBy(PARTITION).parquet(path)


def score_table():
    parser = argparse.ArgumentParser(description="Add a prediction to each row of a Parquet table.")
    parser.add_argument("sql", type=Path, help="written by tree2code with --dialect spark")
    parser.add_argument("table", help=f"a Parquet directory, partitioned by {PARTITION}")
    parser.add_argument("output", help="a new directory for the scored table")
    parser.add_argument("--demo", action="store_true", help="run locally on a synthetic table")
    arguments = parser.parse_args()

    builder = SparkSession.builder.appName("score")
    spark = builder.config(map=LOCAL_SETTINGS if arguments.demo else {}).getOrCreate()
    if arguments.demo:
        write_demo_table(spark, arguments.table)

    prediction = expr(arguments.sql.read_text(encoding="utf-8"))
    scored = spark.read.parquet(arguments.table).withColumn("prediction", prediction)
    scored.write.partitionBy(PARTITION).parquet(arguments.output)

    spark.read.parquet(arguments.output).groupBy(PARTITION, "prediction").count().show()
    spark.stop()


if __name__ == "__main__":
    score_table()
