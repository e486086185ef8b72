"""Queries that count, deduplicate and sample a source's rows.

A row is in a sample if the hash of its values is below a threshold, so a sample depends on neither
row order nor parallelism. Equal rows share a hash. Where they are frequent the engine groups them
first, and a group of n rows gets n times the threshold (priority sampling).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from tree2code.database.scanners import HASH_RANGE
from tree2code.database.sources import DatabaseSource, format_alias
from tree2code.formatting import format_option, quote_value
from tree2code.limits import MAX_CLASSES
from tree2code.tree import BoolArray, FloatArray, IntArray

MIN_CLASS_SAMPLE = 20  # rows; a class is then absent from a sample with a probability of 2e-9


@dataclass(frozen=True)
class LabelCounts:
    """The distinct values of the target column as it is stored, except for NULL and NaN."""

    values: list[Any]
    counts: IntArray
    row_count: int  # including the rows without a label
    ranges: dict[int, tuple[int, int]]  # the minimum and maximum, by integer column


@dataclass(frozen=True)
class HashSample:
    table: Any
    counts: IntArray  # how many equal rows each one stands for
    hashes: IntArray
    labels: IntArray  # indices into `LabelCounts.values`
    thresholds: IntArray  # the highest under which each row could have been selected

    @property
    def weights(self) -> FloatArray:
        """The reciprocal of each row's probability of being in the sample."""
        return np.maximum(HASH_RANGE / (self.counts * self.thresholds.astype(np.float64)), 1)

    def select_rows(self, is_kept: BoolArray) -> HashSample:
        arrays = (self.counts, self.hashes, self.labels, self.thresholds)
        return HashSample(self.table.filter(is_kept), *(array[is_kept] for array in arrays))

    def append_rows(self, other: HashSample) -> HashSample:
        names = ("counts", "hashes", "labels", "thresholds")
        table = pa.concat_tables([self.table, other.table], promote_options="permissive")
        return HashSample(table, *(np.append(getattr(self, n), getattr(other, n)) for n in names))

    def raise_thresholds(self, is_selected: BoolArray, threshold: int) -> HashSample:
        return replace(self, thresholds=np.maximum(self.thresholds, is_selected * threshold))


def count_labels(source: DatabaseSource, target: int, indices: Sequence[int]) -> LabelCounts:
    integers = [index for index in indices if source.get_column(index).type == "integer"]
    label = format_alias(target)
    items = [
        label,
        "count(*)",
        *(f"{f}({format_alias(i)})" for i in integers for f in ("min", "max")),
    ]
    values, counts, *extremes = source.fetch_columns(
        "Counting labels",
        f"SELECT {', '.join(items)} FROM {source.build_select(sorted({target, *integers}))} "
        f"GROUP BY {label} LIMIT {MAX_CLASSES + 3}",
    )
    if len(values) > MAX_CLASSES + 2:
        raise source.build_error(
            f"the target {quote_value(source.column_names[target])} has more than {MAX_CLASSES:,} "
            f"classes; choose the target with {format_option('target')}"
        )
    values, counts = source.build_table([target], [values])[target].to_pylist(), counts.to_pylist()
    pairs = sorted((v, n) for v, n in zip(values, counts, strict=True) if v is not None and v == v)
    ranges = {
        index: (min(low.drop_null().to_pylist()), max(high.drop_null().to_pylist()))
        for index, low, high in zip(integers, extremes[::2], extremes[1::2], strict=True)
        if low.null_count < len(low)
    }
    return LabelCounts([v for v, _ in pairs], np.array([n for _, n in pairs]), sum(counts), ranges)


def fetch_rows(source: DatabaseSource, indices: Sequence[int], limit: int | None = None) -> Any:
    sql = f"SELECT * FROM {source.build_select(indices)}{f' LIMIT {limit}' if limit else ''}"
    table = source.build_table(indices, source.fetch_columns("Fetching rows", sql))
    source.fetched_row_count += len(table)
    return table


def fetch_distinct_rows(
    source: DatabaseSource, indices: Sequence[int]
) -> tuple[Any, IntArray] | None:
    """Return the distinct rows and their counts, or None if they exceed the source's limit."""
    relation = _build_grouped_rows(source, indices)
    if source.count_rows(relation) > source.row_limit:
        return None
    arrays = source.fetch_columns("Fetching distinct rows", f"SELECT * FROM {relation}")
    source.fetched_row_count += len(arrays[-1])
    return source.build_table(indices, arrays), convert_integers(arrays[-1])


def _build_grouped_rows(source: DatabaseSource, indices: Sequence[int]) -> str:
    aliases, rows = ", ".join(map(format_alias, indices)), source.build_select(indices)
    return f"(SELECT {aliases}, count(*) AS row_count FROM {rows} GROUP BY {aliases}) AS grouped"


def convert_integers(array: Any) -> IntArray:
    return np.asarray(array.cast(pa.int64()))


class ClassSampler:
    """Samples about the same number of rows from each class, and all rows of a smaller class."""

    def __init__(
        self, source: DatabaseSource, indices: Sequence[int], target: int, labels: LabelCounts
    ) -> None:
        self.source, self.indices, self.labels = source, indices, labels
        self.is_grouped = False
        # Half of the limit is left for the rows that a tree misclassifies.
        self.class_limit = _find_class_limit(labels.counts, source.row_limit // 2)
        rates = np.minimum(self.class_limit / labels.counts, 1)
        self.target, self.thresholds = target, np.ceil(rates * HASH_RANGE).astype(np.int64)
        self.label_index = build_label_case(source, target, labels, range(len(labels.values)))
        self._hash = source.scanner.format_hash(list(map(format_alias, indices)))

    @property
    def _threshold(self) -> str:
        return build_label_case(self.source, self.target, self.labels, self.thresholds.tolist())

    def require_every_class(self) -> None:
        if self.class_limit < MIN_CLASS_SAMPLE:
            minimum = 2 * int(np.minimum(self.labels.counts, MIN_CLASS_SAMPLE).sum())
            raise self.source.build_error(
                f"{format_option('max_rows')} must be at least {minimum:,} to sample every class"
            )

    def fetch_sample(self) -> HashSample:
        condition = self._build_hash_test("<", self._threshold)
        return self._fetch_where("Sampling rows", condition, self.source.row_limit)

    def fetch_grouped_sample(self) -> HashSample:
        """A frequent row takes one slot, so the other rows of its class get a higher rate."""
        self.is_grouped = True
        sample = self.fetch_sample()
        is_certain, size = sample.weights == 1, len(self.thresholds)
        slots = self.class_limit - np.bincount(sample.labels, is_certain, size)
        remaining = self.labels.counts - np.bincount(
            sample.labels, is_certain * sample.counts, size
        )
        thresholds = np.minimum(slots / np.maximum(remaining, 1), 1) * HASH_RANGE
        if np.all(thresholds < 1.25 * self.thresholds):
            return sample
        self.thresholds = np.maximum(self.thresholds, thresholds.astype(np.int64))
        return self.fetch_sample()

    def fetch_matching_rows(self, condition: str, threshold: int, limit: int) -> HashSample:
        """Return the rows under `threshold` that match `condition` and are not in the sample."""
        tests = self._build_hash_test(">=", self._threshold), self._build_hash_test("<", threshold)
        return self._fetch_where(
            "Fetching misclassified rows", " AND ".join([*tests, condition]), limit
        )

    def _build_hash_test(self, operator: str, threshold: str | int) -> str:
        factor = (
            f"{self.source.dialect.to_double.format('row_count')} * " if self.is_grouped else ""
        )
        return f"{self._hash} {operator} {factor}{threshold}"

    def _fetch_where(self, stage: str, condition: str, limit: int) -> HashSample:
        source, indices = self.source, self.indices
        if self.is_grouped:
            relation, count = _build_grouped_rows(source, indices), "row_count"
        else:
            relation, count = source.build_select(indices), "1"
        items = f"{count} AS n, {self._hash} AS row_hash, {self.label_index} AS label_index"
        aliases = ", ".join(map(format_alias, indices))
        sql = f"SELECT {aliases}, {items} FROM {relation} WHERE {condition} LIMIT {limit}"
        arrays = source.fetch_columns(stage, sql)
        counts, hashes, labels = map(convert_integers, arrays[-3:])
        source.fetched_row_count += len(counts)
        table = source.build_table(indices, arrays)
        return HashSample(table, counts, hashes, labels, self.thresholds[labels])

    def is_representative(self, sample: HashSample) -> bool:
        """Return False if frequent duplicates, which are all in or all out, distort `sample`."""
        expected = self.labels.counts * (self.thresholds / HASH_RANGE)
        actual = np.bincount(sample.labels, minlength=len(expected))
        is_too_small = self.class_limit < MIN_CLASS_SAMPLE or not actual.all()
        if is_too_small or np.any(abs(actual - expected) > 5 * np.sqrt(2 * expected)):
            return False
        sizes = np.unique_counts(sample.hashes[sample.thresholds < HASH_RANGE]).counts
        # Different rows share a hash this often, because the hashes lie below the threshold.
        collision_rate = self.labels.row_count / HASH_RANGE
        return bool((sizes**2).sum() <= (2 + collision_rate) * sizes.sum())

    def estimate_distinct_rows(self, sample: HashSample) -> float:
        columns = [sample.table.column(index) for index in self.indices]
        table = pa.table([*columns, sample.weights], [*map(format_alias, self.indices), "weight"])
        groups = table.group_by(table.column_names[:-1]).aggregate([("weight", "max")])
        return float(np.asarray(groups["weight_max"]).sum())


def build_label_case(
    source: DatabaseSource, target: int, labels: LabelCounts, results: Sequence[int]
) -> str:
    """Return an expression that maps each label to its result, and a missing label to NULL."""
    arms = (
        f"WHEN {format_alias(target)} = {source.format_literal(value)} THEN {result}"
        for value, result in zip(labels.values, results, strict=True)
    )
    return f"CASE {' '.join(arms)} END"


def _find_class_limit(counts: IntArray, total: int) -> float:
    """Return the limit on each class at which the limited counts add up to `total`."""
    ordered = np.sort(counts)
    limits = (total - (ordered.cumsum() - ordered)) / np.arange(len(ordered), 0, -1)
    return next(iter(limits[limits < ordered]), math.inf)
