"""Train a decision tree on a table and emit it as verified, standalone code."""

from tree2code.errors import Disagreement, InputError

# The imports are lazy so that `--help` is fast and scikit-learn stays optional.
lazy import tree2code.testing as testing  # noqa: F401
lazy from tree2code.api import (
    compile_table,
    diff,
    emit,
    from_sklearn,
    lint_table,
    load,
    train,
    verify,
    write,
)
lazy from tree2code.decision_tables.findings import Finding
lazy from tree2code.interop.estimator import ID3Classifier as ID3Classifier
lazy from tree2code.model import Model
lazy from tree2code.verification.report import Mismatch, Report

__version__ = "0.1.0"
__all__ = [
    "Disagreement",
    "Finding",
    "InputError",
    "Mismatch",
    "Model",
    "Report",
    "compile_table",
    "diff",
    "emit",
    "from_sklearn",
    "lint_table",
    "load",
    "train",
    "verify",
    "write",
]
