"""Read a decision table, and compile or lint it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from tree2code.decision_tables.compilation import compile_decision_table
from tree2code.decision_tables.findings import Finding
from tree2code.decision_tables.grid import Grid, read_grid
from tree2code.decision_tables.layout import parse_layout
from tree2code.decision_tables.lint import lint_decision_table
from tree2code.decision_tables.raw_table import build_table_error
from tree2code.decision_tables.table import DecisionTable, parse_table
from tree2code.decision_tables.text_grid import TextGrid
from tree2code.formatting import format_option
from tree2code.options.data import ReadOptions
from tree2code.options.decision_tables import DecisionTableOptions
from tree2code.pipeline.identifiers import pin_identifiers
from tree2code.tree import Tree
lazy from tree2code.decision_tables.dmn import read_dmn

TABLE_GROUPS = (DecisionTableOptions, ReadOptions)
MAX_WARNINGS = 10  # of each kind


@dataclass(frozen=True)
class CompilationResult:
    tree: Tree
    table: DecisionTable
    findings: list[Finding]  # the gaps and the unreachable rules

    def list_warnings(self) -> list[str]:
        lines = []
        for kind, group in groupby(self.findings, key=lambda finding: finding.kind):
            messages = list(map(str, group))
            lines += messages[:MAX_WARNINGS]
            if len(messages) > MAX_WARNINGS:
                lines.append(f"{kind}: {len(messages) - MAX_WARNINGS:,} more, which lint lists")
        return lines


def read_decision_table(data: Any, values: Mapping[str, Any]) -> DecisionTable:
    options, read_options = (
        DecisionTableOptions.from_values(values),
        ReadOptions.from_values(values),
    )
    content = read_grid(data, read_options)
    inapplicable: dict[str, Any]
    if isinstance(content, Grid):
        inapplicable = {"decision": options.decision, "no_header": read_options.no_header}
    else:
        inapplicable = {"ignore": options.ignore} | read_options.get_non_defaults()
    for name in filter(inapplicable.get, inapplicable):
        kind = "a table with a header" if isinstance(content, Grid) else "a DMN file"
        raise build_table_error(content.source, f"{format_option(name)} does not apply to {kind}")
    if isinstance(content, Grid):
        grid = TextGrid.from_grid(content, read_options.decimal)
        raw = parse_layout(grid, options, read_options)
    else:
        raw = read_dmn(content.content, content.source, options)
    return parse_table(raw, options)


def run_compilation(data: Any, values: Mapping[str, Any]) -> CompilationResult:
    table = read_decision_table(data, values)
    tree = pin_identifiers(compile_decision_table(table))
    return CompilationResult(tree, table, lint_decision_table(table, "unreachable", "gap"))


def run_lint(data: Any, values: Mapping[str, Any]) -> tuple[DecisionTable, list[Finding]]:
    table = read_decision_table(data, values)
    return table, lint_decision_table(table)
