"""The interface that every reader implements: column names, and rows in batches."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count, islice
from typing import Any
lazy import difflib
lazy from concurrent.futures import ThreadPoolExecutor

from tree2code.concurrency import get_thread_count
from tree2code.errors import InputError
from tree2code.formatting import format_list, quote_value
from tree2code.limits import MAX_COLUMNS, MAX_SPARSE_CELLS
from tree2code.progress import report_progress
from tree2code.tree import IntArray

type RawColumn = Any  # an Arrow array, or a list of Python values
type LineNumbers = Sequence[int] | IntArray  # each row's position in the source, from 1
# Loaders are produced in order and cheaply. Calling one parses its batch, on any thread.
type BatchLoader = Callable[[], RowBatch]


@dataclass(frozen=True)
class RowBatch:
    columns: list[RawColumn]  # the requested columns, in the requested order
    lines: Sequence[int]
    fraction: float  # of the whole table


class CellError(InputError):
    """An invalid cell. `TableSource.locate_errors` translates `row` into a line number."""

    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = row


@dataclass
class TableSource:
    name: str  # the file name in messages; empty for in-memory data
    header: list[str]  # as written; empty for an unnamed column
    # Takes the indices of the columns to read, and may be called again.
    get_loaders: Callable[[Sequence[int]], Iterator[BatchLoader]] = lambda indices: iter(())
    line_unit: str = "row"  # what `RowBatch.lines` counts
    is_typed: bool = False  # text is categorical, even if it looks numeric
    trims_padding: bool = False  # the format is edited by hand, so padding is insignificant
    delimiter: str | None = None
    is_headerless: bool = False
    last_column: int = -1  # the negative index of the default target, or 0 if there is none
    head_rows: Sequence[Sequence[Any]] = ()  # the first data rows of a hand-edited format
    tail_text: str = ""  # the end of a hand-edited format, which may have a row of totals
    absent_rows: Mapping[int, int] = frozendict()  # by column: the first dict that lacks the key
    row_counts: IntArray | None = None  # how often each row occurs, if the source aggregated them
    diagnostics: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_table_size(self.name, len(self.header))
        for name, occurrences in Counter(self.header).items():
            if name and occurrences > 1:
                first = self.header.index(name)
                columns = f"columns {first + 1} and {self.header.index(name, first + 1) + 1}"
                raise self.build_error(f"{columns} are both named {quote_value(name)}; rename one")

    @cached_property
    def names(self) -> list[str]:
        used, numbered = set(self.header), enumerate(self.header, 1)
        return [name or get_unused_name(f"column{number}", used) for number, name in numbered]

    @cached_property
    def indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    def resolve_name(self, name: str) -> str:
        """In a file, a column name may differ by letter case or spacing, if the match is unique."""
        if name in self.indices or not self.name:
            return name
        matches = [other for other in self.names if normalize_name(other) == normalize_name(name)]
        return matches[0] if len(matches) == 1 else name

    def get_index(self, name: str, purpose: str) -> int:
        if name in self.indices:
            return self.indices[name]
        folded = {other.casefold(): other for other in self.names}
        hint = f"the columns are {quote_values(self.names)}" if self.names else "no rows"
        if matches := difflib.get_close_matches(name.casefold(), folded, 1):
            hint = f"did you mean {quote_value(folded[matches[0]])}?"
        raise self.build_error(f"no column {quote_value(name)} {purpose}; {hint}")

    def build_error(self, message: str, line: int | None = None) -> InputError:
        return build_source_error(self.name, message, line, self.line_unit)

    @contextmanager
    def locate_errors(self, lines: LineNumbers) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            raise self.build_error(str(error), int(lines[error.row])) from None

    def map_batches[T](
        self, indices: Sequence[int], function: Callable[[RowBatch], T], stage: str
    ) -> Iterator[T]:
        """Apply `function` to a few batches at a time, and yield the results in order."""

        def process_batch(load_batch: BatchLoader) -> tuple[T, float]:
            batch = load_batch()
            return function(batch), batch.fraction

        loaders, progress = self.get_loaders(indices), 0.0
        first = list(islice(loaders, 2))
        if len(first) < 2:
            yield from (function(load_batch()) for load_batch in first)
            return
        with ThreadPoolExecutor(thread_count := get_thread_count()) as pool:
            results = pool.map(process_batch, chain(first, loaders), buffersize=thread_count)
            for result, fraction in results:
                report_progress(stage, progress := min(progress + fraction, 1.0))
                yield result


def build_source_error(
    source: str, message: str, line: int | str | None = None, line_unit: str = "line"
) -> InputError:
    location = ", ".join(filter(None, (source, "" if line is None else f"{line_unit} {line}")))
    return InputError(f"{location}: {message}" if location else message)


def check_table_size(source: str, column_count: int, sparse_row_count: int = 0) -> None:
    if column_count > MAX_COLUMNS:
        raise build_source_error(source, f"{column_count:,} columns; the limit is {MAX_COLUMNS:,}")
    if column_count * sparse_row_count > MAX_SPARSE_CELLS:
        raise build_source_error(
            source,
            f"{sparse_row_count:,} rows by {column_count:,} columns exceeds this format's limit of "
            f"{MAX_SPARSE_CELLS:,} cells; remove stray cells, or save it as CSV or Parquet",
        )


def quote_values(values: Sequence[object], max_items: int = 8) -> str:
    return format_list(list(map(quote_value, values)), max_items)


def describe_cell(value: object, column_name: str) -> str:
    return f"{quote_value(value)} in column {quote_value(column_name)}"


def normalize_name(name: str) -> str:
    """Remove differences in letter case, spacing and Unicode normal form."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def split_name(name: str) -> str:
    """Return the lower-case words of a column name: `customer id` for `CustomerID`."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name[-100:]).lower()
    return " ".join(re.findall(r"[^\W_]+|#", spaced))


def get_unused_name(name: str, used: set[str]) -> str:
    candidates = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in used)
