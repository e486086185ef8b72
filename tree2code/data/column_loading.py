"""Load whole columns batch by batch, so that the file's text is never all in memory."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tree2code.data import columns
from tree2code.data.arrow_buffers import TEXT, convert_to_arrow
from tree2code.data.columns import CodedColumn, NumberColumn, PackedColumn, list_values
from tree2code.data.inference.number_parsing import parse_plain_numbers
from tree2code.data.source import LineNumbers, RawColumn, RowBatch, TableSource
from tree2code.formatting import format_count, format_list
from tree2code.tree import BoolArray, EncodedColumn, Feature, FeatureKind, IntArray

SAMPLE_ROWS = 2000
SAMPLE_CELLS = 200_000


def pack_column(raw: RawColumn, is_typed: bool, allows_numbers: bool) -> PackedColumn:
    """Return doubles if they are allowed and every cell is unambiguous, otherwise codes."""
    numbers = columns.pack_typed_numbers(raw) if allows_numbers else None
    if allows_numbers and numbers is None and not is_typed:
        numbers = parse_plain_numbers(raw)
    return numbers or columns.pack_codes(raw, is_typed)


@dataclass
class LoadedColumns:
    table: TableSource
    columns: dict[int, PackedColumn]  # by column index
    lines: LineNumbers
    sample_rows: IntArray  # the row of each sampled cell; -1 if that row was dropped
    sample_chunks: dict[int, list[RawColumn]]
    kept_rows: IntArray | None = None  # the source index of each row, once some were dropped

    def drop_rows(self, mask: BoolArray) -> None:
        if not mask.any():
            return
        kept_rows = np.flatnonzero(~mask)
        for index, column in self.columns.items():
            self.columns[index] = column.take_rows(kept_rows)
        self.lines = np.asarray(self.lines)[kept_rows]
        self.kept_rows = kept_rows if self.kept_rows is None else self.kept_rows[kept_rows]
        self.sample_rows = np.append(np.where(mask, -1, np.cumsum(~mask) - 1), -1)[self.sample_rows]

    def describe_skipped_rows(self, mask: BoolArray, cause: str) -> list[str]:
        if not len(rows := np.flatnonzero(mask)):
            return []
        lines = [str(self.lines[row]) for row in rows[:8].tolist()] + [""] * (len(rows) - 8)
        location = f"{self.table.line_unit}{'s' * (len(rows) > 1)} {format_list(lines)}"
        return [f"Skipped {format_count(len(rows), 'row')} with {cause} ({location})."]

    def get_sample(self, index: int, feature: Feature, encoded: EncodedColumn) -> list[Any]:
        """Return a column's raw cells, or its dates as ISO text, in the remaining sampled rows."""
        if feature.kind is FeatureKind.DATE:
            days = encoded[self.sample_rows[self.sample_rows >= 0]].tolist()
            return [None if math.isnan(day) else feature.format_value(day) for day in days]
        values = [*list_values(chunk) for chunk in self.sample_chunks[index]]
        return [values[position] for position in np.flatnonzero(self.sample_rows >= 0).tolist()]


def load_columns(
    table: TableSource, indices: Sequence[int], coded_indices: Collection[int]
) -> LoadedColumns:
    """The columns in `coded_indices`, and any that is not plainly numeric, are `CodedColumn`s."""
    sample_size = max(min(SAMPLE_ROWS, SAMPLE_CELLS // max(len(indices), 1)), 50)

    def pack_batch(batch: RowBatch) -> tuple[list[PackedColumn], RowBatch, IntArray]:
        size = min(len(batch.lines), max(round(sample_size * batch.fraction), 1))
        rows = np.linspace(0, len(batch.lines) - 1, size).round().astype(np.int64)
        with table.locate_errors(batch.lines):
            packed = [
                pack_column(raw, table.is_typed, index not in coded_indices)
                for index, raw in zip(indices, batch.columns, strict=True)
            ]
        return packed, RowBatch([_take_rows(c, rows) for c in batch.columns], batch.lines, 0), rows

    builders = {index: _ColumnBuilder() for index in indices}
    samples: dict[int, list[RawColumn]] = {index: [] for index in indices}
    line_chunks, sample_rows, row_count = [], [], 0
    for packed, sample, rows in table.map_batches(indices, pack_batch, "Reading"):
        for index, chunk, raw in zip(indices, packed, sample.columns, strict=True):
            builders[index].append_chunk(chunk)
            samples[index].append(raw)
        line_chunks.append(sample.lines)
        sample_rows.append(rows + row_count)
        row_count += len(sample.lines)
    built = {index: builders.pop(index).build_column() for index in indices}
    # Doubles have lost their text, which matters once the column turns out to contain more.
    mixed = [index for index, column in built.items() if column is None]
    reloaded = load_columns(table, mixed, set(mixed)).columns if mixed else {}
    packed_columns = {index: column or reloaded[index] for index, column in built.items()}
    lines = _concatenate_lines(line_chunks, row_count)
    return LoadedColumns(table, packed_columns, lines, np.concatenate(sample_rows), samples)


def _concatenate_lines(chunks: list[Sequence[int]], row_count: int) -> LineNumbers:
    """Consecutive lines stay a `range`, which takes no memory."""
    if not (chunks := [chunk for chunk in chunks if chunk]):
        return range(0)
    if chunks[-1][-1] - chunks[0][0] + 1 == row_count:
        return range(chunks[0][0], chunks[-1][-1] + 1)
    return np.concatenate([np.arange(c.start, c.stop) if type(c) is range else c for c in chunks])


def _take_rows(raw: RawColumn, rows: IntArray) -> RawColumn:
    if len(rows) == len(raw):
        return raw
    if isinstance(raw, list):
        return [raw[row] for row in rows.tolist()]
    return (raw.cast(TEXT) if columns.is_text_array(raw) else raw).take(convert_to_arrow(rows))


class _ColumnBuilder:
    """Collects one column's chunks. Doubles go into one buffer, which grows in place."""

    def __init__(self) -> None:
        self.doubles = bytearray()
        self.has_decimal_point = False
        self.coded_chunks: list[CodedColumn] = []
        self.row_count = 0

    def append_chunk(self, chunk: PackedColumn) -> None:
        if isinstance(chunk, CodedColumn):
            self.coded_chunks.append(chunk)
            self.row_count += len(chunk.codes)
            return
        self._pad_doubles()
        self.doubles += chunk.values.data
        self.has_decimal_point |= chunk.has_decimal_point
        self.row_count += len(chunk.values)

    def _pad_doubles(self) -> None:
        self.doubles += np.full(self.row_count - len(self.doubles) // 8, math.nan).tobytes()

    def build_column(self) -> PackedColumn | None:
        """Return None if some chunks are doubles and others contain more than empty cells."""
        if self.coded_chunks and not self.doubles:
            return columns.concatenate_coded(self.coded_chunks)
        if any(entry not in ("", None) for chunk in self.coded_chunks for entry in chunk.entries):
            return None
        self._pad_doubles()
        return NumberColumn(np.frombuffer(self.doubles), self.has_decimal_point)
