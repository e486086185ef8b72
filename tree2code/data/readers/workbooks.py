"""Read one sheet of an xlsx, xls or ods workbook."""

import math
import posixpath
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial, reduce
from itertools import accumulate, islice, starmap
from typing import Any
from xml.etree import ElementTree

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from tree2code.data.columns import format_cell, simplify_value
from tree2code.data.readers.byte_streams import InputFile
from tree2code.data.readers.dataframes import slice_columns
from tree2code.data.readers.header_detection import HEAD_ROWS, TextRow, detect_layout, find_names
from tree2code.data.source import TableSource, check_table_size, quote_values
from tree2code.errors import InputError
from tree2code.formatting import escape_text, format_option, quote_value
from tree2code.options.data import ReadOptions

ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ElementTree.ParseError)
READ_ERRORS = (CalamineError, RuntimeError, ValueError, OverflowError, KeyError, *ARCHIVE_ERRORS)
FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br="([A-Z]{1,3})(\d{1,7})"[^<>]*(?<!/)><(?!/)')
ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
ODS_HINT = re.compile(rb'(?s)rows-spanned="(?!1")|rows-repeated="\d{3}.{0,2000}?value-type')
MIN_SPARSE_AREA = 1_000_000


def load_sheet(
    file: InputFile, options: ReadOptions, expected_names: Sequence[str]
) -> tuple[CalamineSheet, str, list[str]]:
    """Return the selected sheet, its name in messages, and diagnostics."""
    with translate_errors(file):
        _check_archive(file)
        if is_ods(file):  # calamine loads its sheets on opening
            _scan_ods(file)
        file.stream.seek(0)
        book = CalamineWorkbook.from_filelike(file.stream)
        sheet, diagnostics = _select_sheet(file, book, options.sheet, expected_names)
    name = file.name + (f", sheet {quote_value(sheet.name)}" if len(book.sheet_names) > 1 else "")
    return sheet, name, diagnostics


def _load_checked_sheet(file: InputFile, book: CalamineWorkbook, name: str) -> CalamineSheet:
    """calamine allocates the bounding box of the cells, so xlsx is checked before it is loaded."""
    with suppress(KeyError, zipfile.BadZipFile, StopIteration):  # another format
        _reject_stray_cell(file, name, _list_xlsx_cells(zipfile.ZipFile(file.stream), name))
    sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods(file))  # ods has no support
    check_table_size(file.name, sheet.width, sheet.height)
    return sheet


def _list_xlsx_cells(archive: zipfile.ZipFile, name: str) -> list[tuple[int, int]]:
    """Return the positions of the filled cells, unless the sheet is large and dense."""
    sheets = ElementTree.XML(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    link = next(v for s in sheets for k, v in s.items() if s.get("name") == name and "}id" in k)
    links = ElementTree.XML(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(node.attrib["Target"] for node in links if node.get("Id") == link)
    with archive.open(part := archive.getinfo(posixpath.join("xl", target).lstrip("/"))) as xml:
        end = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', start := xml.read(4096))
        is_dense = end and math.prod(_parse_reference(*end.groups())) < part.file_size
        content = b"" if is_dense and part.file_size > MIN_SPARSE_AREA else start + xml.read()
    return list(starmap(_parse_reference, FILLED_CELL.findall(content)))


def _parse_reference(letters: bytes, digits: bytes) -> tuple[int, int]:
    return int(digits), reduce(lambda number, letter: 26 * number + letter - 64, letters, 0)


def _scan_ods(file: InputFile) -> dict[str, list[Any]]:
    """Reject stray cells, and return each sheet's merged ranges, which calamine omits for ods."""
    content, merges = zipfile.ZipFile(file.stream).read("content.xml"), defaultdict(list)
    for table in ElementTree.XML(content).iter(f"{ODS}table") if ODS_HINT.search(content) else ():
        name, cells, row = table.attrib.get(f"{ODS}name", ""), [], 0
        for element in table.iter(f"{ODS}table-row"):
            widths = (int(cell.get(f"{ODS}number-columns-repeated", 1)) for cell in element)
            for cell, column in zip(element, accumulate(widths, initial=0), strict=False):
                cells += [(row + 1, column + 1)] if "value-type" in "".join(cell.attrib) else []
                if (height := int(cell.get(f"{ODS}number-rows-spanned", 1))) > 1:
                    merges[name].append(((row, column), (row + height - 1, column)))
            row += int(element.get(f"{ODS}number-rows-repeated", 1))
        _reject_stray_cell(file, name, cells)
    return merges


def _reject_stray_cell(file: InputFile, name: str, cells: list[tuple[int, int]]) -> None:
    positions = np.array(cells or [(1, 1)], np.float64)
    if (np.ptp(positions, axis=0) + 1).prod() > max(MIN_SPARSE_AREA, 100 * len(cells)):
        row, column = cells[np.abs(positions - np.median(positions, axis=0)).sum(axis=1).argmax()]
        location = f"{_format_column(column)}{row} of the sheet {quote_value(name)}"
        raise file.build_error(f"the stray cell {location} is far from the table; delete it")


def _format_column(number: int) -> str:
    quotient, remainder = divmod(number - 1, 26)
    return (_format_column(quotient) if quotient else "") + chr(65 + remainder)


def is_ods(file: InputFile) -> bool:
    return b"opendocument" in file.read_prefix(128)


def read_workbook(
    file: InputFile, options: ReadOptions, expected_names: Sequence[str]
) -> TableSource:
    sheet, name, diagnostics = load_sheet(file, options, expected_names)
    with translate_errors(file):
        top, left = sheet.start or (0, 0)
        rows: dict[int, list[Any]] = dict(enumerate(sheet.to_python(), top + 1))
        merged_ranges = _scan_ods(file)[sheet.name] if is_ods(file) else sheet.merged_cell_ranges
    head = _format_head(item for item in rows.items() if item[0] >= (options.header_row or 1))
    table, data_line = detect_layout(head, options, expected_names, name, "row")
    body = {n: row for n, row in rows.items() if n >= data_line and row.count("") < len(row)}
    for (first, column), (last, _) in merged_ranges:
        # A vertically merged cell gives its value to each row that it spans.
        if first + 1 in body and 0 <= column - left < sheet.width:
            for line in range(first + 2, min(last + 1, top + len(rows)) + 1):
                rows[line][column - left] = body[first + 1][column - left]

    def get_column(index: int) -> list[Any]:
        return [None if row[index] == "" else row[index] for row in body.values()]

    table.get_loaders = partial(slice_columns, get_column, list(body))
    table.head_rows = list(islice(body.values(), HEAD_ROWS))
    table.diagnostics[:0] = diagnostics
    table.tail_text = " ".join(map(str, next(reversed(body.values()), ())))
    return table


@contextmanager
def translate_errors(file: InputFile) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A Rust panic is not an Exception, and its type cannot be imported.
        is_read_error = isinstance(error, READ_ERRORS) or "Panic" in type(error).__name__
        if isinstance(error, InputError) or not is_read_error:
            raise
        cause = escape_text(str(error)[:200])
        raise file.build_error(f"not a workbook, or a damaged or locked one ({cause})") from None


def _check_archive(file: InputFile) -> None:
    if file.read_prefix(2) == b"PK":
        parts = zipfile.ZipFile(file.stream).infolist()
        if not any(part.filename.endswith(".xml") for part in parts):
            raise file.build_error("this is an archive; extract it first")
        file.check_unpacked_size(sum(part.file_size for part in parts))


def _select_sheet(
    file: InputFile, book: CalamineWorkbook, requested: object, expected_names: Sequence[str]
) -> tuple[CalamineSheet, list[str]]:
    names, option = book.sheet_names, format_option("sheet")
    if requested is not None:
        lookup = {str(number): name for number, name in enumerate(names, 1)}
        lookup |= {name.casefold(): name for name in names}
        if (name := lookup.get(str(requested).casefold())) is None:
            listed = quote_values(names)
            raise file.build_error(f"no sheet {quote_value(requested)}; the sheets are {listed}")
        return _load_checked_sheet(file, book, name), []
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if not (sheets := [_load_checked_sheet(file, book, name) for name in visible or names]):
        raise file.build_error("the workbook has no sheet")
    filled = [sheet for sheet in sheets if sheet.height] or sheets
    heads = {s.name: _format_head(enumerate(s.to_python(nrows=30))) for s in filled}
    matching = [sheet for sheet in filled if find_names(heads[sheet.name], expected_names)]
    first, *others = matching or [s for s in filled if min(s.height, s.width) > 1] or filled
    names = [sheet.name for sheet in others]
    # A shorter sheet with other columns is a legend; one with the same columns is more data.
    tops = [{tuple(row.cells) for row in heads[sheet.name][:3]} for sheet in (first, *others)]
    is_repeated = any(sum(map(bool, row)) > 1 for top in tops[1:] for row in top & tops[0])
    if any(s.height > first.height for s in others) or is_repeated:
        listed = quote_values([first.name, *names])
        raise file.build_error(f"the sheets {listed} have tables; pass {option}")
    message = f"Read the sheet {quote_value(first.name)}, not {quote_values(names)}"
    return first, [f"{message} ({option} overrides)."] if others else []


def _format_head(rows: Iterable[tuple[int, list[Any]]]) -> list[TextRow]:
    head = islice(rows, HEAD_ROWS)
    return [TextRow(line, [format_cell(simplify_value(c)) for c in row]) for line, row in head]
