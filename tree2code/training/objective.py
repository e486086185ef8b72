"""Resolve the options that name classes and features. Derive class weights, counts and labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tree2code.errors import InputError
from tree2code.formatting import format_label, format_list, format_option, quote_value
from tree2code.options.training import TrainingOptions
from tree2code.training.weights import quantize_weights
from tree2code.tree import (
    LEAF,
    ClassCounts,
    Feature,
    FloatArray,
    IntArray,
    Label,
    RaggedArray,
    Tree,
)
from tree2code.tree.segments import argmax_segments, count_unique_keys, find_equal_segments

TIE_TOLERANCE = 1e-9  # relative; weighted counts this close are tied


def find_class(classes: Sequence[Label], label: object, option_name: str) -> int:
    """Return the index of the class that an option names, in any unambiguous letter case."""
    texts, text = list(map(format_label, classes)), format_label(label).strip()
    matches = [index for index, other in enumerate(texts) if other == text] or [
        index for index, other in enumerate(texts) if other.casefold() == text.casefold()
    ]
    if len(matches) != 1:
        raise InputError(
            f"{format_option(option_name)} names the label {quote_value(text)}, but the labels are "
            f"{format_list(list(map(quote_value, texts)))}"
        )
    return matches[0]


def find_feature(features: Sequence[Feature], name: str, option_name: str) -> int:
    names = [feature.name for feature in features]
    if name not in names:
        raise InputError(
            f"{format_option(option_name)} names {quote_value(name)}, which is not a feature"
        )
    return names.index(name)


def find_positive_class(
    options: TrainingOptions, classes: Sequence[Label], totals: FloatArray
) -> int:
    """Without `positive`, it is the rarer of two classes."""
    if options.positive is not None:
        return find_class(classes, options.positive, "positive")
    if np.count_nonzero(totals) > 2:
        raise InputError(
            f"{format_option('metric', 'f1')} needs {format_option('positive')} "
            "when there are more than two classes"
        )
    return len(totals) - 1 - int(np.where(totals > 0, totals, np.inf)[::-1].argmin())


def compute_class_weights(
    options: TrainingOptions, classes: Sequence[Label], totals: FloatArray, f1_score: float
) -> FloatArray:
    """`totals` holds the weight of each class. `f1_score` is the score that a tree can reach."""
    weights = np.ones(len(totals))
    if options.positive is not None or options.metric == "f1":
        positive = find_positive_class(options, classes, totals)
    if options.resolved_metric == "f1":
        # F1 is greatest if a leaf is positive where its precision exceeds half the F1 score.
        weights[positive] = (2 - f1_score) / f1_score
    elif options.resolved_metric == "balanced-accuracy":
        np.divide(totals.sum(), totals, out=weights, where=totals > 0)
        if options.positive is not None and 0 < totals[positive] < totals.sum():
            others = np.arange(len(totals)) != positive
            weights[others] = totals.sum() / totals[others].sum()
    for label, cost in options.costs.items():
        weights[find_class(classes, label, "cost")] *= cost
    return weights


def compute_best_f1(tree: Tree, options: TrainingOptions) -> float:
    """Return the greatest F1 score on the training rows over all labelings of the leaves."""
    if options.resolved_metric != "f1":
        return 1.0
    positive = find_positive_class(options, tree.classes, _get_root_counts(tree))
    is_leaf = tree.feature == LEAF
    hits, sizes = tree.counts.get_class_weights(positive)[is_leaf], tree.counts.totals[is_leaf]
    order = np.argsort(-hits / sizes, kind="stable")
    return float((2 * hits[order].cumsum() / (sizes[order].cumsum() + hits.sum())).max()) or 1.0


def compute_tree_class_weights(tree: Tree) -> FloatArray:
    options = TrainingOptions.from_values(tree.options)
    f1_score = compute_best_f1(tree, options)
    return compute_class_weights(options, tree.classes, _get_root_counts(tree), f1_score)


def _get_root_counts(tree: Tree) -> FloatArray:
    return np.asarray(tree.counts.to_dense(np.array([0]), len(tree.classes))[0])


def compute_label_scores(tree: Tree) -> ClassCounts:
    """Return the class-weighted counts. A node predicts the class with the highest."""
    options, counts = TrainingOptions.from_values(tree.options), tree.counts
    scores = counts.weights * compute_tree_class_weights(tree)[counts.classes.values]
    if options.resolved_metric == "f1":
        # The positive class competes with the sum of the others, so it is scaled to their maximum.
        positive = find_positive_class(options, tree.classes, _get_root_counts(tree))
        is_positive = counts.classes.values == positive
        others, starts = np.where(is_positive, 0, scores), counts.classes.offsets[:-1]
        sums, ratios = np.add.reduceat(others, starts), np.ones(tree.node_count)
        np.divide(np.maximum.reduceat(others, starts), sums, out=ratios, where=sums > 0)
        scores[is_positive] *= ratios[counts.classes.segment_indices[is_positive]]
    return ClassCounts(counts.classes, scores)


def count_rows(tree: Tree, nodes: IntArray, labels: IntArray, weights: FloatArray | None) -> Tree:
    """Return `tree` with the counts and labels of the rows that terminate at `nodes`.

    Every leaf must get a row.
    """
    class_count, quantized = len(tree.classes), quantize_weights(weights)
    keys: IntArray = nodes.astype(np.int64) * class_count + labels
    units, parts = quantized.units, []
    for level in reversed(tree.levels):
        keys, units = count_unique_keys(keys, level.stop * class_count, units)
        start = keys.searchsorted(level.start * class_count)
        parts.append((keys[start:].copy(), units[start:]))
        level_nodes, classes = np.divmod(keys[start:], class_count)
        keys[start:] = tree.parent[level_nodes].astype(np.int64) * class_count + classes
    keys, units = map(np.concatenate, zip(*reversed(parts), strict=True))
    ragged = RaggedArray(find_equal_segments(keys // class_count)[1], keys % class_count)
    tree = replace(tree, counts=ClassCounts(ragged, quantized.convert_units(units)))
    log_scores = np.log(compute_label_scores(tree).weights)
    best, _ = argmax_segments(ragged.segment_indices, log_scores, TIE_TOLERANCE)
    return replace(tree, label=ragged.values[best])
