"""Decide whether an engine reads the data. This runs for every file, so it imports little."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

lazy from pyarrow import parquet

from tree2code.errors import InputError
from tree2code.formatting import escape_text, format_choices, format_option, quote_value
from tree2code.options.data import ReadOptions
lazy from tree2code.database import urls

# A cell takes 8 bytes when it is read, and a few times that in training.
BYTES_PER_CELL = 32
DATABASE_EXTENSIONS = {".duckdb": "duckdb"} | dict.fromkeys(
    (".db", ".sqlite", ".sqlite3"), "sqlite"
)
CGROUP_MEMORY_LIMIT = Path("/sys/fs/cgroup/memory.max")


def is_database_source(data: Any, values: Mapping[str, Any]) -> bool:
    """Return whether `data` is a database URL, an engine's own data frame or large Parquet data."""
    if not _needs_engine(data, values):
        return False
    if read_values := ReadOptions.from_values(values).get_non_defaults():
        raise InputError(f"{format_option(min(read_values))} applies to files, not to a database")
    return True


def _needs_engine(data: Any, values: Mapping[str, Any]) -> bool:
    if isinstance(data, str) and re.match(r"[\w+]{2,}://", data):
        if urls.find_dialect(data):
            return True
        choices = format_choices([f"{scheme}://" for scheme in urls.SCHEME_DIALECTS])
        scheme = quote_value(data.partition(":")[0])
        raise InputError(f"cannot read a URL with the scheme {scheme}; use a file, or {choices}")
    extension = Path(data).suffix.lower() if isinstance(data, str | os.PathLike) else ""
    if values.get("table") and extension in DATABASE_EXTENSIONS:
        url = f"{DATABASE_EXTENSIONS[extension]}:///{escape_text(data)}"
        raise InputError(f"a database file is named by a URL, such as {url}")
    if values.get("query"):
        raise InputError(f"{format_option('query')} needs a database URL, such as sqlite:///FILE")
    kind = type(data)
    if kind.__name__ == "DuckDBPyRelation" or kind.__module__.startswith("pyspark.sql"):
        return True
    if isinstance(data, str | os.PathLike) and _is_large_parquet(Path(data), values):
        return True
    if values.get("max_rows"):
        raise InputError(f"{format_option('max_rows')} needs a database URL or Parquet data")
    return False


def is_streamable(data: Any) -> bool:
    """Return whether the readers can also take this source, in batches and without a limit."""
    return hasattr(data, "to_arrow_reader") or (
        isinstance(data, str | os.PathLike) and Path(data).is_file()
    )


def list_parquet_files(directory: Path) -> list[Path]:
    """Writers keep metadata and uncommitted files under names that start with `_` or `.`."""
    return sorted(
        path
        for path in directory.rglob("*.parquet", case_sensitive=False)
        if path.is_file() and not any(part[0] in "._" for part in path.relative_to(directory).parts)
    )


def _is_large_parquet(path: Path, values: Mapping[str, Any]) -> bool:
    with suppress(OSError, ValueError):  # the file reader reports these
        if path.is_dir():
            return bool(list_parquet_files(path))
        if path.suffix.lower() in (".parquet", ".pq") and path.is_file():
            metadata = parquet.read_metadata(path)
            byte_count = metadata.num_rows * metadata.num_columns * BYTES_PER_CELL
            return bool(values.get("max_rows") or byte_count > _get_memory_bytes())
    return False


def _get_memory_bytes() -> int:
    with suppress(OSError, ValueError):  # the file is absent, or holds "max"
        return int(CGROUP_MEMORY_LIMIT.read_text())
    if not hasattr(os, "sysconf"):
        return 8 << 30
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
