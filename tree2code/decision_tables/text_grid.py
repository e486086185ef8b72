"""A sheet's cells as text, with its decimal separator and its merged cells."""

import datetime
import math
import re
from dataclasses import dataclass
from typing import Any, Self

from tree2code.decision_tables.cell_syntax import CellSyntaxError, parse_cell, parse_number
from tree2code.decision_tables.grid import MAX_ROWS, Grid
from tree2code.decision_tables.raw_table import (
    MAX_RULES,
    build_table_error,
    validate_table_size,
)
from tree2code.decision_tables.sheet_xml import MergedRange
from tree2code.formatting import format_label, format_number, format_option, quote_value

_SEPARATED_DIGITS = re.compile(r"\d[.,]\d")
_HORIZONTAL_LINE = re.compile(r":?[-=]{3,}:?")  # as in Markdown
# The apostrophe that keeps a spreadsheet from evaluating text as a formula.
_FORMULA_GUARD = re.compile(r"\A'(?=[-+=@].*[^']\Z)", re.DOTALL)


@dataclass(frozen=True)
class TextGrid:
    source: str
    rows: dict[int, list[str]]  # by row number; of equal length, trimmed, and none blank
    merged_ranges: list[MergedRange]
    decimal: str
    diagnostics: list[str]
    cell_counts: dict[int, int]  # of each line of delimited text

    @classmethod
    def from_grid(cls, grid: Grid, decimal: str | None) -> Self:
        width = max(map(len, grid.rows.values()), default=0)
        validate_table_size(grid.source, 0, width)
        if len(grid.rows) > MAX_ROWS:
            message = f"too many rules; a decision table may have at most {MAX_RULES:,}"
            raise build_table_error(grid.source, message)
        decimal = decimal or _detect_decimal(grid)
        rows = {
            row: texts + [""] * (width - len(texts))
            for row, cells in grid.rows.items()
            if any(texts := [_format_cell(cell, decimal) for cell in cells])
            and not all(map(_HORIZONTAL_LINE.fullmatch, filter(None, texts)))
        }
        if not rows:
            raise build_table_error(grid.source, "the table is empty")
        counts = {row: len(grid.rows[row]) for row in rows if grid.delimiter}
        return cls(grid.source, rows, grid.merged_ranges, decimal, grid.diagnostics, counts)

    def get_header(self, row: int) -> list[str]:
        """A header such as the hit policy may be merged with the cells above it."""
        cells = list(self.rows[row])
        for merged in self.merged_ranges:
            if (
                row in merged.rows
                and merged.rows[0] in self.rows
                and merged.columns[0] < len(cells)
            ):
                cells[merged.columns[0]] = self.rows[merged.rows[0]][merged.columns[0]]
        return cells

    def fill_merged_cells(self, header_row: int) -> dict[int, list[str]]:
        """Return the rows below the header. Each cell of a merged range has the range's text."""
        body = {row: list(cells) for row, cells in self.rows.items() if row > header_row}
        named = [index for index, text in enumerate(self.get_header(header_row)) if text]
        for merged in self.merged_ranges:
            columns = [index for index in named if index in merged.columns]
            if (cells := body.get(merged.rows[0])) is None or not columns:
                continue
            if len(columns) >= max(len(named) - 1, 2) and sum(map(bool, cells)) == 1:
                del body[merged.rows[0]]  # a section heading
                continue
            for row in filter(body.get, merged.rows[:MAX_ROWS]):
                for index in columns:
                    body[row][index] = cells[merged.columns[0]]
        return body


def _format_cell(value: Any, decimal: str) -> str:
    match value:
        case str():
            return _FORMULA_GUARD.sub("", value.strip())
        case None:
            return ""
        case float():
            return "" if math.isnan(value) else format_number(value).replace(".", decimal)
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
        case bool():
            return format_label(value)
    return str(value)


def _detect_decimal(grid: Grid) -> str:
    """Use the separator under which some number or range is valid, if the other has none."""
    texts = {cell.strip() for cells in grid.rows.values() for cell in cells if type(cell) is str}
    texts = set(filter(_SEPARATED_DIGITS.search, texts))
    point, comma = ({t for t in texts if _is_numeric_cell(t, decimal)} for decimal in ".,")
    if comma - point and not point - comma:
        # `1,2` alone may be a list, so it counts only if semicolons delimit the file.
        is_list = re.compile(r"\d+,[1-9]\d*").fullmatch
        if grid.delimiter == ";" or not all(map(is_list, comma - point)):
            return ","
    if grid.delimiter == ";" and not point - comma and (ambiguous := point & comma):
        raise build_table_error(
            grid.source,
            f"{quote_value(min(ambiguous))} could have a decimal or a thousands separator; "
            f"pass {format_option('decimal', ',')} or {format_option('decimal', '.')}",
        )
    return "."


def _is_numeric_cell(text: str, decimal: str) -> bool:
    """Return whether `text` has only numbers, and one of them contains a separator."""
    if parse_number(text, decimal) is not None:
        return True
    try:
        texts = [value.text for value in parse_cell(text, decimal).values]
    except CellSyntaxError:
        return False
    are_numbers = all(parse_number(text, decimal) is not None for text in texts)
    return are_numbers and any(map(_SEPARATED_DIGITS.search, texts))
