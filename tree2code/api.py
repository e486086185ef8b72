"""The public functions. Each keyword option has the name of its command-line flag."""

from pathlib import Path
from typing import Any

from tree2code.errors import InputError
from tree2code.formatting import quote_value
from tree2code.model import Model, StrPath, load_tree
from tree2code.options import validate_keywords
from tree2code.options.generation import DatabaseOptions, WriteOptions
lazy from tree2code.comparison.diff import Diff
lazy from tree2code.database.detection import is_database_source
lazy from tree2code.decision_tables.findings import Finding
lazy from tree2code.interop.tree_conversion import convert_sklearn_tree
lazy from tree2code.pipeline.database_rows import apply_source_defaults
lazy from tree2code.pipeline.decision_tables import TABLE_GROUPS, run_compilation, run_lint
lazy from tree2code.pipeline.generation import generate_text, write_outputs
lazy from tree2code.pipeline.identifiers import pin_identifiers
lazy from tree2code.pipeline.inspection import compare_models
lazy from tree2code.pipeline.output_plan import Output, plan_outputs, validate_destinations
lazy from tree2code.pipeline.prediction import logger
lazy from tree2code.pipeline.training import TRAINING_GROUPS, run_training
lazy from tree2code.pipeline.verification import verify_code
lazy from tree2code.targets.registry import EmitOptions
lazy from tree2code.verification.report import Report


def train(data: Any, target: str | None = None, **options: Any) -> Model:
    """Train a tree on a path, a database URL, a data frame, a dict of columns or a list of dicts.

    `target` defaults to the last column. `options` are the reading and training options of
    `tree2code train`, such as `ignore=["id"]`, `max_depth=8` or `tune=True`.
    """
    validate_keywords(options, *TRAINING_GROUPS)
    if isinstance(like := options.get("like"), Model):
        options["like"] = like.tree
    if options.get("table") and not is_database_source(data, options):
        raise InputError("table needs a database URL, such as sqlite:///FILE")
    result = run_training(data, options | {"target": target})
    for column, reason in result.data.excluded_columns:
        logger.warning("excluded %s: %s", quote_value(column), reason)
    for message in [*result.data.diagnostics, *result.list_label_diagnostics()]:
        logger.warning("%s", message)
    defaults = result.scan.output_defaults if result.scan else frozendict()
    return Model(result.tree, dict(result.data.excluded_columns), result.cross_validation, defaults)


def compile_table(table: Any, **options: Any) -> Model:
    """Compile a decision table: a spreadsheet or DMN file, or rows in memory as for `train`.

    `options` are those of `tree2code compile`, such as `target=["carrier", "fee"]` or
    `hit_policy="first"`. Gaps and unreachable rules are logged as warnings.
    """
    validate_keywords(options, *TABLE_GROUPS)
    result = run_compilation(table, options)
    for message in [*result.table.raw.diagnostics, *result.list_warnings()]:
        logger.warning("%s", message)
    return Model(result.tree)


def lint_table(table: Any, **options: Any) -> list[Finding]:
    """Return a decision table's conflicts, unreachable rules, gaps and mergeable rules."""
    validate_keywords(options, *TABLE_GROUPS)
    parsed, findings = run_lint(table, options)
    for message in parsed.raw.diagnostics:
        logger.warning("%s", message)
    return findings


def load(path: StrPath) -> Model:
    """Read and validate a model file."""
    return Model(load_tree(path))


def from_sklearn(
    fitted: Any, *, feature_names: list[str] | None = None, target: str | None = None
) -> Model:
    """Convert a fitted DecisionTreeClassifier, alone or in a Pipeline after its encoders."""
    tree = convert_sklearn_tree(fitted, feature_names=feature_names, target=target)
    return Model(pin_identifiers(tree))


def emit(
    model: Model | StrPath,
    lang: str | None = None,
    *,
    template: StrPath | None = None,
    **options: Any,
) -> str:
    """Return the unverified, single-file code for `lang`, or the rendered `template`."""
    validate_keywords(options, EmitOptions)
    if (lang is None) == (template is None):
        raise InputError("emit needs either a language or a template")
    outputs = plan_outputs([], options, lang, Path(template) if template else None)
    (output,) = _apply_model_defaults(model, outputs)
    return generate_text(load_tree(model), output)


def write(model: Model | StrPath, *paths: StrPath, **options: Any) -> list[Report]:
    """Write each file in the language of its extension, and return the verification reports.

    `options` are those of `tree2code emit`, such as `verify=False`, `force=True` or `db=URL`.
    If verification fails, Disagreement is raised and no file is changed.
    """
    validate_keywords(options, EmitOptions, WriteOptions, DatabaseOptions)
    outputs = _apply_model_defaults(model, plan_outputs(map(Path, paths), options))
    validate_destinations(outputs, [model], options)
    results = write_outputs(load_tree(model), outputs, options)
    return [result.report for result in results if result.report is not None]


def _apply_model_defaults(model: Model | StrPath, outputs: list[Output]) -> list[Output]:
    if isinstance(model, Model) and model._source_defaults:
        return apply_source_defaults(outputs, {}, model._source_defaults)[0]
    return outputs


def verify(
    model: Model | StrPath, path: StrPath | None = None, *, data: Any = None, **options: Any
) -> Report:
    """Execute a generated file on test cases built from the tree, and on a sample of `data`.

    `options` are `db`, the reader's options, and `run`, a command to verify instead of a file.
    """
    if path is not None and options.get("run"):
        raise InputError("verify takes either a path or run")
    return verify_code(load_tree(model), [] if path is None else [Path(path)], data, options)[0]


def diff(old: Model | StrPath, new: Model | StrPath, data: Any = None, **options: Any) -> Diff:
    """Return every region in which two models' predictions differ, and the interface changes."""
    return compare_models(load_tree(old), load_tree(new), data, options)
