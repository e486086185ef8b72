"""Read a table's cells by position, before any header is detected."""

import os
import re
import zipfile
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

from tree2code.data.columns import list_values
from tree2code.data.readers.byte_streams import InputFile, seek_line
from tree2code.data.readers.delimited import UNCLOSED_QUOTE, sniff_dialect
from tree2code.data.readers.registry import detect_format, open_file, open_table, read_file
from tree2code.data.source import TableSource
from tree2code.decision_tables import sheet_xml
from tree2code.decision_tables.raw_table import MAX_RULES, validate_table_size
from tree2code.formatting import escape_text
from tree2code.options.data import ReadOptions
lazy from tree2code.data.readers.workbooks import is_ods, load_sheet, translate_errors

MAX_FILE_BYTES = 64 << 20
MAX_ROWS = MAX_RULES + 1_000  # with titles, headers and comments
_XML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml|!--|!DOCTYPE|[\w:]*definitions\b)")


@dataclass(frozen=True)
class Grid:
    source: str
    rows: dict[int, list[Any]]  # by line or sheet row, from 1; they may differ in length
    merged_ranges: list[sheet_xml.MergedRange] = field(default_factory=list)
    delimiter: str | None = None
    diagnostics: list[str] = field(default_factory=list)


class XmlFile(NamedTuple):
    source: str
    content: bytes


def read_grid(data: Any, options: ReadOptions) -> Grid | XmlFile:
    if not isinstance(data, str | os.PathLike):
        with open_table(data, options) as table:
            return _read_columns(table)
    with open_file(data) as file:
        if file.size > MAX_FILE_BYTES:
            raise file.build_error(f"a decision table may have at most {MAX_FILE_BYTES >> 20} MiB")
        if file.extension == ".dmn" or _XML_START.match(file.read_prefix(256)):
            return XmlFile(file.name, file.read_prefix(file.size))
        file_format = detect_format(file, options)
        if file_format == "workbook":
            return _read_sheet(file, options)
        if file_format == "delimited":
            return _read_lines(file, options)
        return _read_columns(read_file(file, file_format, options, ()))


def _read_columns(table: TableSource) -> Grid:
    rows = [table.header]
    for load_batch in table.get_loaders(range(len(table.header))):
        rows += map(list, zip(*map(list_values, load_batch().columns), strict=True))
        validate_table_size(table.name, len(rows) - 1, len(table.header))
    return Grid(table.name, dict(enumerate(rows, 1)))


def _read_lines(file: InputFile, options: ReadOptions) -> Grid:
    dialect, _, first_line = sniff_dialect(file, options, ())
    seek_line(file, first_line)
    block = dialect.normalize_block(file.stream.read() + b"\n")
    lines, rows = block.splitlines(keepends=True), {}
    parsed = dialect.parse_rows(file.decode_text(block, first_line), first_line)
    for row in islice((row for row in parsed if not row.is_blank), MAX_ROWS + 1):
        row_lines = lines[row.line - first_line : row.next_line - first_line]
        is_multiline = row.line_count > 1 or row.cells[-1].endswith("\n")
        if is_multiline and not dialect.is_well_quoted(row_lines):
            raise file.build_error(UNCLOSED_QUOTE, row.line)
        rows[row.line] = row.cells
    return Grid(file.name, rows, delimiter=dialect.delimiter)


def _read_sheet(file: InputFile, options: ReadOptions) -> Grid:
    sheet, source, diagnostics = load_sheet(file, options, ())
    top, left = sheet.start or (0, 0)
    validate_table_size(source, 0, left + sheet.width)
    with translate_errors(file):
        values: list[list[Any]] = list(sheet.to_python(preserve_errors=True))
        numbered = enumerate(values, top + 1)
        filled = (item for item in numbered if item[1].count("") < len(item[1]))
        rows = {row: [""] * left + cells for row, cells in islice(filled, MAX_ROWS + 1)}
        merged_ranges = [
            sheet_xml.MergedRange(range(start[0] + 1, end[0] + 2), range(start[1], end[1] + 1))
            for start, end in ([] if is_ods(file) else sheet.merged_cell_ranges or [])
        ]
        if zipfile.is_zipfile(file.stream):
            try:
                merged_ranges += _complete_sheet(file, sheet.name, rows)
            except (ParseError, LookupError, StopIteration) as error:
                raise file.build_error(f"the workbook is damaged ({escape_text(error)})") from None
    return Grid(source, dict(sorted(rows.items())), merged_ranges, None, diagnostics)


def _complete_sheet(
    file: InputFile, sheet_name: str, rows: dict[int, list[Any]]
) -> list[sheet_xml.MergedRange]:
    """Add to `rows` the formulas that calamine reads as empty, and so as wildcards."""
    with zipfile.ZipFile(file.stream) as archive:
        if is_ods(file):
            return list(sheet_xml.iterate_ods_merged_ranges(archive, sheet_name))
        for row, column, text in sheet_xml.iterate_unevaluated_formulas(archive, sheet_name):
            cells = rows.setdefault(row, [])
            cells += [""] * (column + 1 - len(cells))
            cells[column] = text
    return []
