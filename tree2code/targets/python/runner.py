"""Execute a generated module in an isolated interpreter, and generate its pytest file."""

import ast
import json
import math
import pickle
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from tree2code.errors import ExecutionError
from tree2code.ir.merging import OutputKind, get_node_outputs
from tree2code.ir.program import Program
from tree2code.targets.python.generator import (
    FUNCTION_NAMES,
    Renderer,
    format_label_literal,
    format_literal,
)
from tree2code.targets.rendering import build_context
from tree2code.templating import render_template
from tree2code.tree import DictionaryColumn, Feature, FeatureKind, Tree
from tree2code.verification import input_formats
from tree2code.verification.cases import Cases
from tree2code.verification.input_formats import InputBatch, Sample
from tree2code.verification.runner import BatchResult, Predictions, Runner
from tree2code.verification.subprocesses import Process, start_process

DRIVER_PATH = Path(__file__).with_name("driver.py")


@contextmanager
def open_runner(program: Program[Any], path: Path) -> Iterator[Runner]:
    names = [FUNCTION_NAMES[kind] for kind in program.outputs]
    command = [sys.executable, "-I", "-S", "-B", str(DRIVER_PATH), str(path.resolve()), *names]
    with start_process(command, "it does not run") as process:
        yield PythonRunner(program, process)


@dataclass
class PythonRunner(Runner):
    program: Program[Any]
    process: Process
    version: str = f"Python {platform.python_version()}"

    def run_cases(self, cases: Cases, sample: Sample | None) -> Iterator[BatchResult]:
        tree, kinds = self.program.tree, self.program.outputs
        batches = [
            input_formats.build_typed_batch(tree, cases),
            input_formats.build_text_batch(tree, cases),
            input_formats.format_cases(tree, cases.sample_rows(2000), "other types", _format_other),
            *input_formats.build_sample_batches(self.program.model, sample),
        ]
        stdin = pickle.dumps([_pack_batch(tree, batch) for batch in batches])
        if not (stdout := self.process.read_output(stdin)):
            raise ExecutionError("it exits the interpreter")
        constants, results = json.loads(stdout)
        expected = [list(map(repr, _get_return_values(tree, kind))) for kind in kinds]
        for batch, actual in zip(batches, results, strict=True):
            predictions = [
                Predictions(f"{FUNCTION_NAMES[kind]}()", node_outputs, values, _parse_repr)
                for kind, node_outputs, values in zip(kinds, expected, actual, strict=True)
            ]
            yield BatchResult(batch, predictions)
        classes = () if tree.output_names else tree.outputs[0].values
        if constants != repr((tuple(feature.name for feature in tree.features), classes)):
            raise ExecutionError("its FEATURES or CLASSES are not the model's")


def generate_test_module(program: Program[Any], file_name: str, cases: Cases) -> str:
    """Return a pytest file for the module at the relative path `file_name`."""
    tree = program.tree
    batch = input_formats.build_typed_batch(tree, cases)
    columns = [
        DictionaryColumn(list(map(format_literal, values)), indices).to_list()
        for values, indices in batch.columns.values()
    ]
    expected = [_get_return_values(tree, kind) for kind in program.outputs]
    rows = (
        ([column[row] for column in columns], [_format_result(values[node]) for values in expected])
        for row, node in enumerate(batch.route_rows(tree).tolist())
    )
    context = {
        "renderer": Renderer(tree),
        "file_name": file_name,
        "columns": [tree.features[column].name for column in batch.columns],
        "function_names": [FUNCTION_NAMES[kind] for kind in program.outputs],
        "cases": rows,
    }
    return render_template("python/test.py.j2", build_context(program) | context)


def _pack_batch(tree: Tree, batch: InputBatch) -> object:
    names = [tree.features[column].name for column in batch.columns]
    columns = [(c.values, c.indices.astype("i").tobytes()) for c in batch.columns.values()]
    return names, columns, batch.row_count


def _get_return_values(tree: Tree, kind: OutputKind) -> list[Any]:
    values: list[Any] = list(get_node_outputs(tree, kind))
    if kind == "shares":
        return [{tree.classes[index]: weight for index, weight in pairs} for pairs in values]
    return values


def _format_result(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{format_literal(k)}: {v!r}" for k, v in value.items()) + "}"
    return format_label_literal(value)


def _parse_repr(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError:
        return text


def _format_other(feature: Feature, encoded: Any) -> list[Any]:
    """Return the types that data frames and database drivers pass."""
    value = input_formats.format_typed_value(feature, encoded)[0]
    if value is None:
        return [math.nan, Decimal("NaN")]
    if feature.kind is FeatureKind.TEXT:
        return [value, *(key for key, text in feature.numeric_aliases.items() if text == value)]
    if isinstance(value, str):
        return [value]
    if isinstance(value, date):
        return [datetime.combine(value, time.min), datetime.combine(value, time.max)]
    return [Decimal(value), float(value), *([int(value)] if float(value).is_integer() else [])]
