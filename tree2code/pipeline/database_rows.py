"""Apply a model to the rows of a database."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Protocol, cast, runtime_checkable

import numpy as np
import pyarrow as pa

from tree2code.data.prediction_data import read_prediction_data
from tree2code.data.readers.dataframes import read_frame
from tree2code.data.schema_binding import bind_columns
from tree2code.database.sampling import convert_integers, fetch_distinct_rows, fetch_rows
from tree2code.database.sources import DatabaseSource, format_alias, open_source
from tree2code.database.urls import find_dialect
from tree2code.errors import InputError
from tree2code.formatting import format_count, format_option, quote_value
from tree2code.limits import MAX_WEIGHT
from tree2code.options.data import ReadOptions
from tree2code.options.database_source import SourceOptions
from tree2code.pipeline.output_plan import Output
from tree2code.targets.registry import TARGETS
from tree2code.tree import Feature, FeatureKind, FloatArray, IntArray, Label, Tree, route_rows

# Engines compile a CASE expression of this size in seconds, and some reject one twice as large.
MAX_ENGINE_LEAVES = 5_000
SAMPLE_ROWS = 10_000


@runtime_checkable
class QueryTarget(Protocol):
    """The target whose code runs on a database."""

    def generate_rule_id_expression(self, tree: Tree, dialect: str, column_types: Any) -> str: ...


@dataclass(frozen=True)
class RuleCounts:
    """The labeled rows of a source, grouped by the node at which they terminate and by label."""

    nodes: IntArray
    labels: IntArray  # indices into `classes`
    classes: tuple[Label, ...]  # the tree's, then any that it has never seen
    weights: FloatArray
    row_counts: IntArray
    stored_labels: list[Any]  # as the target column holds them

    @property
    def row_count(self) -> int:
        return int(self.row_counts.sum())


def wrap_table(source: DatabaseSource, table: Any = None, counts: IntArray | None = None) -> Any:
    """Return fetched rows as the readers take them; without `table`, only the header."""
    frame = read_frame(source.build_table([], []) if table is None else table)
    return replace(frame, name=source.name, row_counts=counts)


def select_kept_rows[T: np.ndarray](array: T, kept_rows: IntArray | None) -> T:
    """Return the entries of the rows that a reader kept."""
    return array if kept_rows is None else cast(T, array[kept_rows])


def build_node_expression(source: DatabaseSource, tree: Tree) -> tuple[str, list[int]]:
    """Return an expression for a row's terminal node, and the indices of the columns it reads."""
    names = [tree.features[index].name for index in tree.used_features]
    indices = bind_columns(wrap_table(source), tree, names)
    features = list(tree.features)
    for feature_index, index in zip(tree.used_features, indices, strict=True):
        features[feature_index] = replace(features[feature_index], name=format_alias(index))
    # The aliases hold converted values.
    converted = {"float": "double", "decimal": "double", "timestamp": "date"}
    types = {
        format_alias(i): converted.get(t := str(source.get_column(i).type), t) for i in indices
    }
    aliased = replace(tree, features=tuple(features))
    (target,) = (target for target in TARGETS.values() if isinstance(target, QueryTarget))
    return target.generate_rule_id_expression(aliased, source.dialect_name, types), indices


def count_rules(source: DatabaseSource, tree: Tree, target: int, weight: int | None) -> RuleCounts:
    """Run `tree` over every row on the engine, in one GROUP BY."""
    node, indices = build_node_expression(source, tree)
    for feature_index, index in zip(tree.used_features, indices, strict=True):
        _validate_date_column(source, tree.features[feature_index], index)
    rows = source.build_select(sorted({*indices, target, *([] if weight is None else [weight])}))
    amount = "1" if weight is None else source.dialect.to_double.format(format_alias(weight))
    totals = "count(*)"
    if weight is not None:
        is_valid = f"amount >= 0 AND amount <= {source.format_literal(MAX_WEIGHT)}"
        totals = "count(CASE WHEN amount > 0 THEN 1 END), sum(amount), "
        totals += f"count(CASE WHEN {is_valid} THEN NULL ELSE 1 END)"
    labels, nodes, counts, *weight_totals = source.fetch_columns(
        "Counting rows by rule",
        f"SELECT label, node, {totals} FROM (SELECT {format_alias(target)} AS label, "
        f"{node} AS node, {amount} AS amount FROM {rows}) AS routed GROUP BY label, node",
    )
    # The reader drops the groups without a label, and converts the others as it would a file's.
    table = source.build_table([target], [labels])
    unweighted = replace(tree, options={**tree.options, "weight": None})
    groups = read_prediction_data(
        wrap_table(source, table), unweighted, ReadOptions(), with_labels=True
    )
    row_counts = convert_integers(counts)
    kept = select_kept_rows(np.arange(len(table)), groups.kept_rows)
    weights = row_counts.astype(np.float64)
    if weight is not None:
        if invalid_count := int(convert_integers(weight_totals[1])[kept].sum()):
            raise source.build_error(
                f"the weight in column {quote_value(source.column_names[weight])} is missing, "
                f"negative or above {MAX_WEIGHT:g} in {format_count(invalid_count, 'row')}"
            )
        weights = np.asarray(weight_totals[0].cast(pa.float64()))
    order = np.lexsort((groups.labels, convert_integers(nodes)[kept]))  # sums in a fixed order
    order = order[weights[kept[order]] > 0]
    kept = kept[order]
    return RuleCounts(
        convert_integers(nodes)[kept],
        groups.labels[order],
        groups.classes,
        weights[kept],
        row_counts[kept],
        table[target].take(kept).to_pylist(),
    )


def _validate_date_column(source: DatabaseSource, feature: Feature, index: int) -> None:
    """The readers parse many date formats, but a query would take those as missing values."""
    if feature.kind is not FeatureKind.DATE or source.get_column(index).type in (
        "date",
        "timestamp",
    ):
        return
    rows = f"{source.build_select([index])} WHERE {format_alias(index)} IS NOT NULL"
    arrays = source.fetch_columns("Reading dates", f"SELECT * FROM {rows} LIMIT {SAMPLE_ROWS}")
    try:
        for value in source.build_table([index], arrays)[index].unique().to_pylist():
            feature.encode_value(str(value))
    except InputError as error:
        remedy = f"convert the column to dates in {format_option('query')}"
        raise source.build_error(f"{error}; {remedy}") from None


def count_source_rules(tree: Tree, data: Any, values: Mapping[str, Any]) -> RuleCounts:
    """Count on the engine. For a tree that is too large for that, fetch the distinct rows."""
    with open_source(data, SourceOptions.from_values(values)) as source:
        header = wrap_table(source)
        (target,), weight = bind_columns(header, tree, [tree.target]), None
        if weight_name := tree.options.get("weight"):
            with suppress(InputError):  # as for a file, each row then counts once
                (weight,) = bind_columns(header, tree, [weight_name])
        if tree.leaf_count <= MAX_ENGINE_LEAVES and not tree.table_rules:
            return count_rules(source, tree, target, weight)
        indices = _find_columns(source, [tree], with_labels=True)
        if (distinct := fetch_distinct_rows(source, indices)) is None:
            raise _build_size_error(source, "distinct rows")
        rows = read_prediction_data(
            wrap_table(source, *distinct), tree, ReadOptions(), with_labels=True
        )
        nodes = route_rows(tree, rows.columns, rows.row_count)
        row_counts = select_kept_rows(distinct[1], rows.kept_rows)
        assert rows.weights is not None
        return RuleCounts(nodes, rows.labels, rows.classes, rows.weights, row_counts, [])


def fetch_source_rows(
    trees: Sequence[Tree], data: Any, values: Mapping[str, Any], *, is_sample: bool = False
) -> Any:
    """Return the columns that `trees` know, for the readers. A sample is the first rows."""
    with open_source(data, SourceOptions.from_values(values)) as source:
        indices = _find_columns(source, trees, with_labels=not is_sample)
        limit = min(source.row_limit, SAMPLE_ROWS) if is_sample else None
        if not is_sample and source.count_rows(source.scanner.relation) > source.row_limit:
            raise _build_size_error(source, "rows")
        return wrap_table(source, fetch_rows(source, indices, limit))


def apply_source_defaults(
    outputs: list[Output], values: Mapping[str, Any], defaults: Mapping[str, Any], url: str = ""
) -> tuple[list[Output], dict[str, Any]]:
    """Write queries for the source and verify them at `url`, unless another dialect is chosen."""
    dialect, completed, uses_source = defaults.get("dialect"), [], bool(find_dialect(url))
    for output in outputs:
        if not isinstance(output.target, QueryTarget):
            completed.append(output)
        elif {**output.recorded, **output.values}.get("dialect", dialect) == dialect:
            completed.append(replace(output, values=frozendict({**defaults, **output.values})))
        else:
            completed.append(output)
            uses_source = False
    return completed, {"db": url, **values} if uses_source else dict(values)


def _find_columns(source: DatabaseSource, trees: Sequence[Tree], *, with_labels: bool) -> list[int]:
    """A column that the source lacks is omitted here, and reported by a reader that needs it."""
    header, indices = wrap_table(source), set()
    for tree in trees:
        names = [feature.name for feature in tree.features]
        for name in names + ([tree.target, tree.options.get("weight")] if with_labels else []):
            with suppress(InputError):
                indices.update(bind_columns(header, tree, [name] if name else []))
    return sorted(indices)


def _build_size_error(source: DatabaseSource, noun: str) -> InputError:
    return source.build_error(
        f"this needs all of its {noun} in memory, and there are more than {source.row_limit:,}; "
        f"raise {format_option('max_rows')}, or select fewer with {format_option('query')}"
    )
