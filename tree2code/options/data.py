"""The options that say how to read a table."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from tree2code.options import ColumnName, Options, PositiveInt, build_option_error, declare_option

DELIMITER_NAMES = frozendict(
    {"comma": ",", "semicolon": ";", "pipe": "|", "tab": "\t", "\\t": "\t"}
    | {"space": " ", "spaces": " "}
)


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    """The layout of an input file. With None, the reader detects the value."""

    title = "Reading the table"

    no_header: bool = declare_option(
        False, "The first row is data. Columns are column1, column2, ..."
    )
    delimiter: str | None = declare_option(
        None, "The delimiter, or tab or space. Detected by default.", "CHAR"
    )
    encoding: str | None = declare_option(
        None, "The text encoding, such as cp1252. Detected by default.", "NAME"
    )
    decimal: Literal[".", ","] | None = declare_option(
        None, "The decimal separator. Detected by default.", ".|,"
    )
    date_order: Literal["dmy", "mdy"] | None = declare_option(
        None, "The order of day and month in 01/02/2024. Detected by default."
    )
    header_row: PositiveInt | None = declare_option(
        None, "The line number of the header, from 1.", "N"
    )
    sheet: str | int | None = declare_option(
        None, "The workbook's sheet, by name or by number from 1.", "NAME"
    )
    inherited_names: frozenset[str] = frozenset()  # the options whose values came from a model

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.delimiter is not None:
            character = DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter)
            if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
                expected = "one ASCII character, `tab` or `space`"
                raise build_option_error("delimiter", expected, character)
            object.__setattr__(self, "delimiter", character)
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except LookupError, ValueError:
                expected = "a text encoding such as utf-8 or cp1252"
                raise build_option_error("encoding", expected, self.encoding) from None

    def inherit_values(self, recorded: Mapping[str, Any]) -> Self:
        """Fill the options that the caller did not set from those `recorded` in a model."""
        values = {k: v for k, v in self.select_values(recorded).items() if not getattr(self, k)}
        return replace(self, **values, inherited_names=frozenset(values))


@dataclass(frozen=True, kw_only=True)
class ColumnOptions(Options):
    """The role of each column in training."""

    title = "Columns"

    target: ColumnName | None = declare_option(
        None, "The column to predict. The last column by default.", "COLUMN", "-t"
    )
    features: tuple[ColumnName, ...] = declare_option((), "Use only these columns.", "COLUMN")
    ignore: tuple[ColumnName, ...] = declare_option((), "Exclude this column.", "COLUMN")
    categorical: tuple[ColumnName, ...] = declare_option(
        (), "Read this column as categorical.", "COLUMN"
    )
    numeric: tuple[ColumnName, ...] = declare_option((), "Read this column as numeric.", "COLUMN")
    date: tuple[ColumnName, ...] = declare_option((), "Read this column as dates.", "COLUMN")
    all_categorical: bool = declare_option(False, "Read every column as categorical.")
    case_sensitive: bool = declare_option(
        False, "Keep values apart that differ only by letter case or Unicode normal form."
    )
    weight: ColumnName | None = declare_option(None, "The column of sample weights.", "COLUMN")
