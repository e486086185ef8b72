"""Read Weka's ARFF, dense or sparse."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from tree2code.data import source
from tree2code.data.arrow_buffers import TEXT, build_text_array, convert_to_arrow
from tree2code.data.readers.byte_streams import InputFile, count_lines, seek_line
from tree2code.data.source import BatchLoader, RawColumn, RowBatch, TableSource, describe_cell
from tree2code.formatting import format_count, format_option, quote_value
from tree2code.tree import TextNormalization

VALUE = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[^\s,{}%'"][^\s,{}%]*+"""
TOKEN = re.compile(rf"{VALUE}|%.*|[^\s,]")
ATTRIBUTE = re.compile(rf"@attribute\s+({VALUE})\s*(\{{.*|\w+)", re.IGNORECASE)
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
BLOCK_BYTES = 2 << 20
NO_QUOTING = csv.ParseOptions(quote_char=False)


class _Attribute(NamedTuple):
    name: str
    is_number: bool
    default_token: str  # what a sparse row omits


def read_arff(file: InputFile) -> TableSource:
    attributes, data_line = _read_attributes(file)
    seek_line(file)
    sparse_row_count = sum(line.lstrip().startswith(b"{") for line in file.stream)
    source.check_table_size(file.name, len(attributes), sparse_row_count)

    def load_batch(indices: Sequence[int], block: bytes, first_line: int) -> RowBatch:
        lines: Sequence[int] = range(first_line, first_line + count_lines(block.rstrip()) + 1)
        if not (columns := _parse_with_arrow(block, attributes, len(lines))):
            rows = {
                line: _parse_row(file, _split_tokens(text), attributes, line)
                for line, text in _iterate_lines(file, block, first_line)
            }
            columns = {i: _parse_column(file, rows, i, attributes[i]) for i in indices}
            lines = list(rows)
        return RowBatch([columns[index] for index in indices], lines, len(block) / file.size)

    def get_loaders(indices: Sequence[int]) -> Iterator[BatchLoader]:
        # A short sparse row expands to a cell for each attribute.
        size = BLOCK_BYTES // (len(attributes) if sparse_row_count else 1) + 1
        blocks = file.read_line_blocks(size, data_line + 1)
        return (partial(load_batch, indices, *b) for b in chain([next(blocks, (b"", 1))], blocks))

    return TableSource(file.name, [a.name for a in attributes], get_loaders, "line", is_typed=True)


def _parse_with_arrow(
    block: bytes, attributes: list[_Attribute], row_count: int
) -> dict[int, RawColumn]:
    """Return no columns unless each line is a dense row with one plain token between commas."""
    types = {str(i): pa.float64() if a.is_number else TEXT for i, a in enumerate(attributes)}
    reading = csv.ReadOptions(use_threads=False, column_names=list(types))
    converting = csv.ConvertOptions(column_types=types, null_values=["?", " ?"])
    try:
        table = csv.read_csv(pa.BufferReader(block), reading, NO_QUOTING, converting)
    except pa.ArrowInvalid:
        return {}
    columns = {index: column.combine_chunks() for index, column in enumerate(table.columns)}
    for index in (i for i, attribute in enumerate(attributes) if not attribute.is_number):
        encoded = columns[index].dictionary_encode()
        tokens = [text.strip() for text in encoded.dictionary.to_pylist()]
        if not all(map(re.compile(VALUE).fullmatch, tokens)):
            return {}
        columns[index] = _build_text_column(tokens).take(encoded.indices)
    return columns if len(table) == row_count else {}


def _build_text_column(tokens: list[str]) -> RawColumn:
    texts = {token: "" if token == "?" else _unquote_token(token) for token in set(tokens)}
    return build_text_array([texts[token] for token in tokens])


def _iterate_lines(file: InputFile, block: bytes, first_line: int) -> Iterator[tuple[int, str]]:
    for line, content in enumerate(block.splitlines(), first_line):
        if (text := file.decode_text(content, line).strip()) and not text.startswith("%"):
            yield line, text


def _read_attributes(file: InputFile) -> tuple[list[_Attribute], int]:
    """Return the attributes and the line number of @data."""
    attributes: list[_Attribute] = []
    for line, text in (*_iterate_lines(file, *block) for block in file.read_line_blocks(1 << 16)):
        if text.lower().startswith("@data") and attributes:
            return attributes, line
        if match := ATTRIBUTE.match(text):
            kind = match[2].lower()
            is_number = kind in ("numeric", "real", "integer")
            if not (is_number or kind in ("string", "date") or kind.startswith("{")):
                raise file.build_error(f"the type {quote_value(kind)} is not supported", line)
            default_token = "0" if is_number else [*_split_tokens(match[2]), "?"][1]
            attributes.append(_Attribute(_unquote_token(match[1]), is_number, default_token))
        elif text.startswith("@") and not text.lower().startswith("@relation"):
            raise file.build_error("expected `@attribute NAME TYPE`", line)
    raise file.build_error("the ARFF file has no @attribute lines followed by @data")


def _split_tokens(text: str) -> list[str]:
    tokens = TOKEN.findall(text)
    return tokens[:-1] if tokens and tokens[-1].startswith("%") else tokens


def _unquote_token(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda escape: ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _parse_row(
    file: InputFile, tokens: list[str], attributes: list[_Attribute], line: int
) -> list[str]:
    if "'" in tokens or '"' in tokens:
        raise file.build_error("a quote is not closed", line)
    if "{" in tokens[1:]:
        remedy = f"make it a column and pass {format_option('weight')}"
        raise file.build_error(f"a row weight in braces is not supported; {remedy}", line)
    if tokens[:1] == ["{"]:
        indices, values = tokens[1:-1:2], tokens[2:-1:2]
        is_valid = all(re.fullmatch("[0-9]{1,9}", i) and int(i) < len(attributes) for i in indices)
        if not (is_valid and tokens[-1] == "}" and len(indices) == len(values)):
            raise file.build_error("a sparse row needs index and value pairs, in braces", line)
        present = dict(zip(map(int, indices), values, strict=True))
        return [present.get(i, attribute.default_token) for i, attribute in enumerate(attributes)]
    if len(tokens) != len(attributes):
        expected = format_count(len(attributes), "attribute")
        raise file.build_error(f"{format_count(len(tokens), 'value')} for {expected}", line)
    return tokens


def _parse_column(
    file: InputFile, rows: dict[int, list[str]], index: int, attribute: _Attribute
) -> RawColumn:
    tokens = [row[index] for row in rows.values()]
    if not attribute.is_number:
        return _build_text_column(tokens)
    values, parse_number = np.full(len(tokens), math.nan), TextNormalization().parse_number
    for row, (line, token) in enumerate(zip(rows, tokens, strict=True)):
        try:
            values[row] = parse_number(_unquote_token(token))
        except ValueError:
            message = f"{describe_cell(token, attribute.name)} is not a number"
            raise file.build_error(message, line) from None
    return convert_to_arrow(values, ~np.isnan(values))
