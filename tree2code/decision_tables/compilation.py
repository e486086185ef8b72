"""Reduce a decision table to the model of a first-hit list."""

from typing import Any

from tree2code.decision_tables.lint import TableLinter
from tree2code.decision_tables.table import DecisionTable
from tree2code.formatting import format_option, quote_value
from tree2code.ir.coverage import AnalysisLimitError
from tree2code.limits import MAX_CLASSES
from tree2code.tree import Label, Tree
from tree2code.tree.arrays import build_table_tree
from tree2code.tree.table_rules import DEFAULT_RULE_NUMBER, TableRule


def compile_decision_table(table: DecisionTable) -> Tree:
    """Raise InputError if the rules violate the hit policy."""
    _reject_conflicts(table)
    axes = [column.axis for column in table.inputs]
    rules = []
    for index, box, label in zip(table.order, table.boxes, table.labels, strict=True):
        cells = tuple(
            axis.build_cell(column, atoms)
            for column, (axis, atoms) in enumerate(zip(axes, box, strict=True))
            if atoms != axis.wildcard
        )
        header = table.raw.rules[index]
        rules.append(TableRule(header.number, label, cells, header.description))
    if _can_match_nothing(table):
        rules.append(TableRule(DEFAULT_RULE_NUMBER, table.default))
    features, names = [axis.feature for axis in axes], [output.name for output in table.outputs]
    return build_table_tree(features, names, rules, classes=_list_classes(table, rules))


def _reject_conflicts(table: DecisionTable) -> None:
    linter = TableLinter(table)
    for finding, first, second in linter.iterate_case_conflicts():
        raise table.raw.build_error(
            f"{finding.message}. {quote_value(first)} and {quote_value(second)} are read as one "
            f"value; spell them alike, or pass {format_option('case_sensitive', True)}"
        )
    for finding in linter.iterate_conflicts():
        requirement = "to agree" if table.policy == "any" else "not to overlap"
        raise table.raw.build_error(
            f"{finding.message}. The hit policy {quote_value(table.policy)} requires rules "
            f"{requirement}; change one, or pass {format_option('hit_policy', 'first')}"
        )


def _can_match_nothing(table: DecisionTable) -> bool:
    """Missing and unseen values count, and so do values outside the allowed ones."""
    table.index.step_count = 0
    try:
        possible = tuple(column.axis.possible for column in table.inputs)
        return not table.is_covered(possible, table.index.all_rules)
    except AnalysisLimitError:
        return True  # an unused last rule changes no prediction


def _list_classes(table: DecisionTable, rules: list[TableRule]) -> list[Label]:
    """A single output's allowed values come first, in their order, whether used or not."""
    labels: set[Any] = {rule.label for rule in rules}
    listed: list[Label] = [*table.outputs[0].listed_values] if len(table.outputs) == 1 else []
    classes = [*listed, *sorted(labels - {None, *listed})]
    if not classes:
        raise table.raw.build_error("every output is null")
    if len(classes) > MAX_CLASSES:
        limit = f"a model may have at most {MAX_CLASSES:,}"
        raise table.raw.build_error(f"{len(classes):,} distinct results; {limit}")
    return [*classes, *labels & {None}]
