"""Test your own implementation against a model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tree2code.errors import Disagreement
from tree2code.model import Model, StrPath, load_tree
from tree2code.pipeline.prediction import read_rows
from tree2code.verification.external import verify_function
from tree2code.verification.report import Report

type Classifier = Callable[[dict[str, Any]], object]


def assert_matches(
    model: Model | StrPath, function: Classifier, *, data: Any = None, **options: Any
) -> None:
    """Assert that `function(row)` returns the tree's label on test cases built from the tree.

    A row maps every feature to a finite float, str, int, bool or date, or to None if it is missing.
    `data` adds a sample of a table's raw rows. A failure shows the input, both labels and the path.
    """
    __tracebackhide__ = True
    tree = load_tree(model)
    sample = (
        None if data is None else read_rows(tree, data, options, all_features=True).get_sample()
    )
    report = Report(getattr(function, "__name__", "the function"), "called in this process")
    verify_function(
        tree, sample, report, lambda rows: [_call_classifier(function, r) for r in rows]
    )
    if report.failed:
        raise Disagreement(str(report))


def _call_classifier(function: Classifier, row: dict[str, Any]) -> object:
    try:
        label = function(row)
    except Exception as error:
        return f"raised {type(error).__name__}: {error}"
    return label.tolist() if isinstance(label, np.generic | np.ndarray) else label
