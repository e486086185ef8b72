"""Generate a classifier's C files."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from tree2code.errors import InputError
from tree2code.formatting import format_choices, format_label, format_option, quote_value
from tree2code.ir.conditions import simplify_threshold
from tree2code.ir.merging import Split
from tree2code.ir.program import Program
from tree2code.targets.c import literals
from tree2code.targets.c.node_table import build_node_table
from tree2code.targets.c.options import COptions
from tree2code.targets.c.renderer import CRenderer
from tree2code.targets.c.symbols import Interface
from tree2code.targets.rendering import build_context
from tree2code.templating import render_template
from tree2code.tree import FeatureKind, Tree
from tree2code.tree.features import NARROW_TYPES, PADDING
from tree2code.tree.number_types import FLOAT_MAX, NUMBER_TYPES


def generate_files(program: Program[COptions], paths: list[Path]) -> dict[Path, str]:
    """`paths` is a header-only library, or a source file and its header."""
    *sources, header = paths
    context = _build_classifier_context(program) | {"is_header_only": not sources}
    context |= {"header": header.name, "linkage": "" if sources else "static inline "}
    texts = {path: render_template("c/source.c.j2", context) for path in sources}
    return texts | {header: render_template("c/header.h.j2", context)}


def build_interface_context(program: Program[COptions]) -> dict[str, Any]:
    """Return the variables for a template that calls the classifier."""
    options = program.options
    interface = Interface(program.model, options.name or "model", options, program.tree.features)
    return build_context(program) | {
        "interface": interface,
        "p": interface.prefix,
        "P": interface.prefix.upper(),
        "members": interface.members,
        "literals": literals,
        "format_label": format_label,
    }


def _build_classifier_context(program: Program[COptions]) -> dict[str, Any]:
    tree, options = program.tree, program.options
    _validate_number_type(tree, options.c_type)
    context = build_interface_context(program)
    interface: Interface = context["interface"]
    renderer = CRenderer(program, interface)
    functions = renderer.render_functions()
    reasons = program.reasons if options.reasons else {}
    root, table = program.get_rules("label"), None
    if options.c_batch and isinstance(root, Split) and not renderer.is_misra:
        table = build_node_table(tree, root, interface)
    parsed = [member.feature for member in interface.members if member.has_parser]
    parses_numbers = any(feature.kind.is_numeric for feature in parsed)
    parses_doubles = parses_numbers and "int" not in options.c_type
    parses_dates = any(feature.kind is FeatureKind.DATE for feature in parsed)
    has_large_categories = any(
        abs(int(category)) >= 2**24
        for feature in parsed
        if feature.kind is FeatureKind.INTEGER
        for category in feature.categories
    )
    return context | {
        "renderer": renderer,
        "functions": functions,
        "reasons": reasons,
        "max_reason_bytes": max((len(reason.encode()) for reason in reasons.values()), default=0),
        "number_range": NUMBER_TYPES[options.c_type].extremes,
        "table": table,
        "is_decision_table": bool(tree.table_rules),
        "is_misra": renderer.is_misra,
        "is_firmware": options.c_type != "double",
        "parsed_features": parsed,
        "parses_numbers": parses_numbers,
        "parses_doubles": parses_doubles,
        "parses_dates": parses_dates,
        "whitespace": "\n\v\f\r" + PADDING,
        "needs_nan": parses_doubles or renderer.needs_nan,
        "needs_binary64": renderer.needs_binary64 or (parses_doubles and has_large_categories),
    }


def _validate_number_type(tree: Tree, c_type: str) -> None:
    for column, feature in enumerate(tree.features if c_type != "double" else ()):
        if feature.kind is FeatureKind.NUMBER and not _can_hold_column(tree, column, c_type):
            values = "bounds" if tree.table_rules else "training values"
            capacity = "integers in its range, none missing" if "int" in c_type else "7 digits"
            choices = [name for name in NARROW_TYPES if _can_hold_column(tree, column, name)]
            raise InputError(
                f"{format_option('c_type', c_type)} cannot hold the {values} of "
                f"{quote_value(feature.name)}: it holds {capacity}. "
                f"Use {format_choices([*choices, 'double'])}"
            )


def _can_hold_column(tree: Tree, column: int, c_type: str) -> bool:
    thresholds, number_type = tree.feature_thresholds.get(column, []), NUMBER_TYPES[c_type]
    if tree.table_rules:
        return all(_can_hold_bound(threshold, c_type) for threshold in thresholds)
    return c_type in tree.features[column].narrow_types and all(
        number_type.has_missing if value == math.inf else math.isfinite(number_type.floor(value))
        for value in thresholds
    )


def _can_hold_bound(threshold: float, c_type: str) -> bool:
    """Return whether a table's bound, converted to `c_type`, stays on its side of `threshold`."""
    _, bound = simplify_threshold(threshold)
    if c_type == "float":
        is_left = bound <= threshold
        return abs(bound) < FLOAT_MAX and (float(np.float32(bound)) <= threshold) == is_left
    lowest, highest = NUMBER_TYPES[c_type].extremes
    return bound.is_integer() and lowest <= bound <= highest + 1
