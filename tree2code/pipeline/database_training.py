"""Train on a source of any size. The engine scans it, and only `max_rows` rows are fetched.

If the distinct rows fit, the model is that of the exported table. Otherwise the tree is trained on
a sample, which grows by the rows that the tree misclassifies (the windowing of the original ID3),
and its counts come from the whole table.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from tree2code.data.inference.column_roles import assign_roles
from tree2code.data.inference.spelling_variants import merge_class_spellings
from tree2code.data.prediction_data import read_prediction_data
from tree2code.data.training_data import TrainingData, read_training_data
from tree2code.database import sampling
from tree2code.database.sampling import ClassSampler, HashSample, LabelCounts
from tree2code.database.scan_summary import ScanSummary
from tree2code.database.scanners import HASH_RANGE
from tree2code.database.sources import DatabaseSource, open_source
from tree2code.formatting import format_count, format_option, quote_value
from tree2code.options.data import ColumnOptions, ReadOptions
from tree2code.options.database_source import SourceOptions
from tree2code.options.training import TrainingOptions
from tree2code.pipeline.database_rows import (
    MAX_ENGINE_LEAVES,
    RuleCounts,
    build_node_expression,
    count_rules,
    select_kept_rows,
    wrap_table,
)
from tree2code.training.objective import compute_tree_class_weights
from tree2code.training.trainer import FittedTree, fit_tree, recount_tree
from tree2code.training.tuning import TradeOffPoint
from tree2code.tree import (
    LEAF,
    BoolArray,
    Feature,
    FeatureKind,
    FloatArray,
    IntArray,
    Tree,
    route_rows,
)
from tree2code.tree.number_types import NUMBER_TYPES

MAX_ROUNDS = 10
MAX_EXPANDED_ROWS = 4_000_000
MIN_ERROR_REDUCTION = 0.01  # relative; a round that gains less is the last
# A sample's estimate of the distinct rows may be this much too high, so below it they are counted.
DISTINCT_ESTIMATE_MARGIN = 1.5


def train_on_source(
    data: Any,
    values: Mapping[str, Any],
    options: TrainingOptions,
    like: Tree | None,
) -> tuple[TrainingData, FittedTree, ScanSummary]:
    """Return the rows that the learner saw last, the tree, and what the engine did."""
    with open_source(data, SourceOptions.from_values(values)) as source:
        reader = _RowReader(source, ColumnOptions.from_values(values), like)
        labels = sampling.count_labels(source, reader.target, reader.indices)
        tunes_pruning = options.prune == "cost" and options.prune_strength is None
        has_folds = bool(options.tune or tunes_pruning or values.get("cv"))
        if isinstance(rows := _fetch_rows(reader, labels, has_folds), TrainingData):
            table, fitted = rows, fit_tree(rows.dataset, options)
        else:
            table, fitted = _WindowTrainer(reader, rows[0], options).run_rounds(rows[1])
        defaults = _get_output_defaults(reader, fitted.tree, SourceOptions.from_values(values))
        is_sampled = table is not rows
        scan = ScanSummary(
            labels.row_count, source.fetched_row_count, is_sampled, frozendict(defaults)
        )
        return table, fitted, scan


def _get_output_defaults(reader: _RowReader, tree: Tree, options: SourceOptions) -> dict[str, Any]:
    source = reader.source
    if source.is_file:
        return {}
    used = {tree.features[index].name for index in tree.used_features}
    columns = [source.get_column(i) for i, r in reader.requests.items() if r.name in used]
    types = source.read_output_types(columns, options.table)
    table = {"table": options.table} if options.table else {}
    return {"dialect": source.dialect_name, "column_types": frozendict(types), **table}


class _RowReader:
    """Tracks which columns are fetched, and reads fetched rows as any other table is read."""

    def __init__(self, source: DatabaseSource, options: ColumnOptions, like: Tree | None) -> None:
        self.source, self.options, self.like = source, options, like
        roles = assign_roles(wrap_table(source), options, like)
        self.target, self.weight, self.requests = roles.target, roles.weight, roles.requests
        self.indices = roles.indices
        self.excluded: dict[str, str] = {}
        for index, request in roles.requests.items():
            column = source.get_column(index)
            if column.type is None and column.invalid_text is None and not request.is_required:
                self.exclude_column(column.name, f"its type is {quote_value(column.type_name)}")

    def exclude_column(self, name: str, reason: str) -> None:
        self.excluded[name] = reason
        self.indices = [i for i in self.indices if self.source.column_names[i] != name]

    def list_class_names(self, labels: LabelCounts) -> Any:
        """Return the class of each text label. A sample would misjudge which spelling is usual."""
        if self.options.case_sensitive or self.like or not isinstance(labels.values[0], str):
            return None
        feature = Feature("", FeatureKind.TEXT, tuple(filter(None, labels.values)))
        codes = np.array(list(map(feature.encode_value, labels.values)))
        weights = labels.counts.astype(np.float64)
        merged, codes = merge_class_spellings(
            wrap_table(self.source), (feature, codes), weights, ()
        )
        return pa.array([*merged.categories, None], pa.string()).take(codes)

    def read_table(self, table: Any, counts: Any = None) -> TrainingData:
        options = replace(self.options, ignore=(*self.options.ignore, *self.excluded))
        rows = wrap_table(self.source, table, counts)
        data = read_training_data(rows, ReadOptions(), options, self.like)
        reasons = self.excluded | dict(data.excluded_columns)
        excluded = [(name, reasons[name]) for name in self.source.column_names if name in reasons]
        return replace(data, excluded_columns=excluded)


def _fetch_rows(
    reader: _RowReader, labels: LabelCounts, has_folds: bool
) -> TrainingData | tuple[ClassSampler, HashSample]:
    """Return all rows if they or their distinct values fit the limit, and otherwise a sample."""
    source = reader.source
    if labels.row_count <= source.row_limit:
        return reader.read_table(sampling.fetch_rows(source, reader.indices))
    if not labels.values:
        target = quote_value(source.column_names[reader.target])
        raise source.build_error(f"the target {target} is empty in every row")
    while True:
        sampler = ClassSampler(source, indices := reader.indices, reader.target, labels)
        sample = sampler.fetch_sample()
        is_distorted = not sampler.is_representative(sample)
        # Grouping a large table is the most expensive scan, so it runs only if it may succeed.
        limit = DISTINCT_ESTIMATE_MARGIN * source.row_limit
        may_fit = is_distorted or sampler.estimate_distinct_rows(sample) <= limit
        if may_fit and (distinct := sampling.fetch_distinct_rows(source, indices)):
            return reader.read_table(*_expand_rows(*distinct) if has_folds else distinct)
        sampler.require_every_class()
        if is_distorted:
            sample = sampler.fetch_grouped_sample()
        # Without an identifier column, the distinct rows may fit after all.
        for name, reason in reader.read_table(sample.table, sample.counts).excluded_columns:
            reader.exclude_column(name, reason)
        if reader.indices == indices:
            return sampler, sample


def _expand_rows(table: Any, counts: IntArray) -> tuple[Any, IntArray | None]:
    """Repeat each row, so that its copies fall into different folds, as they do in the table.

    Beyond MAX_EXPANDED_ROWS, the copies of a frequent row share its count.
    """
    if counts.sum() <= MAX_EXPANDED_ROWS:
        return table.take(np.repeat(np.arange(len(counts)), counts)), None
    copy_counts = -(-counts // -(-counts.sum() // MAX_EXPANDED_ROWS))  # rounded up
    rows = np.repeat(np.arange(len(counts)), copy_counts)
    copy_numbers = np.arange(len(rows)) - (copy_counts.cumsum() - copy_counts)[rows]
    return table.take(rows), (counts[rows] + copy_numbers) // copy_counts[rows]


@dataclass(frozen=True)
class _Round:
    data: TrainingData
    tree: Tree  # with the counts of the whole table
    counts: RuleCounts
    window_tree: Tree  # the same splits, with the counts and labels of the window
    trade_off: list[TradeOffPoint]

    @property
    def error(self) -> float:
        return _compute_error(self.tree)

    @property
    def overfits(self) -> bool:
        """Whether the error on the table is significantly above that on the window."""
        weights, error = self.data.dataset.weights, _compute_error(self.window_tree)
        assert weights is not None
        variance = error * (1 - error) * (weights**2).sum() / weights.sum() ** 2
        return bool(self.error > error + 3 * math.sqrt(variance))


class _WindowTrainer:
    def __init__(self, reader: _RowReader, sampler: ClassSampler, options: TrainingOptions) -> None:
        self.reader, self.sampler, self.options = reader, sampler, options
        self.source, self.labels = sampler.source, sampler.labels
        self.label_indices = {value: index for index, value in enumerate(self.labels.values)}
        self.class_names = reader.list_class_names(self.labels)
        self.history: list[tuple[_Round, int]] = []  # whose errors were fetched, and the threshold

    def run_rounds(self, window: HashSample) -> tuple[TrainingData, FittedTree]:
        factors = _calibrate_weights(window, window.labels, self.labels.counts)
        if (best := self._run_round(window, factors)) is None:
            raise self.source.build_error(
                f"the tree of a sample has more than {MAX_ENGINE_LEAVES:,} leaves, too many for "
                f"the engine to run on every row; limit it with {format_option('max_leaves')} or "
                f"{format_option('tune')}, or raise {format_option('max_rows')} to fetch every row"
            )
        last = best
        for _ in range(MAX_ROUNDS):
            if not last.overfits or not (extended := self._extend_window(window, last)):
                break
            if (result := self._run_round(*extended)) is None:
                break
            is_better = result.error < (1 - MIN_ERROR_REDUCTION) * best.error
            window, last, best = extended[0], result, min(best, result, key=lambda r: r.error)
            # While every error fits in the window, the trees converge, though not monotonically.
            if not is_better and self.history[-1][1] < HASH_RANGE:
                break
        diagnostics = list(best.data.diagnostics)
        if skipped_count := self.labels.row_count - best.counts.row_count:
            cause = "no label" if self.reader.weight is None else "no label or a weight of 0"
            diagnostics = [text for text in diagnostics if not text.startswith("Skipped")]
            diagnostics.append(f"Skipped {format_count(skipped_count, 'row')} with {cause}.")
        features = tuple(map(self._restrict_narrow_types, best.tree.features))
        fitted = FittedTree(replace(best.tree, features=features), best.trade_off)
        return replace(best.data, diagnostics=diagnostics), fitted

    def _run_round(self, window: HashSample, factors: FloatArray) -> _Round | None:
        """Train on `window` and count on the engine. Return None if the tree is too large."""
        table, target = window.table, self.reader.target
        if self.class_names is not None:
            table = table.set_column(
                target, table.column_names[target], self.class_names.take(window.labels)
            )
        data = self.reader.read_table(table, window.counts)
        assert data.dataset.weights is not None
        weights = select_kept_rows(factors, data.kept_rows) * data.dataset.weights
        # Pruning and tuning take a weight as that many observations, so the mean weight is 1.
        scale = len(weights) / math.fsum(weights)
        data = replace(data, dataset=replace(data.dataset, weights=weights * scale))
        required = self.options.min_leaf
        min_leaf = max(round(required * scale), 1)
        while True:
            tree, trade_off = fit_tree(data.dataset, replace(self.options, min_leaf=min_leaf))
            if tree.leaf_count > MAX_ENGINE_LEAVES:
                return None
            stored = {**tree.options, **data.options} | (
                {"min_leaf": required} if required > 1 else {}
            )
            recounted, counts = self._recount_tree(replace(tree, options=stored))
            # A leaf can have fewer rows in the table than its rows in the window suggested.
            smallest = recounted.counts.totals.min()
            if required == 1 or smallest >= required or tree.leaf_count == 1:
                return _Round(data, recounted, counts, tree, trade_off)
            min_leaf = math.ceil(min_leaf * min(max(required / smallest, 1.2), 2))

    def _recount_tree(self, tree: Tree) -> tuple[Tree, RuleCounts]:
        counts = count_rules(self.source, tree, self.reader.target, self.reader.weight)
        is_reached = np.isin(np.flatnonzero(tree.feature == LEAF), counts.nodes)
        if counts.classes != tree.classes or not is_reached.all():
            raise self.source.build_error(
                "its rows changed between two scans; read a table or query whose result is stable"
            )
        return recount_tree(tree, counts.nodes, counts.labels, counts.weights), counts

    def _extend_window(
        self, window: HashSample, last: _Round
    ) -> tuple[HashSample, FloatArray] | None:
        """Add rows that the last tree misclassifies. Return None if none can be added."""
        sampler, counts, label_count = self.sampler, last.counts, len(self.labels.values)
        labels = np.array([self.label_indices.get(value, -1) for value in counts.stored_labels])
        is_wrong = (last.window_tree.predictions[counts.nodes] != counts.labels) & (labels >= 0)
        wrong_counts = np.bincount(labels[is_wrong], counts.row_counts[is_wrong], label_count)
        is_partial = (sampler.thresholds < HASH_RANGE) & (wrong_counts > 0)
        room = self.source.row_limit - len(window.table)
        if not is_partial.any() or room < 2:
            return None
        rate = room / 2 / wrong_counts[is_partial].sum()
        threshold = min(int(sampler.thresholds[is_partial].min() + rate * HASH_RANGE), HASH_RANGE)
        keys = ", ".join(map(str, (counts.nodes * label_count + labels)[is_wrong].tolist()))
        node = build_node_expression(self.source, last.tree)[0]
        condition = f"({node}) * {label_count} + {sampler.label_index} IN ({keys})"
        rows = sampler.fetch_matching_rows(condition, threshold, room)
        if len(rows.table) in (0, room):  # a truncated result would depend on the row order
            return None
        for earlier, earlier_threshold in self.history:
            rows = rows.raise_thresholds(self._find_errors(rows, earlier), earlier_threshold)
        window = window.append_rows(rows.select_rows(rows.hashes >= rows.counts * rows.thresholds))
        self.history.append((last, threshold))
        is_error = self._find_errors(window, last)
        window = window.raise_thresholds(is_error, threshold)
        # The tree was fitted to the window, so its errors are rarer there than in the table.
        # Matching both groups to their exact sizes removes that bias.
        totals = np.concatenate([self.labels.counts - wrong_counts, wrong_counts])
        return window, _calibrate_weights(window, window.labels + label_count * is_error, totals)

    def _find_errors(self, rows: HashSample, result: _Round) -> BoolArray:
        tree, counts = result.window_tree, result.counts
        classes = dict(zip(counts.stored_labels, counts.labels.tolist(), strict=True))
        actual = np.array([classes.get(value, -1) for value in self.labels.values])[rows.labels]
        data = read_prediction_data(wrap_table(self.source, rows.table), tree, ReadOptions())
        predicted = tree.predictions[route_rows(tree, data.columns, data.row_count)]
        is_error: BoolArray = (actual != predicted) & (actual >= 0)
        return is_error

    def _restrict_narrow_types(self, feature: Feature) -> Feature:
        """An integer type must hold the whole column, not only the sample."""
        index = next(
            i for i, request in self.reader.requests.items() if request.name == feature.name
        )
        low, high = self.labels.ranges.get(index, (-math.inf, math.inf))
        ranges = {name: NUMBER_TYPES[name].extremes for name in feature.narrow_types}
        kept = [n for n, r in ranges.items() if n == "float" or r[0] <= low <= high <= r[-1]]
        return replace(feature, narrow_types=tuple(kept))


def _calibrate_weights(window: HashSample, strata: Any, totals: Any) -> FloatArray:
    """Return sampling weights under which each stratum adds up to its number of rows."""
    weights = window.weights
    order = np.lexsort((window.counts, weights))  # sums in a fixed order
    sums = np.bincount(strata[order], (weights * window.counts)[order], len(totals))
    calibrated: FloatArray = weights * np.maximum(totals[strata], 1) / sums[strata]
    return calibrated


def _compute_error(tree: Tree) -> float:
    """Return the class-weighted error rate. A row that finds no branch counts as an error."""
    class_weights = compute_tree_class_weights(tree)
    correct = tree.counts.get_class_weights(tree.label) * class_weights[tree.label]
    total = tree.counts.to_dense(np.array([0]), len(tree.classes))[0] @ class_weights
    return max(float(1 - correct[tree.feature == LEAF].sum() / total), 0.0)
