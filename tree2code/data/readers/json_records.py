"""Read JSON and JSON Lines. Arrow parses the records if each key has one scalar type."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from tree2code.data.arrow_buffers import TEXT, convert_to_numpy
from tree2code.data.readers import dataframes
from tree2code.data.readers.byte_streams import InputFile, count_lines, seek_line
from tree2code.data.source import BatchLoader, RowBatch, TableSource
from tree2code.errors import InputError
from tree2code.formatting import quote_value
from tree2code.limits import MAX_JSON_DEPTH, MAX_ROW_BYTES

BLOCK_BYTES = 4 << 20
MAX_CACHED_BYTES = 100 << 20
HEAD_RECORDS = 1000
RECORD_BOUNDARY = re.compile(rb"\}[ \t\r\n]*+,[ \t\r\n]*+\{")
TOO_DEEP = f"JSON may nest at most {MAX_JSON_DEPTH} levels deep"
CONTAINER_TYPES = frozenset((dict, list))
# Among fractions an integer becomes a double, which from here up Arrow writes with an exponent.
MAX_PLAIN_DOUBLE = 1e10
DOUBLE = pa.float64()
ARROW_TYPES = {(str,): TEXT, (bool,): pa.bool_(), (int,): pa.int64(), (int, float): DOUBLE}


class _ArrowMismatchError(Exception):
    """Arrow would not read these lines as the `json` module does."""


def read_json(file: InputFile) -> TableSource:
    seek_line(file)
    first, second = (file.stream.readline(MAX_ROW_BYTES).strip() for _ in range(2))
    if first[:1] + first[-1:] == b"{}" and (second or file.stream.read(1024).strip()):
        table = _read_with_arrow(file, partial(file.read_line_blocks, BLOCK_BYTES), "line")
        return table or _read_lines_with_json(file)
    seek_line(file)
    content = file.stream.read().rstrip()
    is_list = re.match(rb"\s*\[\s*\{", content) and content.endswith(b"]")
    if is_list and (table := _read_with_arrow(file, partial(_split_records, content), "record")):
        return table
    document = _parse_json(file, content, 1)
    if type(document) is list and set(map(type, document)) == {dict} and _is_flat(document):
        return dataframes.read_records(document, file.name)
    _check_depth(file, document)
    if isinstance(document, dict):
        if document.get("format") == "tree2code":
            raise file.build_error("this is a model, where a table is needed")
        if columns := _extract_columns(document):
            return dataframes.read_columns(columns, file.name)
        document = _extract_records(file, document)
    if not isinstance(document, list):
        raise file.build_error("the JSON contains no table; write a list with an object per row")
    return dataframes.read_records(list(map(_flatten_record, document)), file.name)


def _parse_json(file: InputFile, content: bytes, first_line: int) -> Any:
    text = file.decode_text(content, first_line)
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        if text.startswith(("//", "/*", "#", "```"), error.pos):
            cause = "a comment or a code fence"
        location = f"{first_line + error.lineno - 1}, column {error.colno}"
        raise file.build_error(f"invalid JSON ({cause})", location) from None
    except RecursionError:
        raise file.build_error(TOO_DEEP) from None
    except ValueError as error:
        raise file.build_error(f"invalid JSON ({str(error).partition(';')[0]})") from None


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {quote_value(key)} twice")
    return result


_DECODER = json.JSONDecoder(object_pairs_hook=_build_object)


def _is_flat(records: Iterable[dict[str, Any]]) -> bool:
    return CONTAINER_TYPES.isdisjoint(map(type, chain.from_iterable(map(dict.values, records))))


def _check_depth(file: InputFile, document: Any) -> None:
    level = [document] if type(document) in CONTAINER_TYPES else []
    for _ in range(MAX_JSON_DEPTH):
        children = chain.from_iterable(v.values() if type(v) is dict else v for v in level)
        if not (level := [value for value in children if type(value) in CONTAINER_TYPES]):
            return
    raise file.build_error(TOO_DEEP)


def _extract_columns(document: dict[str, Any]) -> dict[str, list[Any]] | None:
    """Recognize the layouts that pandas calls `split`, `list`, `index` and `columns`."""
    values = list(document.values())
    names, rows = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list):
        is_rectangular = all(isinstance(row, list) and len(row) == len(names) for row in rows)
        if is_rectangular and len(set(map(str, names))) == len(names):
            return {str(name): [row[index] for row in rows] for index, name in enumerate(names)}
    if all(isinstance(value, list) and not _is_record_list(value) for value in values):
        return document
    if all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        if not all(key.isdigit() for key in values[0]):
            return {key: [value[key] for value in values] for key in values[0]}
        return {name: [cells[key] for key in values[0]] for name, cells in document.items()}
    return None


def _is_record_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _extract_records(file: InputFile, document: dict[str, Any]) -> list[Any]:
    """Return the list in a response such as {"count": 2, "rows": [...]}, or else one record."""
    lists = {k: value for k, value in _flatten_record(document).items() if _is_record_list(value)}
    if len(lists) > 1:
        keys = " and ".join(map(quote_value, list(lists)[:2]))
        raise file.build_error(f"{keys} both contain records; save one of them as its own file")
    return next(iter(lists.values()), [document])


def _flatten_record(record: Any) -> Any:
    """Name the members of nested objects by their path: `address.city`."""
    if type(record) is not dict or dict not in set(map(type, record.values())):
        return record
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if type(value) is dict:
            flat |= {f"{key}.{name}": cell for name, cell in _flatten_record(value).items()}
        else:
            flat[key] = value
    return flat


def _split_records(content: bytes) -> Iterator[tuple[bytes, int]]:
    """Convert a list to JSON Lines. A break inside a string or a nested list fails to parse."""
    start, record = content.index(b"{"), 1
    while start < len(content):
        match = RECORD_BOUNDARY.search(content, start + BLOCK_BYTES)
        block = content[start : match.start() + 1 if match else -1].replace(b"\n", b"\t")
        block, count = RECORD_BOUNDARY.subn(b"}\n{", block.replace(b"\r", b"\t"))
        yield block, record
        start, record = match.end() - 1 if match else len(content), record + count + 1


def _parse_lines(file: InputFile, block: bytes, first_line: int) -> Iterator[tuple[int, Any]]:
    for line, content in enumerate(block.splitlines(), first_line):
        if not content.strip():
            continue
        if type(record := _parse_json(file, content, line)) is not dict:
            raise file.build_error("each line must contain one JSON object", line)
        if not _is_flat([record]):
            _check_depth(file, record)
            record = _flatten_record(record)
        yield line, record


def _read_lines_with_json(file: InputFile) -> TableSource:
    shapes: Counter[tuple[str, ...]] = Counter()
    for block in file.read_line_blocks(BLOCK_BYTES):
        shapes.update(tuple(record) for _, record in _parse_lines(file, *block))
    keys, last_column = dataframes.read_record_keys(shapes, file.name)

    def get_loaders(indices: Sequence[int]) -> Iterator[BatchLoader]:
        for block, line in file.read_line_blocks(BLOCK_BYTES):
            records = dict(_parse_lines(file, block, line))
            columns = [[record.get(keys[i]) for record in records.values()] for i in indices]
            yield partial(RowBatch, columns, list(records), len(block) / file.size)

    header = dataframes.format_header(keys)
    return TableSource(file.name, header, get_loaders, "line", last_column=last_column)


def _read_with_arrow(
    file: InputFile, get_blocks: Callable[[], Iterator[tuple[bytes, int]]], line_unit: str
) -> TableSource | None:
    """Any record may add a key, so one pass checks the schema and another reads the columns."""
    cached: dict[int, pa.Table] = {}

    def load_batch(indices: Sequence[int], block: bytes, line: int) -> RowBatch:
        table = cached[line] if line in cached else _parse_with_arrow(block, schema)
        if file.size <= MAX_CACHED_BYTES:
            cached[line] = table
        columns = [table.column(index).combine_chunks() for index in indices]
        return RowBatch(columns, range(line, line + len(table)), len(block) / file.size)

    def get_loaders(indices: Sequence[int]) -> Iterator[BatchLoader]:
        return (partial(load_batch, indices, *block) for block in get_blocks())

    def count_surplus(batch: RowBatch) -> int:
        return len(batch.lines) - 2 * int(batch.columns[0].null_count)

    try:
        head = islice(_parse_lines(file, *next(get_blocks())), HEAD_RECORDS)
        schema = _infer_schema([record for _, record in head], file.name)
        table = TableSource(file.name, schema.names, get_loaders, line_unit)
        # Arrow cannot tell null from an absent key, and a rare key is not the default target.
        is_common = sum(table.map_batches([len(schema) - 1], count_surplus, "Checking")) > 0
    except _ArrowMismatchError, pa.ArrowException, UnicodeError, InputError:
        return None
    return table if is_common else None


def _infer_schema(records: list[dict[str, Any]], source: str) -> pa.Schema:
    keys, last_column = dataframes.read_record_keys(Counter(map(tuple, records)), source)
    types = [{type(record.get(key)) for record in records} - {type(None)} for key in keys]
    matches = [[ARROW_TYPES[t] for t in ARROW_TYPES if found.issubset(t)] for found in types]
    if last_column != -1 or not (matches and all(matches)):
        raise _ArrowMismatchError
    return pa.schema(zip(keys, (match[0] for match in matches), strict=True))


def _parse_with_arrow(block: bytes, schema: pa.Schema) -> pa.Table:
    line_count = count_lines(block := block.rstrip()) + 1
    is_one_per_line = len(re.findall(rb"\}\r?\n\{", block)) == line_count - 1
    if not (block.startswith(b"{") and is_one_per_line) or line_count * len(schema) > len(block):
        raise _ArrowMismatchError
    table = pa.json.read_json(
        pa.BufferReader(block),
        pa.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
        pa.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
    )
    table.validate(full=True)  # checks UTF-8
    doubles = [convert_to_numpy(c.combine_chunks()) for c in table.columns if c.type == DOUBLE]
    if len(table) != line_count or not all((np.abs(d) < MAX_PLAIN_DOUBLE).all() for d in doubles):
        raise _ArrowMismatchError
    return table
