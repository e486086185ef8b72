"""The options of the SQL target."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from tree2code.database.column_types import ColumnType
from tree2code.errors import InputError
from tree2code.formatting import format_choices, format_option
from tree2code.options import Name, build_option_error, declare_option
from tree2code.options.generation import GenerationOptions

DialectName = Literal[
    "sqlite", "duckdb", "postgres", "mysql", "spark", "clickhouse",
    "sqlserver", "bigquery", "snowflake",
]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class SqlOptions(GenerationOptions):
    dialect: DialectName = declare_option("sqlite", "SQL: the dialect.", "NAME")
    table: Name | None = declare_option(None, "SQL: write a SELECT from this table.", "TABLE")
    view: Name | None = declare_option(None, "SQL: write a CREATE VIEW over the table.", "VIEW")
    dbt_ref: Name | None = declare_option(
        None, "SQL: write a dbt model that selects from ref(NAME).", "NAME"
    )
    sql_alias: Name | None = declare_option(
        None, "SQL: qualify every column, for use in a join.", "ALIAS"
    )
    sql_plain: bool = declare_option(
        False, "SQL: omit casts and collations. The columns must have the right types."
    )
    column_types: frozendict[Name, ColumnType] = declare_option(
        frozendict(), "SQL: convert a column only as this type needs.", "COLUMN=TYPE"
    )

    def __post_init__(self) -> None:
        type_names = get_args(ColumnType)
        for value in self.column_types.values() if isinstance(self.column_types, Mapping) else ():
            if value not in type_names:
                expected = f"COLUMN=TYPE with the type {format_choices(list(type_names))}"
                raise build_option_error("column_types", expected, value)
        super().__post_init__()
        if self.dbt_ref and not re.fullmatch(r"\w[\w.-]*", self.dbt_ref):
            raise build_option_error("dbt_ref", "the name of a dbt model or seed", self.dbt_ref)
        if self.view and self.dbt_ref:
            view, dbt_ref = format_option("view"), format_option("dbt_ref")
            raise InputError(f"{view} cannot be used with {dbt_ref}: dbt creates the view")
        if self.view and not self.table:
            view, table = format_option("view"), format_option("table")
            raise InputError(f"{view} needs {table}, the table that the view selects from")
