"""The options that select rows from a database."""

from dataclasses import dataclass

from tree2code.errors import InputError
from tree2code.formatting import format_option
from tree2code.options import Name, Options, PositiveInt, declare_option

DEFAULT_MAX_ROWS = 2_000_000


@dataclass(frozen=True, kw_only=True)
class SourceOptions(Options):
    title = "Reading a database"

    table: Name | None = declare_option(
        None, "The table to read from a database URL, and that a query selects from.", "TABLE"
    )
    query: Name | None = declare_option(None, "Read the result of this SELECT statement.", "SELECT")
    max_rows: PositiveInt | None = declare_option(
        None, f"Fetch at most N rows from a database; {DEFAULT_MAX_ROWS:,} by default.", "N"
    )

    @property
    def row_limit(self) -> int:
        return self.max_rows or DEFAULT_MAX_ROWS

    def require_selection(self) -> None:
        if not (self.table or self.query):
            table, query = format_option("table"), format_option("query")
            raise InputError(f"a database source needs {table} or {query}")
