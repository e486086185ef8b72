"""Generated C against m2cgen's and emlearn's, for one tree, compiler and set of flags."""

from pathlib import Path
from typing import NamedTuple

import emlearn
import m2cgen
import numpy as np

import tree2code
from tests.benchmarks import workloads
from tests.benchmarks.comparison import (
    describe_leaves,
    fit_pipeline,
    format_comparison,
    validate_predictions,
)

DRIVER_PATH = Path(__file__).with_name("driver.c")
FEATURE_COUNT, CLASS_COUNT = workloads.FEATURES, len(workloads.LABELS)

# Each side's code is wrapped as the driver expects. Its own function is declared static, so that
# the object file holds the tree once. Labels are 0, 1 and 2, which every side returns as they are.
TREE2CODE = """{code}
_Static_assert(sizeof(ours_input) == {width} * sizeof({number}), "a row is a plain array");
_Static_assert(sizeof(ours_class) == sizeof(int), "a prediction is an int");
"""
TREE2CODE_ROW = "int classify(const void *row) { return ours_predict(row); }\n"
TREE2CODE_BATCH = """void classify_many(const void *rows, size_t count, int *predictions) {
    ours_predict_many(rows, count, (ours_class *)predictions);
}
"""
M2CGEN = """static void score(double *input, double *output);
{code}
static int get_argmax(const void *row) {{
    double probabilities[{classes}];
    int best = 0;
    score((double *)row, probabilities);
    for (int i = 1; i < {classes}; i++) if (probabilities[i] > probabilities[best]) best = i;
    return best;
}}
"""
M2CGEN_ROW = "int classify(const void *row) { return get_argmax(row); }\n"
M2CGEN_BATCH = f"""void classify_many(const void *rows, size_t count, int *predictions) {{
    for (size_t i = 0; i < count; i++) {{
        predictions[i] = get_argmax((const double *)rows + i * {FEATURE_COUNT});
    }}
}}
"""
# The tree's own function, without the vote among trees that emlearn wraps it in.
EMLEARN = """#include <stdint.h>
static int32_t peer_predict(const float *features, int32_t features_length);
{code}
int classify(const void *row) {{ return peer_tree_0(row, {width}); }}
"""


class Measurement(NamedTuple):
    seconds: float  # per row
    predictions: np.ndarray


def measure_batch(run):
    pipeline, rows, expected = _build_workload(run)
    rows = rows.astype(np.float64)
    peer_result = _measure_time(run, _generate_with_m2cgen(pipeline) + M2CGEN_BATCH, rows, "-DBULK")
    own_result = _measure_time(
        run,
        _generate_with_tree2code(pipeline, "double", c_batch=True) + TREE2CODE_BATCH,
        rows,
        "-DBULK",
    )
    validate_predictions(expected, own_result.predictions, m2cgen=peer_result.predictions)
    title = f"C in bulk, {describe_leaves(pipeline)}, time per row"
    yield format_comparison(title, "m2cgen", peer_result.seconds, own_result.seconds, 2)


def measure_single_row(run):
    pipeline, rows, expected = _build_workload(run)
    converted = emlearn.convert(pipeline[-1], method="inline", dtype="float")
    emlearn_code = converted.save(name="peer", include_proba=False)
    for peer, number, peer_source in [
        ("m2cgen", "double", _generate_with_m2cgen(pipeline) + M2CGEN_ROW),
        ("emlearn", "float", EMLEARN.format(code=emlearn_code, width=FEATURE_COUNT)),
    ]:
        own_source = _generate_with_tree2code(pipeline, number) + TREE2CODE_ROW
        typed = rows.astype(np.float64 if number == "double" else np.float32)
        peer_result, own_result = (
            _measure_time(run, peer_source, typed),
            _measure_time(run, own_source, typed),
        )
        validate_predictions(expected, own_result.predictions, **{peer: peer_result.predictions})
        title = f"C, one row of {number}s, {describe_leaves(pipeline)}"
        yield format_comparison(title, peer, peer_result.seconds, own_result.seconds, 1)
        sizes = _measure_size(run, peer_source), _measure_size(run, own_source)
        yield format_comparison(
            "The same, code and data with `-Os`", peer, *sizes, 1, "{:,} B".format
        )


def _build_workload(run):
    sizes = run.choose_size(512, 32), run.choose_size(200_000, 2_000)
    pipeline, rows = fit_pipeline(run, "numeric", *sizes, coded_labels=True)
    return pipeline, rows.to_numpy(), pipeline.predict(rows)


def _generate_with_tree2code(pipeline, number, **options):
    model = tree2code.from_sklearn(pipeline)
    code = tree2code.emit(model, "c", name="ours", c_type=number, **options)
    return TREE2CODE.format(code=code, width=FEATURE_COUNT, number=number)


def _generate_with_m2cgen(pipeline):
    return M2CGEN.format(code=m2cgen.export_to_c(pipeline[-1]), classes=CLASS_COUNT)


def _compile_source(run, source, optimization_flag):
    (run.directory / "tree.c").write_text(source, encoding="utf-8")
    run.run_command("cc", optimization_flag, "-c", "tree.c")


def _measure_time(run, source, rows, *flags):
    _compile_source(run, source, "-O2")
    run.run_command("cc", "-O2", *flags, DRIVER_PATH, "tree.o", "-o", "driver")
    rows.tofile(run.directory / "rows")
    seconds = run.run_command(
        run.directory / "driver", "rows", rows[0].nbytes, len(rows), "predictions"
    )
    return Measurement(float(seconds), np.fromfile(run.directory / "predictions", np.intc))


def _measure_size(run, source):
    _compile_source(run, source, "-Os")
    text, data, *_ = run.run_command("size", "tree.o").splitlines()[1].split()
    return int(text) + int(data)
