"""Write any model as a decision table that compiles to an equal model."""

import csv
import io
import math
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

lazy import xlsxwriter

from tree2code.data.prediction_output import escape_formula
from tree2code.decision_tables.cell_syntax import is_bare_value
from tree2code.decision_tables.declarations import format_declaration
from tree2code.decision_tables.outputs import OUTPUT_TYPE_NAMES
from tree2code.decision_tables.raw_table import MAX_RULES, TYPE_NAMES, Declaration, mentions_column
from tree2code.errors import InputError
from tree2code.formatting import format_json, format_label, format_support
from tree2code.ir.conditions import get_branch_condition, simplify_threshold
from tree2code.ir.regions import Interval, Region, ValueSet, get_matching_values, list_codes
from tree2code.tree import NO_BRANCH, Feature, FeatureKind, Label, Tree
from tree2code.tree.features import BOOLEAN_PAIRS
from tree2code.tree.table_rules import DEFAULT_RULE_NUMBER, Cell, TableRule

type SheetRow = list[str | int | float]

MAX_XLSX_CELL_LENGTH = 32_767
MAX_COLUMN_WIDTH = 40
# Other text is quoted, so that neither the parser nor a spreadsheet interprets it.
_PLAIN_TEXT = re.compile(r"[^\W\d_]\w*(?:[- ]\w+)*")


def render_table_csv(tree: Tree) -> str:
    stream = io.StringIO()
    rows = (
        [escape_formula(c) if isinstance(c, str) else c for c in row] for row in build_sheet(tree)
    )
    csv.writer(stream, lineterminator="\n").writerows(rows)
    return stream.getvalue()


def render_table_xlsx(tree: Tree) -> bytes:
    rows, stream = build_sheet(tree), io.BytesIO()
    if any(len(str(cell)) > MAX_XLSX_CELL_LENGTH for row in rows for cell in row):
        limit = f"{MAX_XLSX_CELL_LENGTH:,} characters"
        raise InputError(f"a list of categories is over the {limit} of an xlsx cell; write .csv")
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as workbook:
        # A fixed date keeps the file reproducible.
        workbook.set_properties({"created": datetime(2000, 1, 1)})
        sheet = workbook.add_worksheet("Rules")
        sheet.freeze_panes(2, 1)
        # The text format keeps a spreadsheet from converting a typed `1-5` to a date.
        text_format = workbook.add_format({"num_format": "@"})
        number_format = workbook.add_format({"align": "left"})
        header_formats = [
            workbook.add_format({"num_format": "@", "bg_color": "#E7ECF2", **style})
            for style in ({"bold": True}, {"italic": True, "bottom": 1})
        ]
        for column, cells in enumerate(zip(*rows, strict=True)):
            width = max(len(str(cell)) for cell in (cells[0], *cells[2:])) + 2
            sheet.set_column(column, column, min(max(width, 8), MAX_COLUMN_WIDTH), text_format)
            for row, cell in enumerate(cells):
                if isinstance(cell, str) or float(f"{cell:.15g}") != cell:
                    cell_format = header_formats[row] if row < 2 else text_format
                    sheet.write_string(row, column, str(cell), cell_format)
                else:
                    sheet.write_number(row, column, cell, number_format)
    return stream.getvalue()


def build_sheet(tree: Tree) -> list[SheetRow]:
    """Return the header, the declarations, and one row per rule."""
    names = {feature.name for feature in tree.features}
    header: SheetRow = [
        "F" if tree.table_rules else "U",
        *(f"in:{_format_name(feature.name)}" for feature in tree.features),
        *(f"out:{_format_name(output.name)}" for output in tree.outputs),
        "Description",
    ]
    declarations = [_declare_input(feature, names) for feature in tree.features]
    for output in tree.outputs:
        values = () if tree.output_names else output.values
        listed = ", ".join(str(_format_output(value, names)) for value in values)
        declarations.append(Declaration(OUTPUT_TYPE_NAMES[output.type], listed, is_open=True))
    rows: list[SheetRow] = [header, ["", *map(format_declaration, declarations), ""]]
    for rule in tree.table_rules or _iterate_tree_rules(tree):
        if rule.number == DEFAULT_RULE_NUMBER and rule.label is None:
            continue
        if len(rows) - 2 >= MAX_RULES:
            raise InputError(
                f"a decision table may have at most {MAX_RULES:,} rules; prune the tree"
            )
        cells = ["-"] * len(tree.features)
        for cell in rule.cells:
            cells[cell.column] = _format_cell(tree.features[cell.column], cell, names)
        labels = rule.label if isinstance(rule.label, tuple) else [rule.label] * len(tree.outputs)
        outputs = (_format_output(label, names) for label in labels)
        rows.append([rule.number or "default", *cells, *outputs, rule.description])
    return rows


def _iterate_tree_rules(tree: Tree) -> Iterator[TableRule]:
    """Yield one disjoint rule for each terminal node, numbered by its rule id.

    The rule of a split node takes the missing and unseen values that it has no branch for.
    """
    totals, correct = tree.counts.totals, tree.counts.get_class_weights(tree.label)
    stack: list[tuple[int, Region, bool]] = [(0, {}, False)]
    while stack:
        node, region, is_fallback = stack.pop()
        children = tree.get_children(node)
        if is_fallback or not children:
            cells = tuple(_convert_value_set(c, tree.features[c], v) for c, v in region.items())
            label = tree.classes[tree.predictions[node]]
            if is_fallback:
                yield TableRule(node, label, cells if node else (), "not seen in training")
            else:
                yield TableRule(
                    node or 1, label, cells, format_support(correct[node], totals[node])
                )
            continue
        fallbacks = [(NO_BRANCH, node)] if tree.is_terminal[node] else []
        for branch, child in reversed([*enumerate(children), *fallbacks]):
            condition = get_branch_condition(tree, node, branch)
            values = get_matching_values(condition)
            if values := values & region.get(condition.column, values):
                stack.append((child, {**region, condition.column: values}, child == node))


def _convert_value_set(column: int, feature: Feature, values: ValueSet) -> Cell:
    if isinstance(values, Interval):
        intervals = ((values.low, values.high),) if values.has_numbers else ()
        return Cell(column, intervals, missing=values.missing)
    is_negated, known = bool(values >> feature.unseen_code), (1 << feature.missing_code) - 1
    codes = tuple(list_codes((~values if is_negated else values) & known))
    return Cell(column, (), codes, is_negated, bool(values >> feature.missing_code & 1))


def _declare_input(feature: Feature, names: set[str]) -> Declaration:
    is_text = feature.kind is FeatureKind.TEXT
    return Declaration(
        TYPE_NAMES[feature.kind.name.lower()],
        ", ".join(_format_category(feature, c, names) for c in range(len(feature.categories))),
        is_open=True,
        is_case_sensitive=is_text and not feature.ignore_case,
        cleaning=feature.cleaning,
    )


def _format_name(name: str) -> str:
    is_plain = name.isprintable() and name == " ".join(name.split()) and name[:1].isalnum()
    return name if is_plain and "(" not in name else format_json(name)


def _format_text(text: str, names: set[str]) -> str:
    is_keyword = text in names or text.lower() in (*BOOLEAN_PAIRS[0], "null")
    is_plain = _PLAIN_TEXT.fullmatch(text) and is_bare_value(text)
    return (
        text if is_plain and not (is_keyword or mentions_column(text, names)) else format_json(text)
    )


def _format_category(feature: Feature, code: int, names: set[str]) -> str:
    text = str(feature.categories[code])
    return _format_text(text, names) if feature.kind is FeatureKind.TEXT else text


def _format_output(label: Label, names: set[str]) -> Any:
    if isinstance(label, str):
        return _format_text(label, names)
    return "null" if label is None else format_label(label) if isinstance(label, bool) else label


def _format_cell(feature: Feature, cell: Cell, names: set[str]) -> str:
    items = [_format_category(feature, code, names) for code in cell.codes]
    items += (_format_interval(feature, *interval) for interval in cell.intervals)
    if cell.is_negated:
        items = [f"not({', '.join(items)})" if items else "is present"]
    return ", ".join([*items, *["is missing"] * cell.missing]) or "not(is present)"


def _format_interval(feature: Feature, low: float, high: float) -> str:
    """Format `low < x <= high`."""
    includes_low, low = simplify_threshold(low) if low > -math.inf else (False, low)
    excludes_high, high = simplify_threshold(high) if high < math.inf else (False, high)
    if low == -math.inf:
        if high == math.inf:
            return "is present"
        return f"{'<' if excludes_high else '<='} {feature.format_value(high)}"
    if high == math.inf:
        return f"{'>=' if includes_low else '>'} {feature.format_value(low)}"
    if low == high:
        return feature.format_value(low)
    bounds = f"{feature.format_value(low)}..{feature.format_value(high)}"
    return f"{'[' if includes_low else '('}{bounds}{')' if excludes_high else ']'}"
