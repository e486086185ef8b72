"""Train a tree: weight the classes, tune, grow, prune and apply the constraints."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tree2code.errors import InputError
from tree2code.formatting import format_choices, format_option
from tree2code.limits import MAX_NODES
from tree2code.options.training import TrainingOptions
from tree2code.training.encoded_dataset import EncodedDataset
from tree2code.training.greedy.growth import grow_trees
from tree2code.training.node_store import NodeStore
from tree2code.training.objective import (
    compute_best_f1,
    compute_class_weights,
    count_rows,
    find_feature,
)
from tree2code.training.pruning import DEFAULT_ERROR_STRENGTH, Pruner
from tree2code.training.thresholds import round_to_float32
from tree2code.training.tuning import HyperparameterTuner, TradeOffPoint
from tree2code.training.type_narrowing import annotate_feature
from tree2code.tree import Dataset, FloatArray, IntArray, Tree, route_rows
lazy from tree2code.training.lookahead.learner import LookaheadLearner
lazy from tree2code.training.monotonic_repair import enforce_monotonicity
lazy from tree2code.training.monotonicity import label_monotonically, parse_constraints

PILOT_LEAVES = 16  # of the tree that estimates the F1 score


class FittedTree(NamedTuple):
    tree: Tree
    trade_off: list[TradeOffPoint]


def train_tree(dataset: Dataset, options: TrainingOptions) -> Tree:
    return fit_tree(dataset, options).tree


def fit_tree(dataset: Dataset, options: TrainingOptions) -> FittedTree:
    constraints = (
        parse_constraints(options, dataset.features, dataset.classes) if options.monotonic else []
    )
    if options.root is not None:
        find_feature(dataset.features, options.root, "root")
    data, trade_off = encode_dataset(dataset, options), []
    if options.tune or (options.prune == "cost" and options.prune_strength is None):
        tuner = HyperparameterTuner(data, options)
        options, trade_off = (
            replace(tuner.select_options(), tune=options.tune),
            tuner.list_trade_off(),
        )
    if options.select_search(data.class_count) == "lookahead":
        options = replace(options, search="lookahead", splits="binary")
    else:  # `search` is recorded only where it could have been lookahead
        options = replace(options, search="greedy" if options.max_leaves or options.tune else None)
    store = _grow_store(data, options)
    tree, nodes = store.extract_tree()
    tree = replace(tree, options=options.get_non_defaults())
    _validate_size(tree, options)

    conflicts = set(tree.feature[store.has_float32_conflict[nodes]].tolist())
    if data.weights is not data.raw_weights or options.resolved_metric == "f1":
        terminal_nodes = route_rows(tree, dataset.columns, dataset.row_count)
        tree = count_rows(tree, terminal_nodes, dataset.labels, dataset.weights)
    if constraints:
        tree = enforce_monotonicity(tree, dataset, constraints)
        conflicts = _find_float32_conflicts(tree, dataset)
    features = tuple(
        annotate_feature(feature, dataset.columns[index], index in conflicts)
        for index, feature in enumerate(dataset.features)
    )
    return FittedTree(replace(tree, features=features), trade_off)


def recount_tree(tree: Tree, nodes: IntArray, labels: IntArray, weights: FloatArray | None) -> Tree:
    """Keep the splits, and derive the counts and labels from rows that terminate at `nodes`."""
    tree, options = (
        count_rows(tree, nodes, labels, weights),
        TrainingOptions.from_values(tree.options),
    )
    if not options.monotonic:
        return tree
    return label_monotonically(tree, parse_constraints(options, tree.features, tree.classes)).tree


def encode_dataset(dataset: Dataset, options: TrainingOptions) -> EncodedDataset:
    """Encode `dataset` with the class weights that `options` imply."""
    data, f1_score = EncodedDataset(dataset), 1.0
    if options.resolved_metric == "f1":
        pilot_options = TrainingOptions(splits="binary", max_leaves=PILOT_LEAVES)
        pilot, _ = grow_trees(data, [data.list_rows()], pilot_options).extract_tree()
        f1_score = compute_best_f1(pilot, options)
    data.set_class_weights(
        compute_class_weights(options, dataset.classes, data.sum_classes(), f1_score)
    )
    return data


def _grow_store(data: EncodedDataset, options: TrainingOptions) -> NodeStore:
    if options.search == "lookahead" and options.max_leaves:
        [store] = LookaheadLearner(data, data.list_rows(), options).search_trees(
            [options.max_leaves]
        )
    else:
        store = grow_trees(data, [data.list_rows()], options, "Growing the tree")
    if not options.prune:
        return store
    strength = DEFAULT_ERROR_STRENGTH if options.prune_strength is None else options.prune_strength
    pruner = Pruner(store, 1, data.row_weight, keeps_roots=options.root is not None)
    return store.keep_splits(pruner.select_splits(options.prune, [strength])[:, 0])


def _validate_size(tree: Tree, options: TrainingOptions) -> None:
    limits = format_choices(list(map(format_option, ("max_depth", "min_leaf", "max_leaves"))))
    if tree.node_count > MAX_NODES:
        raise InputError(
            f"the tree has {tree.node_count:,} nodes and a model may have {MAX_NODES:,}; "
            f"limit it with {limits}"
        )
    if options.root is not None and tree.node_count == 1 and len(tree.counts.weights) > 1:
        raise InputError(
            f"{format_option('root', options.root)} cannot split the rows: the column has one "
            f"value, or each of its splits breaks {limits}"
        )


def _find_float32_conflicts(tree: Tree, dataset: Dataset) -> set[int]:
    """Return the features of which a training value would cross some threshold in float32."""
    conflicts = set()
    for index, thresholds in tree.feature_thresholds.items():
        values = dataset.columns[index]
        if np.any(
            np.searchsorted(thresholds, values)
            != np.searchsorted(thresholds, round_to_float32(values))
        ):
            conflicts.add(index)
    return conflicts
