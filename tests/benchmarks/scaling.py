"""Time each command, option and file format at a usual size and at ten times that.

python -m tests.benchmarks.scaling                      all but the group below
python -m tests.benchmarks.scaling --only ten-million   needs 2 GB of disk

Growth of about 10x is in step with the job. The command line's times include its start-up.
"""

import logging
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import tree2code
from tests.benchmarks import formats, memory, workloads
from tests.benchmarks.measurement import TREE2CODE, format_duration, run_benchmarks
from tree2code.database.dialects import DIALECTS
from tree2code.visualization import FORMATS

HEADING = ("Work", "Usual size", "Command", "At 10x", "Growth", "API", "At 10x", "Growth")
MODEL, OTHER, DATA = "model.json", "other.json", "table.csv"
TEMPLATE = """{% for step in steps if step.kind == "return" %}
{{ step.answer.value | json }}
{% endfor %}
"""

LEARNING = [
    {},
    {"criterion": "gini"},
    {"criterion": "gain-ratio"},
    {"splits": "binary"},
    {"max_depth": 6},
    {"min_leaf": 20},
    {"max_leaves": 200, "search": "greedy"},
    {"max_leaves": 16},
    {"max_leaves": 16, "positive": "refer", "metric": "f1"},
    {"max_leaves": 16, "root": "f0", "monotonic": "f19:+accept"},
    {"prune": "error"},
    {"prune": "cost", "prune_strength": 0.001},
    {"balanced": True, "weight": "weight"},
    {"unseen": "review"},
    {"like": MODEL},
    {"cv": 5},
]
OTHER_EXTENSIONS = ("ts", "java", "go", "rs", "cs")
EMITTING = [
    *(("py", options) for options in ({}, {"probabilities": True, "rule_id": True})),
    *(("c", options) for options in ({}, {"probabilities": True, "rule_id": True})),
    ("c", {"c_batch": True, "c_type": "float"}),
    ("c", {"c_style": "misra"}),
    ("sql", {"dbt_ref": "t"}),
    *((extension, {}) for extension in OTHER_EXTENSIONS),
    *((extension, {"reasons": True}) for extension in ("py", "c", "sql", *OTHER_EXTENSIONS)),
    *(("sql", {"dialect": dialect}) for dialect in DIALECTS),
    ("sql", {"probabilities": True, "rule_id": True, "table": "t"}),
    ("sql", {"sql_plain": True, "table": "t", "view": "v", "names": "upper"}),
    *((extension, {"tests": True}) for extension in ("py", "c", "sql")),
]


class Work(NamedTuple):
    name: str
    arguments: list | None  # for the command line
    call: Callable | None  # the same through the API
    stdin: bytes = b""


def measure_growth(run, works, usual, quick, unit):
    """`works(run, size)` prepares files in the current directory, and yields what to time."""
    size = run.choose_size(usual, quick)
    with chdir(run.directory):
        # The API's first call also pays for imports, which would hide some of the growth.
        small = [_time_work(run, work, calls=2) for work in works(run, size)]
        large = [_time_work(run, work, calls=1) for work in works(run, 10 * size)]
    for (name, *before), (_, *after) in zip(small, large, strict=True):
        yield (
            name,
            f"{size:,} {unit}",
            *_format_growth(before[0], after[0]),
            *_format_growth(before[1], after[1]),
        )


def _time_work(run, work, calls):
    # `diff` and `lint` exit 1 for a finding; no other command here may.
    allowed = (0, 1) if work.name.startswith(("diff", "lint")) else (0,)
    command = work.arguments and partial(
        run.run_command, *TREE2CODE, *work.arguments, allowed=allowed, stdin=work.stdin
    )
    jobs = (command, 1), (work.call, calls)
    return work.name, *(
        job and run.time_best(job, max_runs=max_runs).seconds for job, max_runs in jobs
    )


def _format_growth(before, after):
    return (
        (format_duration(before), format_duration(after), f"{after / before:.1f}x")
        if before
        else ("",) * 3
    )


def _format_flags(options):
    pairs = ((f"--{name.replace('_', '-')}", value) for name, value in options.items())
    return [str(word) for pair in pairs for word in (pair[:1] if pair[1] is True else pair)]


def _format_name(command, options):
    return " ".join([command, *_format_flags(options)])


def _build_model_call(action, *arguments, **options):
    """Load the model, as the command has to, then act on it."""
    return lambda: action(tree2code.load(MODEL), *arguments, **options)


def _build_train(name, data, **options):
    arguments = (
        ["train", data, "-o", "out.json", *_format_flags(options)]
        if isinstance(data, str)
        else None
    )
    return Work(name, arguments, lambda: tree2code.train(data, **options).save("out.json"))


def _build_emit(extension, **options):
    path = f"out.{extension}"
    arguments = ["emit", MODEL, "-o", path, "--no-verify", "--reset=all", *_format_flags(options)]
    call_api = _build_model_call(tree2code.write, path, verify=False, reset="all", **options)
    return Work(_format_name(f"emit .{extension}", options), arguments, call_api)


def _build_verify(extension, data=None, **options):
    path = f"checked.{extension}"  # each work is timed before the next is prepared
    tree2code.write(tree2code.load(MODEL), path, verify=False, reset="all", **options)
    rows = {"data": data} if data else {}

    def call_api():
        if not (report := tree2code.verify(tree2code.load(MODEL), path, **rows)).ok:
            raise RuntimeError(str(report))

    name = _format_name(f"verify .{extension}", options | rows)
    return Work(name, ["verify", MODEL, path, *_format_flags(rows)], call_api)


def _build_show(format, **options):
    arguments = ["show", MODEL, "--format", format, *_format_flags(options)]
    call_api = _build_model_call(tree2code.Model.show, format, **options)
    return Work(f"show --format {format}", arguments, call_api)


def _build_diff(**options):
    def call_api():
        return str(tree2code.diff(tree2code.load(OTHER), tree2code.load(MODEL), **options))

    return Work(
        _format_name("diff", options), ["diff", OTHER, MODEL, *_format_flags(options)], call_api
    )


def _build_row_command(command):
    return Work(
        command, [command, MODEL, DATA], _build_model_call(getattr(tree2code.Model, command), DATA)
    )


def _save_models(table, **options):
    """The table, its model, and another learned from most of its rows."""
    workloads.write_csv(table, DATA)
    tree2code.train(table, **options).save(MODEL)
    tree2code.train(table[: len(table) * 9 // 10], **options).save(OTHER)


def list_training_work(run, rows):
    table = workloads.generate_table("mixed", rows, run.seed)
    table.insert(0, "weight", np.random.default_rng(run.seed).uniform(0.5, 2, rows).round(2))
    _save_models(table)
    for options in LEARNING:
        yield _build_train(_format_name("train", options), DATA, **options)


def list_tuning_work(run, rows):
    workloads.write_csv(workloads.generate_table("mixed", rows, run.seed), DATA)
    for options in ({"tune": True}, {"tune": True, "cv": 3}):
        yield _build_train(_format_name("train", options), DATA, **options)


def list_reading_work(writers, run, rows):
    table = workloads.generate_table("mixed", rows, run.seed)
    for name, write in writers.items():
        write(table, Path("table"))
        yield _build_train(f"train --max-depth 1 from {name}", "table", max_depth=1)


def list_source_work(run, rows):
    table = workloads.generate_table("mixed", rows, run.seed)
    content = Path(workloads.write_csv(table, DATA)).read_bytes()
    arguments = ["train", "-", "--max-depth", 1, "-o", "out.json"]
    yield Work("train --max-depth 1 from standard input", arguments, None, content)
    for name, convert in formats.IN_MEMORY.items():
        yield _build_train(f"train --max-depth 1 from {name}", convert(table), max_depth=1)


def list_prediction_work(run, rows):
    _save_models(workloads.generate_table("mixed", rows, run.seed), max_depth=4)
    yield from map(_build_row_command, ("predict", "evaluate"))
    yield Work("predict_proba", None, _build_model_call(tree2code.Model.predict_proba, DATA))
    for flags in (["-o", "out.parquet"], ["--explain"]):
        yield Work(" ".join(["predict", *flags]), ["predict", MODEL, DATA, *flags], None)
    yield from (_build_diff(data=DATA), _build_verify("py", DATA), _build_show("gains", data=DATA))


def _save_models_with_leaves(run, leaves):
    _save_models(
        workloads.generate_table("mixed", 20 * leaves, run.seed), max_leaves=leaves, search="greedy"
    )


def list_emit_work(run, leaves):
    _save_models_with_leaves(run, leaves)
    yield Work("load", None, partial(tree2code.load, MODEL))
    for extension, options in EMITTING:
        yield _build_emit(extension, **options)
    paths = ["fresh.py", "fresh.c", "fresh.sql"]
    tree2code.write(tree2code.load(MODEL), *paths, verify=False)
    yield Work("emit --check", ["emit", MODEL, "--check", *(f"-o{path}" for path in paths)], None)
    template = Path("leaves.j2")
    template.write_text(TEMPLATE, encoding="utf-8")
    arguments = ["emit", MODEL, "--template", template, "-o", "-"]
    yield Work("emit --template", arguments, _build_model_call(tree2code.emit, template=template))


def list_verify_work(run, leaves):
    _save_models_with_leaves(run, leaves)
    for extension, options in [("py", {}), ("c", {}), ("c", {"c_batch": True}), ("sql", {})]:
        yield _build_verify(extension, **options)
    yield _build_verify("sql", dialect="duckdb")
    yield from map(_build_verify, OTHER_EXTENSIONS)


def list_table_work(run, rule_count):
    _save_models_with_leaves(run, rule_count)
    Path("rules.csv").write_text(tree2code.load(MODEL).show("table"), encoding="utf-8")
    for command, function, *flags in [
        ("compile", tree2code.compile_table, "-o", "rules.json"),
        ("lint", tree2code.lint_table),
    ]:
        yield Work(command, [command, "rules.csv", *flags], partial(function, "rules.csv"))


def list_review_work(run, leaves):
    _save_models_with_leaves(run, leaves)
    yield from (_build_show(format) for format in FORMATS if format != "gains")
    yield _build_diff()
    for format in ("csv", "json"):
        yield Work(f"cases --format {format}", ["cases", MODEL, "--format", format], None)


def _generate_wide_table(rng, columns):
    table = pd.DataFrame(rng.normal(size=(2_000, columns)).round(3)).add_prefix("x")
    return table.assign(label=(table["x0"] + table["x1"] + rng.normal(size=2_000)) > 0), {}


def _generate_many_classes(rng, classes):
    table = pd.DataFrame(rng.random((20 * classes, 5)).round(6)).add_prefix("x")
    return table.assign(label=[f"class {n}" for n in (table["x0"] * classes).astype(int)]), {}


def _generate_many_categories(rng, categories):
    codes = rng.permutation(10 * categories) % categories
    labels = rng.choice(workloads.LABELS, categories)[codes]
    return pd.DataFrame({"x": [f"v{n}" for n in codes], "label": labels}), {"features": "x"}


def _generate_deep_table(_, depth):
    numbers = np.arange(depth + 1)
    return pd.DataFrame({"x": numbers, "label": numbers % 2}), {"features": "x"}


def list_shape_work(generate_table, run, size):
    table, options = generate_table(np.random.default_rng(run.seed), size)
    _save_models(table, **options)
    yield _build_train("train", DATA, **options)
    for extension in ("py", "c", "sql"):
        yield from (_build_emit(extension), _build_verify(extension))
    yield from (
        _build_row_command("predict"),
        _build_row_command("evaluate"),
        _build_show("text"),
        _build_show("html"),
        _build_diff(),
    )


def _build_group(works, usual, quick, unit):
    return partial(measure_growth, works=works, usual=usual, quick=quick, unit=unit)


GROUPS = {
    "train": _build_group(list_training_work, 10_000, 100, "rows"),
    "tune": _build_group(list_tuning_work, 1_000, 100, "rows"),
    "files": _build_group(partial(list_reading_work, formats.FILES), 20_000, 100, "rows"),
    "workbooks": _build_group(partial(list_reading_work, formats.WORKBOOKS), 2_000, 100, "rows"),
    "sources": _build_group(list_source_work, 20_000, 100, "rows"),
    "rows": _build_group(list_prediction_work, 20_000, 100, "rows"),
    "emit": _build_group(list_emit_work, 500, 10, "leaves"),
    "verify": _build_group(list_verify_work, 500, 10, "leaves"),
    "tables": _build_group(list_table_work, 150, 10, "rules"),
    "review": _build_group(list_review_work, 500, 10, "leaves"),
    "columns": _build_group(partial(list_shape_work, _generate_wide_table), 200, 2, "columns"),
    "classes": _build_group(partial(list_shape_work, _generate_many_classes), 100, 3, "classes"),
    "categories": _build_group(
        partial(list_shape_work, _generate_many_categories), 500, 10, "categories"
    ),
    "depth": _build_group(partial(list_shape_work, _generate_deep_table), 100, 5, "levels"),
}
MEMORY = {"memory": memory.measure_million_rows, "ten-million": memory.measure_ten_million_rows}

if __name__ == "__main__":
    logging.getLogger("tree2code").setLevel(logging.ERROR)
    tables = {HEADING: GROUPS, memory.HEADING: MEMORY}
    run_benchmarks(
        __doc__.splitlines()[0], tables, ("tree2code", "numpy", "pyarrow"), ["ten-million"]
    )
