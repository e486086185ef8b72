"""Time tree2code beside its peers, on the same work in the same run.

pip install -r tests/benchmarks/requirements.txt
python -m tests.benchmarks.speed
"""

from tests.benchmarks import generated, generated_c, learners
from tests.benchmarks.comparison import HEADING
from tests.benchmarks.measurement import run_benchmarks

GROUPS = {
    "train-categories": learners.measure_categories,
    "train-leaves": learners.measure_best_first,
    "train-numbers": learners.measure_numbers,
    "tune": learners.measure_tuning,
    "command-small": learners.measure_small_command,
    "command-large": learners.measure_large_command,
    "command-adult": learners.measure_adult_command,
    "predict": learners.measure_prediction,
    "emit": generated.measure_emit,
    "c-bulk": generated_c.measure_batch,
    "c-row": generated_c.measure_single_row,
    "python": generated.measure_python,
    "sqlite": generated.measure_sqlite,
    "duckdb": generated.measure_duckdb,
}
NEED_ADULT = ("tune", "command-adult")
PACKAGES = (
    *("tree2code", "numpy", "pyarrow", "pandas", "scikit-learn", "lightgbm"),
    *("m2cgen", "emlearn", "duckdb"),
)

if __name__ == "__main__":
    skipped = () if learners.ADULT.exists() else NEED_ADULT
    if skipped:
        print(f"Not run, as {learners.ADULT} is absent: {', '.join(skipped)}.\n")
    run_benchmarks(__doc__.splitlines()[0], {HEADING: GROUPS}, PACKAGES, on_request=skipped)
