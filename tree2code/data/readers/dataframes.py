"""Read pandas, Polars and Arrow tables, Parquet, dicts of columns and lists of dicts."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
lazy from pyarrow.parquet import ParquetFile

from tree2code.data.arrow_buffers import convert_text_to_arrow, convert_to_arrow
from tree2code.data.readers.byte_streams import InputFile
from tree2code.data.source import (
    BatchLoader,
    RawColumn,
    RowBatch,
    TableSource,
    build_source_error,
    check_table_size,
    normalize_name,
    quote_values,
)
from tree2code.errors import InputError
from tree2code.formatting import escape_text, format_count, quote_value

BATCH_ROWS = 1 << 18
PARQUET_BATCH_ROWS = 1 << 16


def read_frame(data: Any) -> TableSource:
    library = _get_library(data)
    if library == "polars" and hasattr(data, "collect"):
        data = data.collect()
    if library and hasattr(data, "columns"):
        get_column = data.to_series if library == "polars" else lambda index: data.iloc[:, index]
        loaders = partial(slice_columns, get_column, range(1, len(data) + 1))
        return TableSource("", format_header(data.columns), loaders, is_typed=True)
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        table = data if isinstance(data, pa.Table) else pa.table(data)
        header, last_column = _read_schema_header(table.schema)
        loaders = partial(slice_columns, table.column, range(1, len(table) + 1))
        return TableSource("", header, loaders, is_typed=True, last_column=last_column)
    if isinstance(data, Mapping):
        return read_columns(data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return read_columns({name: data[name] for name in data.dtype.names})
    if isinstance(data, list | tuple | Iterator) and not hasattr(data, "read"):
        return read_records(list(data))
    raise InputError(
        "data must be a path, a pandas, Polars or Arrow table, a dict of columns or a list of "
        f"dicts, not {type(data).__name__}"
    )


def _read_schema_header(schema: pa.Schema) -> tuple[list[str], int]:
    """Return the header and `last_column`. pandas stores a frame's index after its columns."""
    index_names = (schema.pandas_metadata or {}).get("index_columns", [])
    header = ["" if name.startswith("__index_level_") else name for name in schema.names]
    is_index = [name in index_names for name in reversed(schema.names)]
    return header, -1 if all(is_index) else -1 - is_index.index(False)


def read_record_keys(shapes: Counter[tuple[Any, ...]], source: str) -> tuple[list[Any], int]:
    """Return the keys in the records' order, and `last_column`. `shapes` counts key sequences."""
    key_counts: Counter[Any] = Counter()
    successors: dict[Any, Any] = {...: ...}  # a circular list that starts at the ellipsis
    for shape in sorted(shapes, key=len, reverse=True):
        for previous, key in pairwise((..., *shape)):
            key_counts[key] += shapes[shape]
            if key not in successors:
                successors[key], successors[previous] = successors[previous], key
    keys, key, row_count = [], ..., shapes.total()
    while (key := successors[key]) is not ...:
        keys.append(key)
    is_sparse = 2 * key_counts.total() < len(keys) * row_count
    check_table_size(source, len(keys), row_count * is_sparse)
    spellings: dict[str, Any] = {}
    for key in (key for key in keys if source and key_counts[key] < row_count):
        first = spellings.setdefault(normalize_name(key), key)
        if first != key and not any(first in shape and key in shape for shape in shapes):
            raise build_source_error(source, f"one key is spelled {quote_values([first, key])}")
    # The default target is the key that most records end with, not counting rare keys.
    last_keys: Counter[Any] = Counter()
    for shape, count in shapes.items():
        last_keys[next((k for k in shape[::-1] if 2 * key_counts[k] > row_count), ...)] += count
    [(last_key, count)] = last_keys.most_common(1) or [(..., 0)]
    index = -1 if last_key is ... else keys.index(last_key) - len(keys)
    return keys, index if 2 * count > row_count or last_key is ... else 0


def format_header(names: Iterable[Any]) -> list[str]:
    return [str(name).encode(errors="backslashreplace").decode() for name in names]


def read_columns(data: Mapping[Any, Any], source: str = "") -> TableSource:
    names, columns = list(data), list(data.values())
    for name, column in data.items():
        is_sequence = hasattr(column, "__len__") and getattr(column, "ndim", 1) == 1
        if not is_sequence or isinstance(column, str | bytes | Mapping | set):
            problem = "is not a list of cells; give each column as a list, or one row as [row]"
        elif len(column) != len(columns[0]):
            expected = f"{quote_value(names[0])} has {len(columns[0]):,}"
            problem = f"has {format_count(len(column), 'cell')} where {expected}"
        else:
            continue
        raise build_source_error(source, f"column {quote_value(name)} {problem}")
    lines = range(1, len(columns[0]) + 1 if columns else 1)
    loaders = partial(slice_columns, columns.__getitem__, lines)
    return TableSource(source, format_header(names), loaders)


def read_records(records: list[Any], source: str = "") -> TableSource:
    """A key that a record lacks is a missing value."""
    if not all(issubclass(kind, Mapping) for kind in set(map(type, records))):
        row = next(row for row, record in enumerate(records) if not isinstance(record, Mapping))
        message = f"{quote_value(records[row])} does not map column names to cells"
        raise build_source_error(source, message, row + 1, "record")
    shapes = Counter(map(tuple, records))
    keys, last_column = read_record_keys(shapes, source)

    def get_column(index: int) -> list[Any]:
        key = keys[index]
        return [record.get(key) for record in records]

    loaders = partial(slice_columns, get_column, range(1, len(records) + 1))
    table = TableSource(source, format_header(keys), loaders, "record", last_column=last_column)
    if not source:
        table.line_unit, indices = "row", range(len(keys) if len(shapes) > 1 else 0)
        rows = (next((n for n, r in enumerate(records, 1) if keys[i] not in r), 0) for i in indices)
        table.absent_rows = {index: row for index, row in enumerate(rows) if row}
    return table


def slice_columns(
    get_column: Callable[[int], Any], lines: Sequence[int], indices: Sequence[int]
) -> Iterator[BatchLoader]:
    """With its first two arguments bound, this is `get_loaders` for an in-memory table."""
    columns = [_convert_column(get_column(index)) for index in indices]

    def load_batch(start: int) -> RowBatch:
        rows = slice(start, start + BATCH_ROWS)
        fraction = len(lines[rows]) / max(len(lines), 1)
        return RowBatch([_make_contiguous(c[rows]) for c in columns], lines[rows], fraction)

    return (partial(load_batch, start) for start in range(0, max(len(lines), 1), BATCH_ROWS))


def _make_contiguous(column: Any) -> RawColumn:
    if isinstance(column, np.ndarray):
        try:
            return convert_text_to_arrow(column)
        except UnicodeEncodeError:
            return column.tolist()  # the invalid cell is reported when the list is encoded
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks <= 1:
        return column.chunk(0) if column.num_chunks else pa.nulls(0, column.type)
    return column.combine_chunks()


def _get_library(value: object) -> str:
    packages = (kind.__module__.partition(".")[0] for kind in type(value).__mro__)
    return next((name for name in packages if name in ("pandas", "polars")), "")


def _convert_column(column: Any) -> Any:
    """Return a list, an Arrow array (possibly chunked) or a NumPy array of text."""
    if isinstance(column, list | pa.Array | pa.ChunkedArray):
        return column
    library = _get_library(column)
    if library == "polars":
        is_unsupported = re.search("Object|Int128", str(column.dtype))  # by Arrow
        return column.to_list() if is_unsupported else column.to_arrow()
    dtype = column.dtype if library == "pandas" or type(column) is np.ndarray else None
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf" and dtype.itemsize <= 8:
        return convert_to_arrow(np.asarray(column))
    if isinstance(dtype, np.dtype) and dtype.kind == "U" and column.nbytes:
        return column
    if library == "pandas":
        try:
            array = pa.array(column, from_pandas=True)
            if not isinstance(getattr(array.type, "value_type", array.type), pa.BaseExtensionType):
                return array
        except pa.ArrowException, TypeError, ValueError, OverflowError:
            pass  # the cells have several types
    is_plain_array = isinstance(column, np.ndarray) and column.dtype.kind not in "mM"
    return column.tolist() if is_plain_array else list(column)


def read_parquet(file: InputFile) -> TableSource:
    with _translate_errors(file):
        parquet = ParquetFile(file.stream, buffer_size=1 << 16, pre_buffer=False)
        schema, metadata = parquet.schema_arrow, parquet.metadata
        header, last_column = _read_schema_header(schema)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        unpacked_size = sum(group.total_byte_size for group in groups)
    file.check_unpacked_size(max(unpacked_size, metadata.num_rows * len(header)))

    def get_loaders(indices: Sequence[int]) -> Iterator[BatchLoader]:
        names, lines = [schema.names[index] for index in indices], range(1, metadata.num_rows + 1)
        if not lines or not names:
            yield from slice_columns(lambda index: pa.nulls(0, schema[index].type), lines, indices)
            return
        with _translate_errors(file):
            for batch in parquet.iter_batches(PARQUET_BATCH_ROWS, columns=names, use_threads=False):
                batch.validate(full=True)
                columns, fraction = list(map(batch.column, names)), len(batch) / metadata.num_rows
                yield partial(RowBatch, columns, lines[: len(batch)], fraction)
                lines = lines[len(batch) :]

    return TableSource(file.name, header, get_loaders, is_typed=True, last_column=last_column)


@contextmanager
def _translate_errors(file: InputFile) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        cause = escape_text(str(error).strip()[:200])
        raise file.build_error(f"the Parquet file is damaged or truncated ({cause})") from None
