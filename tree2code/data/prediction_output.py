"""Stream a table to CSV or Parquet, with the tree's prediction appended to each row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from pyarrow.parquet import ParquetWriter

from tree2code.data.arrow_buffers import TEXT, build_text_array, convert_to_arrow, get_text_buffers
from tree2code.data.column_loading import pack_column
from tree2code.data.columns import PackedColumn, format_cell, is_text_array, list_values
from tree2code.data.schema_binding import FeatureEncoder, open_model_table
from tree2code.data.source import RawColumn, RowBatch, TableSource, get_unused_name
from tree2code.formatting import is_formula, quote_value  # X_value
from tree2code.options.data import ReadOptions
from tree2code.tree import Tree
from tree2code.tree.routing import Router

EMPTY, COMMA, QUOTE, NEWLINE = build_text_array(["", ",", '"', "\n"])


@dataclass(frozen=True)
class PredictionSummary:
    row_count: int
    unseen_counts: dict[str, int]
    diagnostics: list[str]


def write_predictions(
    data: Any,
    tree: Tree,
    options: ReadOptions,
    output: BinaryIO,
    *,
    parquet: bool,
    explain: Callable[[int], str] | None = None,
) -> PredictionSummary:
    """`explain` returns the text of a node's rule, and adds the columns `rule` and `rule_id`."""
    with open_model_table(data, tree, options) as table:
        encoder = FeatureEncoder(table, tree, tree.used_features, options)
        writer = _PredictionWriter(encoder, explain, is_csv=not parquet)
        (writer.write_parquet if parquet else writer.write_csv)(output)
    if writer.escaped_text:
        table.diagnostics.append(
            f"Prefixed {quote_value(writer.escaped_text)} and similar values with an apostrophe, "
            "because a spreadsheet would run them as formulas. Parquet output has the exact text."
        )
    return PredictionSummary(writer.row_count, writer.encoder.unseen_counts, table.diagnostics)


def escape_formula(text: str) -> str:
    """Prefix an apostrophe to text that a spreadsheet would run as a formula."""
    return f"'{text}" if is_formula(text) else text


class _PredictionWriter:
    def __init__(
        self, encoder: FeatureEncoder, explain: Callable[[int], str] | None, is_csv: bool
    ) -> None:
        self.table, self.tree = table, tree = encoder.table, encoder.tree
        self.encoder, self.is_csv = encoder, is_csv
        self.explain = cache(explain) if explain else None
        self.escaped_text, self.row_count = "", 0
        self.names: list[str] = []
        outputs = [f"prediction_{name}" for name in tree.output_names] or ["prediction"]
        for name in [*outputs, *(["rule", "rule_id"] if explain else [])]:
            self.names.append(unused := get_unused_name(name, {*table.names, *self.names}))
            if unused != name:
                cause = f"The table has a column {quote_value(name)}"
                table.diagnostics.append(f"{cause}, so the new one is {quote_value(unused)}.")

    def write_csv(self, output: BinaryIO) -> None:
        def convert_columns(columns: list[RawColumn]) -> list[RawColumn]:
            cells = list(map(_format_csv_cells, columns))
            return [pc.binary_join_element_wise(*cells, COMMA)] if cells else []

        header = (self.table.names if self.table.is_headerless else self.table.header) + self.names
        # The header is deferred, so that an error in the first batch leaves the output empty.
        pending = ",".join(_format_csv_cells(build_text_array(header)).to_pylist()) + "\n"
        for *columns, last in self._predict_batches(convert_columns):
            text = pc.binary_join_element_wise(*columns, _concatenate_texts(last, NEWLINE), COMMA)
            output.writelines([pending.encode(), get_text_buffers(text)[1].data])
            pending = ""

    def write_parquet(self, output: BinaryIO) -> None:
        types = _scan_list_types(self.table)

        def convert_columns(columns: list[RawColumn]) -> list[RawColumn]:
            return [
                _build_typed_array(list_values(raw), types[index]) if index in types else raw
                for index, raw in enumerate(columns)
            ]

        with ExitStack() as stack:
            writer = None
            for columns in self._predict_batches(convert_columns):
                batch = pa.RecordBatch.from_arrays(columns, [*self.table.names, *self.names])
                writer = writer or stack.enter_context(closing(ParquetWriter(output, batch.schema)))
                writer.write_batch(batch)

    def _predict_batches(
        self, convert_columns: Callable[[list[RawColumn]], list[RawColumn]]
    ) -> Iterator[list[RawColumn]]:
        """Yield each batch's converted input columns, followed by the new columns."""
        table, encoder, tree = self.table, self.encoder, self.tree
        width = len(tree.outputs)
        rows = [label if isinstance(label, tuple) else [label] * width for label in tree.classes]
        router, outputs = Router(tree), list(map(self._build_column, zip(*rows, strict=True)))
        used, coded, is_typed = encoder.features_by_column, encoder.coded_indices, table.is_typed

        def pack_batch(batch: RowBatch) -> tuple[Sequence[int], list[PackedColumn], list[Any]]:
            with table.locate_errors(batch.lines):
                packed = [pack_column(batch.columns[i], is_typed, i not in coded) for i in used]
            return batch.lines, packed, convert_columns(batch.columns)

        indices = range(len(table.names))
        for lines, packed, columns in table.map_batches(indices, pack_batch, "Predicting"):
            with table.locate_errors(lines):
                nodes = router(encoder.encode_columns(packed), len(lines))
            class_indices = convert_to_arrow(tree.predictions.take(nodes))
            columns += [labels.take(class_indices) for labels in outputs]
            if self.explain:
                distinct, inverse = np.unique(nodes, return_inverse=True)
                rules = self._build_column(list(map(self.explain, distinct.tolist())))
                rule_ids = convert_to_arrow(tree.rule_ids.take(nodes).astype(np.int64))
                columns.append(rules.take(convert_to_arrow(inverse)))
                columns.append(_format_csv_cells(rule_ids) if self.is_csv else rule_ids)
            self.row_count += len(lines)
            yield columns

    def _build_column(self, values: Sequence[Any]) -> pa.Array:
        if not self.is_csv:
            return _build_typed_array(values, _collect_types(values))
        texts = list(map(format_cell, values))
        escaped = (text for text in texts if escape_formula(text) != text)
        self.escaped_text = self.escaped_text or next(escaped, "")
        return _format_csv_cells(build_text_array(list(map(escape_formula, texts))))


def _concatenate_texts(*parts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, EMPTY)


def _format_csv_cells(raw: RawColumn) -> pa.Array:
    texts = _cast_to_text(raw)
    content = get_text_buffers(texts)[1].tobytes()
    if not any(byte in content for byte in b',"\r\n'):
        return texts
    quoted = _concatenate_texts(QUOTE, pc.replace_substring(texts, '"', '""'), QUOTE)
    return pc.if_else(pc.match_substring_regex(texts, r'[,"\r\n]'), quoted, texts)


def _cast_to_text(raw: RawColumn) -> pa.Array:
    if not isinstance(raw, list):
        types = pa.types
        if types.is_dictionary(raw.type):
            return pc.fill_null(_cast_to_text(raw.dictionary).take(raw.indices), EMPTY)
        checks = (types.is_integer, types.is_floating, types.is_decimal, types.is_temporal)
        is_castable = any(check(raw.type) for check in checks) and not types.is_duration(raw.type)
        if is_castable or is_text_array(raw):
            return pc.fill_null(raw.cast(TEXT), EMPTY) if raw.null_count else raw.cast(TEXT)
    texts = map(format_cell, list_values(raw))
    return build_text_array([text.encode(errors="backslashreplace").decode() for text in texts])


def _collect_types(values: Iterable[Any]) -> set[type]:
    """An integer that no double represents exactly counts as text."""
    return {str if type(v) is int and abs(v) > 2**53 else type(v) for v in values if v is not None}


def _build_typed_array(values: Sequence[Any], types: set[type]) -> pa.Array:
    """Return an array of the values' common type, or of text if they have none."""
    is_valid = np.array([value is not None for value in values], bool)
    for allowed, dtype in (({bool}, np.bool_), ({int}, np.int64), ({int, float}, np.float64)):
        if types and types <= allowed:
            filled = np.array([0 if value is None else value for value in values], dtype)
            return convert_to_arrow(filled, is_valid)
    nulls = pa.nulls(len(values), TEXT)
    return pc.if_else(convert_to_arrow(is_valid), _cast_to_text(list(values)), nulls)


def _scan_list_types(table: TableSource) -> dict[int, set[type]]:
    """A Parquet column has one type, so columns of untyped values need a first pass."""
    first_batch = next(table.get_loaders(range(len(table.names))))()
    indices = [index for index, raw in enumerate(first_batch.columns) if isinstance(raw, list)]

    def collect_batch_types(batch: RowBatch) -> list[set[type]]:
        return [_collect_types(list_values(raw)) for raw in batch.columns]

    batches = table.map_batches(indices, collect_batch_types, "Inferring types") if indices else ()
    return {i: set().union(*types) for i, *types in zip(indices, *batches, strict=True)}
