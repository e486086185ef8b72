"""Diagnostics about how a tree fits its training rows. Each names something for the user to do."""

import numpy as np

from tree2code.formatting import format_count, format_label, format_list, format_option, quote_value
from tree2code.options.training import TrainingOptions
from tree2code.tree import LEAF, Dataset, Tree, route_rows
from tree2code.tree.segments import count_keys
lazy from tree2code.training.fold_scoring import build_folds, score_prunings
lazy from tree2code.training.folds import assign_folds
lazy from tree2code.training.trainer import encode_dataset

# Overfitting is suspected if this many leaves have one or two rows, and this fraction of all rows.
MIN_TINY_LEAVES, MIN_TINY_FRACTION = 15, 0.01
MAX_CONFIRMATION_WORK = 2_000_000  # rows times features times depth
FOLD_COUNT = 4
HIGH_ERROR_RATE = 0.25  # on held-out rows
# A column is a likely copy of the target if it removes all but 1% of the baseline's errors.
MIN_LEAKAGE_ROWS, MAX_LEAKAGE_ERRORS = 50, 0.01


def diagnose_labels(tree: Tree, dataset: Dataset) -> list[str]:
    """Return the diagnostics that need no further training."""
    return [*filter(None, (_describe_leakage(tree, dataset), _describe_unpredicted_classes(tree)))]


def diagnose_tree(tree: Tree, dataset: Dataset) -> list[str]:
    return [*diagnose_labels(tree, dataset), *filter(None, [_describe_fit(tree, dataset)])]


def _describe_leakage(tree: Tree, dataset: Dataset) -> str | None:
    if tree.node_count == 1 or len(dataset.features) < 2 or dataset.row_count < MIN_LEAKAGE_ROWS:
        return None
    counts, children = tree.counts, tree.levels[1]
    errors = counts.totals - np.maximum.reduceat(counts.weights, counts.classes.offsets[:-1])
    # A feature with few rows per category fits any labels.
    if (
        errors[children].sum() > MAX_LEAKAGE_ERRORS * errors[0]
        or children.stop * 5 > dataset.row_count
    ):
        return None
    if np.isfinite(threshold := tree.threshold[0]):
        # A threshold within a range of values is an ordinary rule, such as a minimum age.
        column = dataset.columns[tree.feature[0]]
        if all(
            np.any(s != s[:1]) for s in (column[column <= threshold], column[column > threshold])
        ):
            return None
    name = tree.features[tree.feature[0]].name
    return (
        f"{quote_value(name)} alone gives the label, so it is likely a copy of the target; if it "
        f"is not known at prediction time, exclude it with {format_option('ignore', name)}"
    )


def _describe_unpredicted_classes(tree: Tree) -> str | None:
    indices = np.setdiff1d(tree.counts.classes[0], tree.label[tree.feature == LEAF]).tolist()
    if not indices:
        return None
    labels = [format_label(tree.classes[index]) for index in indices]
    remedy = f"{format_option('positive', labels[0])} or {format_option('cost')} favors it"
    if len(labels) > 1:
        remedy = f"{format_option('balanced', True)} or {format_option('cost')} favors rare classes"
    if "max_leaves" in tree.options and tree.options["max_leaves"] < len(tree.counts.classes[0]):
        remedy = f"{format_option('max_leaves')} is below the number of classes, and {remedy}"
    return f"the tree never predicts {format_list(list(map(quote_value, labels)))}; {remedy}"


def _describe_fit(tree: Tree, dataset: Dataset) -> str | None:
    options = TrainingOptions.from_values(tree.options)
    if options.prune or options.search == "lookahead":
        return None
    if dataset.weights is None:
        row_counts = tree.counts.totals.astype(int)
        error_counts = row_counts - tree.counts.get_class_weights(tree.label).astype(int)
    else:
        nodes = route_rows(tree, dataset.columns, dataset.row_count)
        row_counts = count_keys(nodes, tree.node_count, None)
        error_counts = count_keys(nodes[dataset.labels != tree.label[nodes]], tree.node_count, None)
    row_counts, error_counts = row_counts[tree.feature == LEAF], error_counts[tree.feature == LEAF]

    tiny = row_counts[row_counts <= 2]
    is_suspect = (
        len(tiny) >= MIN_TINY_LEAVES and tiny.sum() >= MIN_TINY_FRACTION * dataset.row_count
    )
    is_large = dataset.row_count * len(dataset.features) * tree.depth > MAX_CONFIRMATION_WORK
    if is_suspect and (is_large or _confirm_overfitting(dataset, options)):
        return (
            f"the tree is overfitting: {len(tiny):,} of its {len(row_counts):,} leaves have one or "
            f"two rows; {format_option('tune', True)} finds a smaller tree that generalizes better"
        )
    is_limited = options.max_leaves or options.max_depth is not None or options.min_leaf > 1
    if not error_counts.any() or is_limited or options.monotonic:
        return None
    rows = format_count(int(row_counts[error_counts > 0].sum()), "row")
    return (
        f"{rows} have the same features as a row with a contradictory label; correct them or add "
        f"a feature, or the tree stays wrong for {format_count(int(error_counts.sum()), 'row')}"
    )


def _confirm_overfitting(dataset: Dataset, options: TrainingOptions) -> bool:
    """An exact table of rules also has tiny leaves, but they generalize and pruning adds errors."""
    data = encode_dataset(dataset, options)
    folds = build_folds(data, assign_folds(dataset, FOLD_COUNT)[0], FOLD_COUNT)
    errors, _ = score_prunings(data, folds, options, {"cost": [0.0], "error": [1.0, 2.0, 4.0]})
    unpruned, *pruned = errors.sum(axis=0)
    total = dataset.row_count if data.weights.units is None else data.weights.units.sum()
    return bool(min(pruned) <= unpruned or unpruned >= HIGH_ERROR_RATE * total)
