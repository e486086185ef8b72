"""Detect the dialect of delimited text. Arrow parses regular blocks, and `csv` the rest."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress, islice, pairwise

import pyarrow as pa
import pyarrow.csv

from tree2code.data.arrow_buffers import TEXT, build_text_array, get_text_buffers
from tree2code.data.readers import header_detection
from tree2code.data.readers.byte_streams import InputFile, count_lines, seek_line
from tree2code.data.readers.header_detection import HEAD_ROWS, TextRow, get_modal_width
from tree2code.data.source import BatchLoader, RowBatch, TableSource
from tree2code.formatting import format_count, format_option
from tree2code.limits import MAX_ROW_BYTES
from tree2code.options.data import ReadOptions

BLOCK_BYTES = 2 << 20
BLOCK_BYTES_PER_COLUMN = 1 << 13  # amortizes the overhead per column and block in a wide table
HEAD_BYTES = 1 << 18
SEPARATOR_HINT = re.compile(rb'(?:\xef\xbb\xbf)?"?sep=([ -~\t])"?[,;\t]*[\r\n]')
UNCLOSED_QUOTE = "a quote that opens a cell is not closed; inside quotes, a quote is written twice"
ROW_TOO_LONG = f"a row is over {MAX_ROW_BYTES >> 20} MiB long, or {UNCLOSED_QUOTE}"
QUOTED = rb'"(?:[^"]++|"")*+"'
DECIMAL_COMMA = re.compile(rb"[-+]?[0-9.]+,[0-9]+")
TAIL_BYTES = 1 << 14
ALIGNED_DELIMITERS = (" ", "  ")  # any run of spaces and tabs; a tab, or several spaces


@dataclass(frozen=True)
class CsvDialect:
    delimiter: str

    @property
    def separator(self) -> str:
        """The delimiter after `normalize_block`."""
        return "\t" if self.delimiter in ALIGNED_DELIMITERS else self.delimiter

    @cached_property
    def _quote_prefix(self) -> bytes:
        """A pattern that matches from the start of a cell up to its opening quote."""
        if self.delimiter in ALIGNED_DELIMITERS:
            return rb"(?<![^ \t\r\n])"
        return rb"(?<![^%b\r\n]) *+" % re.escape(self.delimiter.encode())

    def find_last_row_end(self, block: bytes) -> int:
        """Return the length of the complete rows in `block`, which starts at a row boundary."""
        if b'"' not in block:
            return max(block.rfind(b"\n"), block.rfind(b"\r")) + 1
        # A quote between a letter and a separator leaves no cell open, whatever precedes it.
        closing_quote = re.compile(rb'\w"[\r\n%b]' % re.escape(self.separator.encode()))
        shortcut = closing_quote.search(block, max(len(block) - TAIL_BYTES, 0))
        unquoted = rb'(?!%b")(?:[^\r\n](?:\w++)?)' % self._quote_prefix
        rows = re.compile(rb"(?:(?:%b%b|%b)*+[\r\n])*+" % (self._quote_prefix, QUOTED, unquoted))
        for start in ([shortcut.end() - 1] if shortcut else []) + [0]:
            if (match := rows.match(block, start)) and match.end() > start:
                return match.end()
        return 0

    def normalize_block(self, block: bytes) -> bytes:
        """Leave one separator between cells, and no space before an opening quote."""
        if self.delimiter in ALIGNED_DELIMITERS:
            word = rb"[^ \t]+" if self.delimiter == " " else rb"[^ \t]+(?: [^ \t]+)*"
            is_simple = self.delimiter == " " and b'"' not in block
            split_line = bytes.split if is_simple else re.compile(QUOTED + b"|" + word).findall
            return b"".join([b"\t".join(split_line(line)) + b"\n" for line in block.splitlines()])
        padded_quote = rb' "(?![\r\n%b])' % re.escape(self.delimiter.encode())
        if b'"' in block and re.search(padded_quote, block):
            return re.sub(b"%b(%b)" % (self._quote_prefix, QUOTED), rb"\1", block)
        return block

    def is_well_quoted(self, lines: list[bytes]) -> bool:
        """Two unmatched quotes would merge all the rows between them into one cell."""
        separator = re.escape(self.separator.encode())
        cell = rb'(?:%b *|(?!")[^%b\r\n]*+)' % (QUOTED, separator)
        pattern = rb"%b(?:%b%b)*+[\r\n]*" % (cell, separator, cell)
        return bool(re.fullmatch(pattern, b"".join(lines)))

    def parse_rows(self, normalized_text: str, first_line: int = 1) -> Iterator[TextRow]:
        csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_ROW_BYTES))
        reader = csv.reader(io.StringIO(normalized_text, newline=""), delimiter=self.separator)
        line = first_line
        for cells in reader:
            yield TextRow(line, cells, first_line + reader.line_num - line)
            line = first_line + reader.line_num

    def parse_head(self, block: bytes, first_line: int) -> list[TextRow]:
        text = self.normalize_block(block).decode(errors="replace")
        return list(islice(self.parse_rows(text, first_line), HEAD_ROWS))


COMMA, TAB, SINGLE_COLUMN = CsvDialect(","), CsvDialect("\t"), CsvDialect("\x1f")
# The earlier one wins a tie, because commas occur inside cells most often.
DELIMITED = (TAB, CsvDialect(";"), CsvDialect("|"), COMMA)


def detect_dialect(block: bytes, expected_names: Sequence[str]) -> CsvDialect:
    """Return the dialect that gives the first rows the most consistent number of cells."""
    fits = [_DialectFit(d, block) for d in DELIMITED if d.delimiter.encode() in block]
    best = max(fits, key=lambda fit: fit.score, default=None)
    if best and best.dialect is COMMA and _has_only_decimal_commas(block):
        best = None
    if best and best.splits_first_row and best.consistency > 0.8:
        return best.dialect
    if header_detection.find_names(_DialectFit(SINGLE_COLUMN, block).rows[:1], expected_names):
        return SINGLE_COLUMN
    fits = [_DialectFit(CsvDialect(delimiter), block) for delimiter in ALIGNED_DELIMITERS]
    aligned = max(fits, key=lambda fit: fit.score)
    if not best or not best.consistency:
        fallback = best.dialect if best else SINGLE_COLUMN
        return aligned.dialect if aligned.consistency > 0.5 else fallback
    is_tab_aligned = best.dialect is TAB and best.splits_first_row and aligned.consistency == 1
    return (aligned if is_tab_aligned else best).dialect


def _has_only_decimal_commas(block: bytes) -> bool:
    """Return whether spaces delimit the cells and every comma is inside a number."""
    lines = [words for line in block.splitlines() if (words := line.split())]
    with_commas = (word for words in lines for word in words if b"," in word)
    return all(len(words) > 1 for words in lines) and all(map(DECIMAL_COMMA.fullmatch, with_commas))


class _DialectFit:
    def __init__(self, dialect: CsvDialect, block: bytes) -> None:
        rows = [row for row in dialect.parse_head(block, 1) if row.cells[1:] or not row.is_blank]
        self.dialect, self.rows = dialect, rows
        width = get_modal_width([row for row in rows if len(row.cells) > 1])
        self.consistency = sum(len(row.cells) == width for row in rows) / max(len(rows), 1)
        # A title is usually followed by an empty line, and a header is not.
        adjacent = (row for row, below in pairwise(rows) if below.line == row.next_line)
        first = next(adjacent, rows[0] if rows else TextRow(0, []))
        self.splits_first_row = len(first.cells) > 1
        self.score = self.consistency + 0.25 * (len(first.cells) == width)


def sniff_dialect(
    file: InputFile, options: ReadOptions, expected_names: Sequence[str]
) -> tuple[CsvDialect, bytes, int]:
    """Return the dialect, the first lines of the table, and the number of the first."""
    delimiter, first_line = options.delimiter, options.header_row or 1
    if hint := SEPARATOR_HINT.match(file.read_prefix(1024)):
        delimiter, first_line = delimiter or hint[1].decode(), max(first_line, 2)
    if blank_lines := re.match(rb"\s*[\r\n]", file.read_prefix(HEAD_BYTES)):
        first_line = max(first_line, 1 + count_lines(blank_lines[0]))
    block = _read_head(file, first_line)
    dialect = CsvDialect(delimiter) if delimiter else detect_dialect(block, expected_names)
    return dialect, block, first_line


def read_delimited(
    file: InputFile, options: ReadOptions, expected_names: Sequence[str]
) -> TableSource:
    dialect, block, first_line = sniff_dialect(file, options, expected_names)
    head = dialect.parse_head(block, first_line)
    table, data_line = header_detection.detect_layout(
        head, options, expected_names, file.name, "line"
    )
    rows = [row for row in head if row.line >= data_line and row.cells]
    parser = _BlockParser(file, dialect, table, data_line, get_modal_width(rows))
    table.get_loaders, table.head_rows = parser.get_loaders, [row.cells for row in rows]
    table.delimiter = dialect.delimiter
    file.stream.seek(max(file.size - TAIL_BYTES, 0))
    tail = file.stream.read().rstrip(b'\x1a\r\n ",;|\t').splitlines()
    table.tail_text = b"".join(tail[-1:]).decode(errors="replace")
    return table


def _read_head(file: InputFile, first_line: int) -> bytes:
    """Return enough complete lines to detect the layout, even of a very wide table."""
    seek_line(file, first_line)
    block = file.stream.read(HEAD_BYTES)
    while count_lines(block) < 8 and (more := file.stream.read(len(block))):
        if not count_lines(block[-MAX_ROW_BYTES:]) and len(block) >= MAX_ROW_BYTES:
            raise file.build_error(ROW_TOO_LONG, first_line + count_lines(block))
        block += more
    lines = block.splitlines(keepends=True)
    block = b"".join((lines[:-1] if file.stream.read(1) else lines)[:HEAD_ROWS])
    if len(re.findall(rb"[\0\x02-\x06\x0e-\x19]", block[:4096])) > max(len(block[:4096]) / 20, 40):
        raise file.build_error("not a table in a format that tree2code reads; save it as CSV")
    file.decode_text(block, first_line)
    return block


@dataclass(frozen=True)
class _BlockParser:
    file: InputFile
    dialect: CsvDialect
    table: TableSource
    data_line: int
    width: int  # of most rows; a trailing delimiter makes it differ from the header's

    def get_loaders(self, indices: Sequence[int]) -> Iterator[BatchLoader]:
        stream, line = self.file.stream, self.data_line
        seek_line(self.file, line)
        byte_count = max(self.file.size - stream.tell(), 1)
        block_size = max(BLOCK_BYTES, min(BLOCK_BYTES_PER_COLUMN * self.width, MAX_ROW_BYTES))
        block, is_last = b"", False
        while not is_last:
            block += stream.read(block_size)
            block += stream.read(1) if block.endswith(b"\r") else b""
            if is_last := stream.tell() >= self.file.size:
                block = self._trim_last_block(block)
            end = self.dialect.find_last_row_end(block)
            rows, block = block[:end], block[end:]
            lines = range(line, line := line + count_lines(rows))
            yield partial(self._parse_block, rows, lines, indices, len(rows) / byte_count)
            if len(block) > MAX_ROW_BYTES:
                raise self.file.build_error(ROW_TOO_LONG, line)
        if block:
            raise self.file.build_error(UNCLOSED_QUOTE, line)

    def _trim_last_block(self, block: bytes) -> bytes:
        """Terminate the last line, and drop the empty rows that spreadsheets leave below it."""
        block = block.rstrip(b"\r\n\x1a")
        content_end = len(block.rstrip(b"\r\n " + self.dialect.separator.encode()))
        rest_of_line, *empty_rows = block[content_end:].splitlines() or [b""]
        if sum(map(bool, empty_rows)) > 1:
            block = block[:content_end] + rest_of_line
        return block + b"\n" if block else block

    def _parse_block(
        self, block: bytes, lines: range, indices: Sequence[int], fraction: float
    ) -> RowBatch:
        if not block.isascii():
            self.file.decode_text(block, lines.start)
        block = self.dialect.normalize_block(block)
        if result := self._parse_with_arrow(block, indices):
            columns, row_count = result
            if row_count == len(lines):
                return RowBatch(columns, lines, fraction)
            if row_count == len(filled_lines := list(compress(lines, block.splitlines()))):
                return RowBatch(columns, filled_lines, fraction)
        rows = list(self._parse_with_csv(block, lines))
        columns = [build_text_array([row.cells[index] for row in rows]) for index in indices]
        return RowBatch(columns, [row.line for row in rows], fraction)

    def _parse_with_arrow(
        self, block: bytes, indices: Sequence[int]
    ) -> tuple[list[pa.Array], int] | None:
        column_count = len(self.table.header)
        if self.width < max(column_count, 2) or block.startswith(b"\xef\xbb\xbf"):
            return None
        names, size = list(map(str, range(self.width))), len(block) + 1
        included = [*(names[index] for index in indices), *names[column_count:]] or names[:1]
        reading = pa.csv.ReadOptions(use_threads=False, block_size=size, column_names=names)
        parsing = pa.csv.ParseOptions(delimiter=self.dialect.separator, newlines_in_values=True)
        types = dict.fromkeys(included, TEXT)
        converting = pa.csv.ConvertOptions(column_types=types, include_columns=included)
        converting.check_utf8 = False  # `_parse_block` has checked it
        try:
            table = pa.csv.read_csv(pa.BufferReader(block), reading, parsing, converting)
        except pa.ArrowInvalid:
            return None
        columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
        extra_columns = columns[len(indices) :] if self.width > column_count else []
        if any(len(get_text_buffers(column)[1]) for column in extra_columns):
            return None
        return columns[: len(indices)], table.num_rows

    def _parse_with_csv(self, block: bytes, lines: range) -> Iterator[TextRow]:
        column_count, texts = len(self.table.header), block.splitlines(keepends=True)
        for row in self.dialect.parse_rows(block.decode(), lines.start):
            row_texts = texts[row.line - lines.start : row.next_line - lines.start]
            if row.line_count > 1 and not self.dialect.is_well_quoted(row_texts):
                raise self.file.build_error(UNCLOSED_QUOTE, row.line)
            if len(row.cells) == column_count:
                if column_count > 1 or row_texts[0].strip():
                    yield row
            elif not row.is_blank:
                self._check_width(row)
                yield TextRow(row.line, (row.cells + [""] * column_count)[:column_count])

    def _check_width(self, row: TextRow) -> None:
        column_count = len(self.table.header)
        expected = column_count + self.table.last_column + 1
        if len(row.cells) >= expected and not "".join(row.cells[column_count:]).strip():
            return
        remedy = "add the missing cells or remove the line"
        if len(row.cells) > expected:
            remedy = f"quote cells that contain the delimiter, or pass {format_option('delimiter')}"
        reference = "the first row" if self.table.is_headerless else "the header"
        problem = f"{format_count(len(row.cells), 'cell')} where {reference} has {expected:,}"
        raise self.file.build_error(f"{problem}; {remedy}", row.line)
