"""Find the header among the first rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import Any, NamedTuple

from tree2code.data.inference.number_formats import detect_cell_format
from tree2code.data.source import TableSource, build_source_error, check_table_size, normalize_name
from tree2code.formatting import format_option, quote_value
from tree2code.options.data import ReadOptions
from tree2code.tree.features import PADDING

HEAD_ROWS = 200
MAX_INSPECTED_COLUMNS = 100
DEFAULT_NAME = re.compile(r"column([1-9][0-9]{0,8})")
UNDERLINE = re.compile(r":?[-=]{3,}:?")  # below the header of a Markdown or printed table


class TextRow(NamedTuple):
    line: int
    cells: list[str]
    line_count: int = 1  # quoted cells may contain line breaks

    @property
    def next_line(self) -> int:
        return self.line + self.line_count

    @property
    def filled_indices(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if cell.strip()]

    @property
    def is_blank(self) -> bool:
        return not any(map(str.strip, self.cells))


def get_modal_width(rows: Sequence[TextRow]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def find_names(rows: Sequence[TextRow], expected_names: Sequence[str]) -> TextRow | None:
    """Return the first row that contains the most of `expected_names`, if any contains one."""
    names, best_row, best_count = set(map(normalize_name, expected_names)), None, 0
    for row in rows:
        if best_count == len(names):
            break
        if (count := len(names.intersection(map(normalize_name, row.cells)))) > best_count:
            best_row, best_count = row, count
    return best_row


def detect_layout(
    head: list[TextRow], options: ReadOptions, expected_names: Sequence[str], source: str, unit: str
) -> tuple[TableSource, int]:
    """Return the table, for the caller to set `get_loaders`, and the first line of its data."""
    rows = [row for row in head if not row.is_blank and row.line >= (options.header_row or 1)]
    if not rows:
        option = format_option("header_row", options.header_row)
        message = f"the table ends above {option}" if options.header_row else "the table is empty"
        raise build_source_error(source, message)
    check_table_size(source, max(len(row.cells) for row in rows))
    named = None if options.no_header else find_names(rows[:30], expected_names)
    has_default_names = bool(expected_names) and all(map(DEFAULT_NAME.fullmatch, expected_names))
    is_headerless = options.no_header or (has_default_names and not named)
    if options.header_row:
        title_count = 0
    # A data cell may equal a column name by chance; a full row above it is then the header.
    elif named and (named is rows[0] or len(rows[0].filled_indices) < len(named.filled_indices)):
        title_count = rows.index(named)
    else:
        title_count = _count_title_rows(rows, is_headerless)
    first, body = rows[title_count], rows[title_count + (not is_headerless) :]
    settings: dict[str, Any] = {"line_unit": unit, "trims_padding": True, "diagnostics": []}
    if any(len(row.filled_indices) > 1 for row in rows[:title_count]):  # they could be data
        title = quote_value(rows[0].cells[rows[0].filled_indices[0]].strip(), 40)
        settings["diagnostics"].append(
            f"The table starts on {unit} {first.line}; skipped {title} and all else above it "
            f"({format_option('header_row')} overrides)."
        )
    if is_headerless:
        last_column = min(max(row.filled_indices[-1] for row in body) - len(first.cells), -1)
        settings |= {"is_headerless": True, "last_column": last_column}
        return TableSource(source, [""] * len(first.cells), **settings), first.line
    data_line = first.next_line
    if body and all(UNDERLINE.fullmatch(body[0].cells[i].strip()) for i in body[0].filled_indices):
        data_line, body = body[0].next_line, body[1:]
    header = [cell.strip(PADDING + "\ufeff") for cell in first.cells]
    if _has_unnamed_row_numbers(header, body):
        header.insert(0, "")
    if not (options.header_row or expected_names) and _resembles_data(header, body):
        message = (
            f"this looks like data ({quote_value(', '.join(header))}), not column names; pass "
            f"{format_option('no_header', True)}, or {format_option('header_row', first.line)} "
            "if these are the names"
        )
        raise build_source_error(source, message, first.line, unit)
    last_column = _find_last_column(header, body)
    return TableSource(source, header, last_column=last_column, **settings), data_line


def _count_title_rows(rows: Sequence[TextRow], is_headerless: bool) -> int:
    body = rows[len(rows) // 2 :]
    width, used = get_modal_width(body), {*row.filled_indices for row in body[-20:]}
    for count, (row, below) in enumerate(pairwise(rows)):
        filled, is_ragged = row.filled_indices, len(row.cells) != width
        if is_ragged and (len(filled) == 1 or row.cells[0].startswith(("#", "//"))):
            continue
        is_index_header = len(used) == 2 and filled == [max(used)]
        is_sparse = 2 * len(filled) <= len(used) and not is_index_header
        is_shorter = len(filled) < len(below.filled_indices) - (not is_ragged)
        if is_headerless or not (is_sparse or (below.line > row.next_line and is_shorter)):
            return count
    return 0


def _has_unnamed_row_numbers(header: list[str], body: Sequence[TextRow]) -> bool:
    """R's write.table omits the header cell above its row numbers."""
    return len(body) > 1 and all(
        len(row.cells) == len(header) + 1 and row.cells[0] == str(number) and row.cells[-1]
        for number, row in enumerate(body, 1)
    )


def _find_last_column(header: list[str], body: Sequence[TextRow]) -> int:
    for index in reversed(range(len(header))):
        filled_count = sum(bool("".join(row.cells[index : index + 1]).strip()) for row in body)
        if header[index] or 2 * filled_count > len(body):
            return index - len(header)
    return -1


def _resembles_data(header: list[str], body: Sequence[TextRow]) -> bool:
    names = header[:MAX_INSPECTED_COLUMNS]
    rows = [[cell.strip() for cell in row.cells[: len(names)]] for row in body]
    columns = zip_longest(*(row for row in rows if row != names), fillvalue="")
    numeric_names, repeated_count, novel_count = [], 0, 0
    for name, cells in zip(names, columns, strict=False):
        if not name or not (values := set(filter(None, cells))):
            continue
        formats = list(map(detect_cell_format, values))
        if any(form.separators for form in formats) and not any(form.is_text for form in formats):
            if detect_cell_format(name).is_text:
                return False
            numeric_names.append(name)
        elif name in values:
            repeated_count += 1
        elif 2 * len(values) <= len(cells):
            novel_count += 1
    # Years, or a data frame's default column names.
    if novel_count and (_is_consecutive(names) or _is_consecutive(numeric_names)):
        return False
    has_evidence = bool(numeric_names) or 2 * repeated_count > len(names)
    return has_evidence and len(numeric_names) + repeated_count > novel_count


def _is_consecutive(names: list[str]) -> bool:
    if not all(re.fullmatch("[0-9]{1,9}", name) for name in names):
        return False
    is_long_enough = len(names) > 2 or (len(names) == 2 and int(names[0]) >= 1900)
    return is_long_enough and all(int(a) + 1 == int(b) for a, b in pairwise(names))
