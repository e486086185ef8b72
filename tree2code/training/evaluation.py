"""Classification metrics and cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from tree2code import progress
from tree2code.errors import InputError
from tree2code.formatting import format_count, format_option
from tree2code.options.training import TrainingOptions
from tree2code.training.folds import assign_folds
from tree2code.training.trainer import train_tree
from tree2code.training.weights import quantize_weights
from tree2code.tree import LEAF, BoolArray, Dataset, FloatArray, IntArray, Label, Tree, route_rows
from tree2code.tree.segments import count_keys
lazy from tree2code.ir.reasons import Explainer


class RuleScore(NamedTuple):
    """Precision and lift are None if undefined."""

    rule_id: int
    label: Label
    conditions: str
    rows: float  # weighted
    coverage: float  # the fraction of all rows that the rule matches
    precision: float | None  # the fraction of those that have its label
    lift: float | None  # its precision over the frequency of its label in all rows


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Weighted metrics. Per-class values are in the order of `classes`, and None if undefined."""

    classes: tuple[Label, ...]
    rows: int
    confusion: FloatArray  # indexed by actual class and predicted class
    rules: tuple[RuleScore, ...] = ()  # only with `by_rule`

    @property
    def support(self) -> list[float]:
        return _convert_to_list(self.confusion.sum(axis=1))

    @property
    def accuracy(self) -> float:
        return min(float(self.confusion.trace() / self.confusion.sum()), 1.0)

    @property
    def baseline(self) -> float:
        """The accuracy of always predicting the majority class."""
        return max(self.support) / sum(self.support)

    @property
    def precision(self) -> list[float | None]:
        return self._divide_diagonal(self.confusion.sum(axis=0))

    @property
    def recall(self) -> list[float | None]:
        return self._divide_diagonal(self.confusion.sum(axis=1))

    def _divide_diagonal(self, totals: FloatArray) -> list[float | None]:
        pairs = zip(self.confusion.diagonal().tolist(), totals.tolist(), strict=True)
        return [correct / total if total else None for correct, total in pairs]

    def as_dict(self) -> dict[str, Any]:
        scores = zip(self.classes, self.precision, self.recall, self.support, strict=True)
        names = ("label", "precision", "recall", "support")
        return {
            "rows": self.rows,
            "accuracy": self.accuracy,
            "baseline": self.baseline,
            "classes": [dict(zip(names, values, strict=True)) for values in scores],
            "confusion": _convert_to_list(self.confusion),
        } | ({"rules": [rule._asdict() for rule in self.rules]} if self.rules else {})


def _convert_to_list(weights: FloatArray) -> list[Any]:
    """The items are `int` if all of `weights` are integers."""
    is_integer = np.all((weights == np.rint(weights)) & (weights < 2**53))
    return list((weights.astype(np.int64) if is_integer else weights).tolist())


def evaluate_predictions(
    actual: IntArray, predicted: IntArray, classes: Sequence[Label], weights: FloatArray | None
) -> Evaluation:
    """`actual` and `predicted` are indices into `classes`."""
    if not len(actual):
        raise InputError("there are no labeled rows to evaluate")
    keys = actual.astype(np.intp) * len(classes) + predicted
    order = slice(None) if weights is None else weights.argsort()  # a fixed summation order
    confusion = np.zeros((len(classes), len(classes)))
    np.add.at(confusion.ravel(), keys[order], 1.0 if weights is None else weights[order])
    return Evaluation(tuple(classes), len(actual), confusion)


def evaluate_rules(
    tree: Tree, nodes: IntArray, actual: IntArray, weights: FloatArray | None
) -> tuple[RuleScore, ...]:
    """Score each leaf, and each split at which a row terminates. `nodes` holds those nodes."""
    quantized, explainer = quantize_weights(weights), Explainer(tree)
    units = np.ones(len(nodes), int) if quantized.units is None else quantized.units
    sizes = count_keys(nodes, tree.node_count, units)
    hits = count_keys(nodes, tree.node_count, units * (actual == tree.predictions[nodes]))
    row_counts = _convert_to_list(quantized.convert_units(np.maximum(sizes, 1)) * (sizes > 0))
    total = int(units.sum())
    frequencies = (np.bincount(actual, units, len(tree.classes)) / total).tolist()
    scores = []
    for node in np.flatnonzero((tree.feature == LEAF) | (sizes > 0)).tolist():
        label, size = tree.predictions[node], int(sizes[node])
        precision = int(hits[node]) / size if size else None
        lift = (
            precision / frequencies[label] if precision is not None and frequencies[label] else None
        )
        rule = int(tree.rule_ids[node]), tree.classes[label], explainer.explain_node(node)
        scores.append(RuleScore(*rule, row_counts[node], size / total, precision, lift))
    return tuple(scores)


@dataclass(frozen=True)
class CrossValidationScore:
    accuracy: float  # of the out-of-fold predictions
    baseline: float  # the accuracy of always predicting the majority class
    folds: int
    # By label, and None if undefined.
    precision: dict[Label, float | None] = field(hash=False)
    recall: dict[Label, float | None] = field(hash=False)


def cross_validate(
    dataset: Dataset, options: TrainingOptions, fold_count: int, unseen: Label | None = None
) -> CrossValidationScore:
    """`unseen` is the prediction for rows without a branch, instead of the majority class."""
    if fold_count > dataset.row_count:
        option, rows = format_option("cv", fold_count), format_count(dataset.row_count, "row")
        raise InputError(f"{option} needs a row for each fold, and the table has {rows}")
    [folds] = assign_folds(dataset, fold_count)
    predicted = np.empty(dataset.row_count, np.intp)
    for fold in range(fold_count):
        progress.report_progress("Cross-validating", fold / fold_count)
        with progress.listener.set(None):
            tree = train_tree(select_rows(dataset, folds != fold), options)
        held_out = select_rows(dataset, folds == fold)
        nodes = route_rows(tree, held_out.columns, held_out.row_count)
        predicted[folds == fold] = tree.with_unseen_label(unseen).predictions[nodes]
    classes = tree.with_unseen_label(unseen).classes
    scores = evaluate_predictions(dataset.labels, predicted, classes, dataset.weights)
    precision = dict(zip(dataset.classes, scores.precision, strict=False))
    recall = dict(zip(dataset.classes, scores.recall, strict=False))
    return CrossValidationScore(scores.accuracy, scores.baseline, fold_count, precision, recall)


def select_rows(dataset: Dataset, rows: BoolArray | IntArray) -> Dataset:
    columns = tuple(column[rows] for column in dataset.columns)
    weights = None if dataset.weights is None else dataset.weights[rows]
    return replace(dataset, columns=columns, labels=dataset.labels[rows], weights=weights)
