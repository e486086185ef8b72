"""Score a grown tree on held-out rows, at every pruning strength of a grid."""

from collections.abc import Mapping, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from tree2code.options.training import PruneMethod, TrainingOptions
from tree2code.training.encoded_dataset import EncodedDataset
from tree2code.training.greedy.growth import grow_trees
from tree2code.training.node_store import NodeStore
from tree2code.training.pruning import Pruner
from tree2code.tree import FloatArray, IntArray, route_rows
from tree2code.tree.segments import count_keys

MAX_STORE_CELLS = 1 << 21  # the trees of several folds grow together, up to this many cells

type PruningGrid = Mapping[PruneMethod, Sequence[float]]


class Fold(NamedTuple):
    training_rows: IntArray
    held_out_rows: IntArray


def build_folds(data: EncodedDataset, assignment: IntArray, fold_count: int) -> list[Fold]:
    """Return the first `fold_count` folds of `assignment`."""
    rows = data.list_rows()
    indices = assignment[rows]
    return [Fold(rows[indices != fold], rows[indices == fold]) for fold in range(fold_count)]


def score_prunings(
    data: EncodedDataset, folds: Sequence[Fold], options: TrainingOptions, grid: PruningGrid
) -> FloatArray:
    """Grow a greedy tree for each fold, and return its `score_store`."""
    cell_count = len(folds[0].training_rows) * max(data.feature_count, 1)
    group_size = max(MAX_STORE_CELLS // cell_count, 1) if options.max_leaves is None else 1
    scores = []
    for group in batched(folds, group_size, strict=False):
        store = grow_trees(data, [fold.training_rows for fold in group], options)
        scores.append(score_store(data, store, group, options, grid))
    return np.hstack(scores)


def score_store(
    data: EncodedDataset,
    store: NodeStore,
    folds: Sequence[Fold],
    options: TrainingOptions,
    grid: PruningGrid,
) -> FloatArray:
    """Return the misclassified held-out weight and the leaf count, each by fold and grid point."""
    pruner = Pruner(store, len(folds), data.row_weight, keeps_roots=options.root is not None)
    is_kept = np.hstack([pruner.select_splits(*item) for item in grid.items()])
    errors = pruner.sum_nodes(is_kept, *_count_errors(data, store, folds))
    return np.stack(
        (errors, pruner.sum_nodes(is_kept, np.ones(len(is_kept)), np.zeros(len(is_kept))))
    )


def _count_errors(data: EncodedDataset, store: NodeStore, folds: Sequence[Fold]) -> FloatArray:
    """Return the held-out weight that each node misclassifies as a leaf, and as a split."""
    errors = np.zeros((2, len(store.label)))
    for root, (_, rows) in enumerate(folds):
        tree, store_indices = store.extract_tree(root)
        columns = {index: data.dataset.columns[index].take(rows) for index in tree.used_features}
        nodes = route_rows(tree, columns, len(rows))
        labels, units = data.labels.take(rows), data.gather_weights(rows)
        units = np.ones(len(rows), int) if units is None else units
        as_split = count_keys(nodes, tree.node_count, units * (labels != tree.label.take(nodes)))
        as_leaf = np.zeros(tree.node_count, np.int64)
        while len(nodes):
            np.add.at(as_leaf, nodes, units * (labels != tree.label.take(nodes)))
            active = nodes > 0
            nodes, labels, units = tree.parent.take(nodes[active]), labels[active], units[active]
        errors[:, store_indices] = as_leaf, as_split
    return errors
