"""The gain of every feature at every node of a tree, on given rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from tree2code import progress
from tree2code.options.training import TrainingOptions
from tree2code.training.encoded_dataset import EncodedDataset
from tree2code.training.greedy.node_batch import NodeBatch, create_nodes
from tree2code.training.greedy.split_selection import SplitScores
from tree2code.training.kernels.number_search import IS_MISSING_RANK
from tree2code.training.objective import compute_best_f1, compute_class_weights
from tree2code.training.thresholds import has_only_integers, select_threshold
from tree2code.tree import LEAF, Dataset, EncodedColumn, FloatArray, IntArray, Tree, route_rows


@dataclass(frozen=True, slots=True)
class ColumnGain:
    gain: float
    threshold: float | None  # numeric features only; +inf denotes an "is missing" split
    ratio: float | None  # only for the gain-ratio criterion
    missing_branch: int  # numeric features only
    right_codes: tuple[int, ...]  # the second branch of a subset split


@dataclass(slots=True)
class NodeGains:
    node: int
    chosen: int | None  # the feature that the tree splits on
    counts: dict[int, float] = field(default_factory=dict)  # by class; zeros are omitted
    entropy: float = 0.0  # in bits; for the Gini criterion, this and the gains are Gini impurities
    # By feature, with None for one that has no valid split. Empty at a pure node.
    gains: dict[int, ColumnGain | None] = field(default_factory=dict)
    tied: tuple[int, ...] = ()  # the features that share the best score, if there are several


def compute_gain_report(
    tree: Tree,
    columns: Mapping[int, EncodedColumn],
    labels: IntArray,
    class_count: int,
    weights: FloatArray | None = None,
) -> list[NodeGains]:
    """Return one record per node. `columns` must include `tree.used_features`."""
    records = [NodeGains(n, None if f == LEAF else f) for n, f in enumerate(tree.feature.tolist())]
    if not len(labels):
        return records
    indices = sorted(columns)
    features, arrays = tuple(tree.features[i] for i in indices), tuple(columns[i] for i in indices)
    dataset = Dataset(features, arrays, tree.target, tuple(range(class_count)), labels, weights)
    options = replace(TrainingOptions.from_values(tree.options), max_depth=None)
    data = EncodedDataset(dataset)
    f1_score = compute_best_f1(tree, options)
    data.set_class_weights(
        compute_class_weights(options, tree.classes, data.sum_classes(), f1_score)
    )
    # A model from release 0.1.0 has fractional thresholds on columns of integers.
    is_integer = [
        has_only_integers(columns[i]) and has_only_integers(tree.threshold[tree.feature == i])
        for i in indices
    ]
    values = {feature: data.list_distinct_values(feature) for feature in data.numeric.tolist()}
    rows = data.list_rows()
    row_nodes = route_rows(tree, columns, len(labels))[rows]
    for done_count, level in enumerate(reversed(tree.levels)):
        progress.report_progress("Computing gains", done_count / len(tree.levels))
        if not len(active := np.flatnonzero(row_nodes >= level.start)):
            continue
        nodes, inverse = np.unique(row_nodes[active], return_inverse=True)
        statistics = create_nodes(data, rows[active], inverse, np.zeros(len(nodes), int), options)
        class_weights = iter(data.weights.convert_units(statistics.class_weights).tolist())
        for node, classes in zip(nodes, statistics.classes.to_tuples(), strict=True):
            records[node].counts = {label: next(class_weights) for label in classes}
        for batch in statistics.open.list_chunks(data):
            scores = _score_batch(data, batch, options, values, is_integer)
            for node, (entropy, gains, is_best) in zip(nodes[batch.nodes], scores, strict=True):
                record, best = records[node], tuple(indices[i] for i in is_best.nonzero()[0])
                record.entropy, record.gains = entropy, dict(zip(indices, gains, strict=True))
                record.tied = best if len(best) > 1 else ()
        row_nodes[active] = tree.parent[row_nodes[active]]
    return records


def _score_batch(
    data: EncodedDataset,
    batch: NodeBatch,
    options: TrainingOptions,
    values: dict[int, FloatArray],
    is_integer: list[bool],
) -> Iterator[tuple[float, list[ColumnGain | None], EncodedColumn]]:
    """Yield each node's impurity, its gain for each feature, and which features are best."""
    scores = SplitScores(data, batch, options, is_exhaustive=True)
    ratios = scores.compute_ratios() if scores.uses_ratio else np.full(scores.shape, None)
    thresholds = np.full(scores.shape, None)
    lower, upper = (scores.gather_field(name).astype(int) for name in ("lower_rank", "upper_rank"))
    for feature, by_rank in values.items():
        is_finite = (scores.gains[feature] > -np.inf) & (upper[feature] < IS_MISSING_RANK)
        bounds = (by_rank[ranks[feature, is_finite]].tolist() for ranks in (lower, upper))
        thresholds[feature] = np.inf
        thresholds[feature, is_finite] = [
            select_threshold(low, high, is_integer[feature])
            for low, high in zip(*bounds, strict=True)
        ]
    right_codes = np.frompyfunc(lambda _: (), 1, 1)(scores.gains)
    for features, candidates in scores.groups:
        for index, code in zip(candidates.right_indices, candidates.right_codes, strict=True):
            right_codes[features[index // len(batch)], index % len(batch)] += (int(code),)
    missing_branches = scores.gather_field("missing_branch").astype(int)
    fields = scores.gains, thresholds, ratios, missing_branches, right_codes
    is_best = scores.find_best_features()
    for node, impurity in enumerate((batch.costs / batch.totals).tolist()):
        entries = zip(*(array[:, node].tolist() for array in fields), strict=True)
        yield (
            impurity,
            [ColumnGain(*e) if e[0] > -np.inf else None for e in entries],
            is_best[:, node],
        )
