"""The row below the header that declares types and allowed values.

A cell is `TYPE (SETTINGS): VALUES`, and each part is optional:
`text (case-sensitive, trim " "): gold, silver, ...`.
"""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import starmap

from tree2code.decision_tables.cell_syntax import (
    QUOTED,
    WILDCARDS,
    CellSyntaxError,
    is_bare_value,
    parse_cell,
    parse_literal,
    parse_number,
    split_list,
)
from tree2code.decision_tables.raw_table import TYPE_NAMES, Declaration
from tree2code.formatting import format_json, quote_value
from tree2code.tree import TextNormalization
from tree2code.tree.features import PADDING

_TYPE = re.compile(
    rf'(?is)({"|".join(TYPE_NAMES)})\s*(?:\(((?:{QUOTED}|[^")])*+)\))?\s*(?::\s*(.*))?'
)
_OPEN_END = re.compile(r"(?:\A|,)\s*(?:\.\.\.|…)\Z")


def parse_declaration(text: str, declaration: Declaration) -> Declaration:
    """Return `declaration` with the parts that `text` states."""
    if match := _TYPE.fullmatch(text):
        declaration = replace(declaration, type_name=TYPE_NAMES[match[1].lower()])
        for setting in split_list(match[2]) if match[2] else ():
            declaration = _apply_setting(declaration, setting)
        if declaration.cleaning.decimal in declaration.cleaning.drop:
            raise CellSyntaxError("drops its own decimal separator")
        text = match[3] or ""
    if text.lower() in WILDCARDS:
        return declaration
    values = _OPEN_END.sub("", text)
    return replace(declaration, values=values, is_open=values != text)


def format_declaration(declaration: Declaration) -> str:
    settings = ["case-sensitive"] if declaration.is_case_sensitive else []
    for name, default in vars(TextNormalization()).items():
        if (value := getattr(declaration.cleaning, name)) != default:
            settings.append(f"{name} {format_json(value)}")
    text = f"{declaration.type_name} ({', '.join(settings)})" if settings else declaration.type_name
    values = declaration.values + ", ..." * declaration.is_open
    return f"{text}: {values}" if declaration.values else str(text)


def is_declaration_row(inputs: list[str], outputs: list[str], rules: list[list[str]]) -> bool:
    """Distinguish the row from a first rule. `rules` holds the outputs of the rows below it."""
    if not rules:
        return False
    if all(text in ("", "-") for text in outputs):
        # A rule whose output was forgotten would usually test a single value somewhere.
        return all(_TYPE.fullmatch(text) or not is_bare_value(text) for text in inputs)
    if all(_TYPE.fullmatch(text) for text in [*inputs, *outputs] if text) and any(inputs):
        return True
    columns = zip(outputs, zip(*rules, strict=True), strict=True)
    filled = [(text, set(cells)) for text, cells in columns if text not in ("", "-")]
    # A type's name alone could be an output, so another cell must confirm the row.
    others = [(text, cells) for text, cells in filled if text.lower() not in TYPE_NAMES]
    return bool(others) and all(starmap(_is_output_declaration, others))


def _is_output_declaration(text: str, cells: set[str]) -> bool:
    """A list declares the column if a rule returns one of its items, and a range if all return
    numbers."""
    if (match := _TYPE.fullmatch(text)) and text not in cells and (match[2] or match[3]):
        return True
    with suppress(CellSyntaxError):
        if all(parse_number(cell, ".") is not None for cell in cells - {""}):
            cell = parse_cell(text, None)
            is_list = len(cell.terms) > 1 and not re.fullmatch(r"-?[\d.]+,\d+", text)
            return cell.has_range or (is_list and all(v.text[-1:].isdigit() for v in cell.values))
        items = {item.strip('"') for item in split_list(text)}
        return len(items) > 1 and not items.isdisjoint(cell.strip('"') for cell in cells)
    return False


def _apply_setting(declaration: Declaration, setting: str) -> Declaration:
    if setting.lower() == "case-sensitive":
        return replace(declaration, is_case_sensitive=True)
    name, _, text = setting.partition(" ")
    literal = parse_literal(text.strip())
    if literal is None or not (
        (name == "trim" and set(literal.text) <= set(PADDING))
        or (name == "drop" and not re.search(r"[-+0-9a-zA-Z]", literal.text))
        or (name == "decimal" and literal.text in (".", ","))
    ):
        raise CellSyntaxError(f"has the invalid setting {quote_value(setting)}")
    return replace(declaration, cleaning=replace(declaration.cleaning, **{name: literal.text}))
