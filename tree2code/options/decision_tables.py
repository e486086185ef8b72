"""The options of `compile` and `lint`."""

from dataclasses import dataclass
from typing import Literal

from tree2code.options import ColumnName, Name, Options, declare_option

HitPolicy = Literal["any", "unique", "first", "priority"]


@dataclass(frozen=True, kw_only=True)
class DecisionTableOptions(Options):
    title = "Decision table"

    target: tuple[ColumnName, ...] = declare_option(
        (), "An output column. By default those marked `out:`, or the last.", "OUTPUT", "-t"
    )
    hit_policy: HitPolicy | None = declare_option(
        None, "Which matching rule decides. By default the table's own policy, or any.", "POLICY"
    )
    default: tuple[str | int | float | bool, ...] = declare_option(
        (), "The result if no rule matches; one for each output.", "VALUE"
    )
    integer: tuple[ColumnName, ...] = declare_option(
        (), "This input is an integer, so there is no gap between 17 and 18.", "COLUMN"
    )
    ignore: tuple[ColumnName, ...] = declare_option((), "Exclude this column.", "COLUMN")
    case_sensitive: bool = declare_option(False, "Letter case distinguishes categories.")
    decision: Name | None = declare_option(
        None, "The decision to read from a DMN file that has several.", "NAME"
    )
