"""Reject rows that are not observations: extra headers, totals, and decision table rules."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from tree2code.data.column_loading import LoadedColumns, load_columns
from tree2code.data.columns import CodedColumn, NumberColumn, PackedColumn, format_cell
from tree2code.data.inference.number_formats import BAND, detect_cell_format
from tree2code.data.inference.number_parsing import NumberView
from tree2code.data.source import CellError, TableSource, describe_cell
from tree2code.formatting import format_option

TOTAL = re.compile(
    r"(?i)\b(?:grand )?(?:totals?|sum|summe|gesamt|totale|totaal|合计|总计|合計|итого)\b:?"
)
TYPE_NAME = re.compile(
    r"(?i)discrete|continuous|nominal|numeric|categorical|string|str|float|int|integer|real|[cd]"
)
CONDITION = re.compile(r"(?i)\*|any|don'?t care|not ?\(.+\)|(?:!=|<>|≠).+|is missing")
NUMBER = re.compile(r"[-+]?[\d.,]+")
MAX_RULE_CELLS = 50_000


def reject_extra_headers(loaded: LoadedColumns, target: int, has_header_option: bool) -> None:
    table, lines = loaded.table, loaded.lines
    if not table.trims_padding:
        return
    if (row := _find_repeated_header(loaded, target)) is not None:
        raise table.build_error("the header is repeated here; remove this row", lines[row])
    if len(lines) > 2 and not has_header_option and _starts_with_metadata(loaded, target):
        remedy = f"remove it, or keep it with {format_option('header_row', int(lines[0]) - 1)}"
        problem = "this looks like a second header, or a row of units or types"
        raise table.build_error(f"{problem}; {remedy}", lines[0])


def _get_text(column: PackedColumn, row: int) -> str:
    value = column.get_value(row) if isinstance(column, CodedColumn) else float(column.values[row])
    return format_cell(value).strip()


def _find_repeated_header(loaded: LoadedColumns, target: int) -> int | None:
    """Concatenated files cause this. With few columns, cells may equal the names by chance."""
    labels, header = loaded.columns[target], loaded.table.header
    if not isinstance(labels, CodedColumn) or len(loaded.columns) < 3 or not header[target]:
        return None
    is_name = np.array([format_cell(entry).strip() == header[target] for entry in labels.entries])
    named = [(header[index], column) for index, column in loaded.columns.items() if header[index]]
    rows = np.flatnonzero(is_name[labels.codes])[:10].tolist()
    return next((row for row in rows if all(_get_text(c, row) == name for name, c in named)), None)


def _starts_with_metadata(loaded: LoadedColumns, target: int) -> bool:
    """Such a row has only text that occurs nowhere below it."""
    columns, labels = loaded.columns.values(), loaded.columns[target]
    below = [[_get_text(c, row) for c in columns] for row in range(1, min(len(loaded.lines), 4))]
    texts, unit_count, repetitive_count = [], 0, 0
    for column, *cells in zip(columns, *below, strict=True):
        if detect_cell_format(text := _get_text(column, 0)).is_missing:
            continue
        if not isinstance(column, CodedColumn) or column.counts[column.codes[0]] > 1:
            return False
        texts.append(text)
        unit_count += not any(detect_cell_format(cell).is_text for cell in cells)
        repetitive_count += np.count_nonzero(column.counts == 1) == 1
    is_uniform = 2 * len(set(texts)) <= len(texts) and any(len(set(row)) > 1 for row in below)
    is_novel = unit_count > 1 or unit_count + repetitive_count >= max(3, len(texts) - 1)
    has_types = all(map(TYPE_NAME.fullmatch, texts)) or _get_text(labels, 1) == "class"  # Orange
    is_text = len(texts) > 1 and all(detect_cell_format(text).is_text for text in texts)
    # A row without a label is skipped anyway.
    return is_text and bool(_get_text(labels, 0)) and (is_uniform or is_novel or has_types)


def reject_totals_row(table: TableSource) -> None:
    """The sums are checked in a separate pass, which only a suspicious last row causes."""
    if not TOTAL.search(table.tail_text):
        return
    loaded = load_columns(table, range(len(table.names)), ())
    coded = [column for column in loaded.columns.values() if isinstance(column, CodedColumn)]
    is_total = (TOTAL.fullmatch(_get_text(c, -1)) and c.counts[c.codes[-1]] == 1 for c in coded)
    if len(loaded.lines) < 3 or not any(is_total):
        return
    numbers = [c.values for c in loaded.columns.values() if isinstance(c, NumberColumn)]
    for view in (NumberView("", column) for column in coded):
        with suppress(CellError):
            numbers.append(view.parse_entries(view.implied_decimal or ".")[0][view.column.codes])
    with np.errstate(all="ignore"):
        for values in numbers:
            total, count = np.nansum(values[:-1]), np.count_nonzero(~np.isnan(values[:-1]))
            if values[-1] and np.isclose(values[-1], [total, total / count], 1e-3).any():
                message = "this is a row of totals, not data; remove it"
                raise table.build_error(message, loaded.lines[-1])


def reject_rule_table(loaded: LoadedColumns, indices: Sequence[int], declared: set[int]) -> None:
    """Training would read `any` and `>=18` as literal text. `declared` columns are categorical."""
    table, row_count = loaded.table, len(loaded.lines)
    if row_count < 2 or row_count * len(indices) > MAX_RULE_CELLS or declared >= set(indices):
        return
    columns = {i: [_get_text(loaded.columns[i], row) for row in range(row_count)] for i in indices}
    first = columns[indices[0]]
    if len(indices) > 1 and len({t for t in first if re.fullmatch(r"\w*\d", t)}) == row_count:
        del columns[indices[0]]  # rule numbers
    # Observations repeat, or contain measurements. Rules do neither.
    is_measured = (len(set(filter(NUMBER.fullmatch, texts))) > 20 for texts in columns.values())
    if len(set(zip(*columns.values(), strict=True))) < row_count or any(is_measured):
        return
    cells = _find_rule_cells(columns, allows_blanks=table.trims_padding)
    if evidence := {index: row for index, row in cells.items() if index not in declared}:
        index, row = next(iter(evidence.items()))
        options = format_option("categorical", tuple(table.names[i] for i in evidence))
        raise table.build_error(
            f"{describe_cell(columns[index][row], table.names[index])} looks like a condition of a "
            "decision table, which training would read as one literal value; use `tree2code "
            f"compile` (`compile_table` in the API), or pass {options} if these rows are data",
            loaded.lines[row],
        )


def _find_rule_cells(columns: dict[int, list[str]], allows_blanks: bool) -> dict[int, int]:
    """Return the first row with a condition, for each column that has evidence of one."""
    conditions: dict[int, int] = {}
    blanks: dict[int, list[int]] = {}
    for index, texts in columns.items():
        # Measured bands repeat, and do not overlap as `<5` and `<10` do.
        bands = set(filter(BAND.fullmatch, texts))
        has_overlap = any(sum(band[0] == sign for band in bands) > 1 for sign in "<>")
        is_rule_list = len(columns) == 1 and len(bands) == len(texts)
        for row, text in enumerate(texts):
            if CONDITION.fullmatch(text) or (text in bands and (has_overlap or is_rule_list)):
                conditions.setdefault(index, row)
            elif text in ("-", "–", "—") or (allows_blanks and not text):
                blanks.setdefault(index, []).append(row)
    # A blank may also be a missing value, or an unticked box among columns that have one mark.
    cells = [*texts for texts in columns.values()]
    has_bands = "-" in cells and any(map(BAND.fullmatch, cells))
    has_values = len(blanks) > 1 and len({*columns[index] for index in blanks} - {"", "-"}) > 1
    has_default = has_values and all(texts[-1] in ("", "-") for texts in columns.values())
    min_density = 0 if has_default else 0.1 if has_bands else 0.25 if has_values else np.inf
    is_sparse = sum(map(len, blanks.values())) >= min_density * len(cells)
    return conditions or {index: rows[0] for index, rows in blanks.items() if is_sparse}
