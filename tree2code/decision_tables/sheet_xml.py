"""What calamine does not report: xlsx formulas without a result, and merged cells in ods."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from defusedxml.ElementTree import fromstring

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_CELL_REFERENCE = re.compile(r"([A-Z]{1,3})([0-9]+)")


class MergedRange(NamedTuple):
    rows: range  # from 1
    columns: range  # from 0


def iterate_unevaluated_formulas(
    archive: ZipFile, sheet_name: str
) -> Iterator[tuple[int, int, str]]:
    """Yield the row, column and text of each xlsx formula that has no stored result."""
    if "xl/workbook.xml" not in archive.namelist():
        return
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == sheet_name)
    identifier = next(value for key, value in sheet.items() if key.endswith("}id"))
    relationships = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(item.attrib["Target"] for item in relationships if item.get("Id") == identifier)
    content = archive.read(posixpath.normpath(posixpath.join("/xl", target)).lstrip("/"))
    if not re.search(rb"[<:]f[ >/]", content):
        return
    for cell in fromstring(content).iterfind("{*}sheetData/{*}row/{*}c"):
        value, formula = cell.findtext("{*}v"), cell.findtext("{*}f")
        has_no_result = formula is not None and not value and cell.get("t") != "str"
        reference = _CELL_REFERENCE.fullmatch(cell.get("r", ""))
        if reference and has_no_result:
            letters = enumerate(reversed(reference[1]))
            column = sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in letters)
            yield int(reference[2]), column - 1, f"={formula}"


def iterate_ods_merged_ranges(archive: ZipFile, sheet_name: str) -> Iterator[MergedRange]:
    tables = fromstring(archive.read("content.xml")).iter(f"{_TABLE}table")
    table = next(table for table in tables if table.get(f"{_TABLE}name") == sheet_name)
    row = 1
    for row_element in table.iter(f"{_TABLE}table-row"):
        column = 0
        for cell in row_element:
            height, width = _get_count(cell, "rows-spanned"), _get_count(cell, "columns-spanned")
            if height * width > 1:
                yield MergedRange(range(row, row + height), range(column, column + width))
            column += _get_count(cell, "columns-repeated")
        row += _get_count(row_element, "rows-repeated")


def _get_count(element: Element, name: str) -> int:
    return int(element.get(f"{_TABLE}number-{name}", 1))
