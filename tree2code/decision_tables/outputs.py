"""Convert an output column's cells to values of one type."""

import re
from dataclasses import dataclass

from tree2code.decision_tables.cell_syntax import (
    CellSyntaxError,
    Value,
    parse_cell,
    parse_literal,
    parse_number,
    split_list,
)
from tree2code.decision_tables.raw_table import RawColumn, RawTable, TypeName, mentions_column
from tree2code.formatting import format_label, format_option, is_valid_text, quote_value
from tree2code.options import build_option_error
from tree2code.tree.features import BOOLEAN_PAIRS, MAX_EXACT_INTEGER

type OutputValue = str | int | float | bool

OUTPUT_TYPE_NAMES: frozendict[type, TypeName] = frozendict(
    {str: "text", int: "integer", float: "decimal", bool: "boolean"}
)
_TYPE_NOUNS = frozendict({str: "text", int: "an integer", float: "a number", bool: "true or false"})
_DECLARED_TYPES = {name: kind for kind, name in OUTPUT_TYPE_NAMES.items()} | {"date": str}
_EMPTY_CELLS = ("", "-", "–", "—")
_DECIMAL_COMMA = re.compile(r"-?\d+,\d\d?")
_FORMULA = re.compile(r"(?s)=.+|[\w ]*\w\(.*\)|#[A-Z/0]+[!?]|#N/A")
# A code with a leading zero or a sign, and an amount with its currency, stay text.
_PLAIN_NUMBER = re.compile(r"-?(?!0\d)[\d.,][\d.,' ]*(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class ParsedOutput:
    name: str
    values: list[OutputValue | None]  # per rule; None is `null`
    default: OutputValue | None
    listed_values: list[OutputValue]  # the allowed values, in descending priority


def parse_output_column(
    table: RawTable, column: RawColumn, default: OutputValue | None
) -> ParsedOutput:
    """`default` replaces the column's own."""
    return _OutputParser(table, column).parse_column(default)


class _OutputParser:
    def __init__(self, table: RawTable, column: RawColumn) -> None:
        self.table, self.column = table, column
        self.input_names = {other.name for other in table.inputs}

    def parse_column(self, default: OutputValue | None) -> ParsedOutput:
        column, declaration = self.column, self.column.declaration
        texts = dict.fromkeys([*column.cells, *filter(None, [column.default])])
        literals = {text: self._parse_literal(text) for text in texts}
        listed = self._parse_allowed_values()
        present = [literal for literal in literals.values() if literal is not None]
        value_type = self._infer_type([*present, *listed])
        values = {
            text: None if literal is None else self._convert_literal(literal, value_type, text)
            for text, literal in literals.items()
        }
        allowed = dict.fromkeys(
            self._convert_literal(literal, value_type, declaration.values) for literal in listed
        )
        for text, value in values.items() if allowed and not declaration.is_open else ():
            if value is not None and value not in allowed:
                problem = f"is not an allowed value ({quote_value(declaration.values)})"
                raise self.table.build_cell_error(column, text, problem)
        if default is None:
            default = values.get(column.default or "")
        else:
            default = self._convert_default(default, value_type)
        parsed = ParsedOutput(column.name, [values[t] for t in column.cells], default, [*allowed])
        return _widen_integers(parsed) if isinstance(default, float) else parsed

    def _parse_literal(self, text: str) -> Value | None:
        """Return None for `null`."""
        if text == "null" or (self.table.is_feel and text in _EMPTY_CELLS):
            return None
        try:
            literal = parse_literal(text) or Value(text)
        except CellSyntaxError as error:
            raise self.table.build_cell_error(self.column, text, str(error)) from None
        if text in _EMPTY_CELLS or not literal.text:
            raise self.table.build_cell_error(self.column, text, "is no output; fill in the cell")
        if literal.form == "bare" and self._get_type(literal) is str and self._is_expression(text):
            remedy = (
                "" if self.table.is_feel else "; if it is literal text, put it in double quotes"
            )
            problem = f"is an expression, and an output must be a constant{remedy}"
            raise self.table.build_cell_error(self.column, text, problem)
        return literal

    def _is_expression(self, text: str) -> bool:
        if self.table.is_feel or _FORMULA.fullmatch(text):
            return True
        if text not in self.input_names:
            return mentions_column(text, self.input_names)
        # Among text outputs, an input's name is an ordinary word.
        return any(self._get_type(Value(cell)) in (int, float) for cell in self.column.cells)

    def _parse_allowed_values(self) -> list[Value]:
        text = self.column.declaration.values
        try:
            cell = parse_cell(text, self.table.decimal)
            return [] if cell.has_range or cell.is_negated else cell.values
        except CellSyntaxError as error:
            # An output may be text that an input cell could not contain bare.
            if self.table.is_feel or '"' in text:
                raise self.table.build_cell_error(self.column, text, str(error)) from None
            return list(map(Value, split_list(text)))

    def _get_type(self, literal: Value) -> type:
        if literal.form != "bare":
            return str
        if literal.text.lower() in BOOLEAN_PAIRS[0]:
            return bool
        number = parse_number(literal.text, self.table.decimal)
        if number is None or not _PLAIN_NUMBER.fullmatch(literal.text):
            return str
        if (self.table.decimal or ".") in literal.text or "e" in literal.text.lower():
            return float
        return int if abs(number) < MAX_EXACT_INTEGER else str

    def _infer_type(self, literals: list[Value]) -> type:
        if declared := _DECLARED_TYPES.get(self.column.declaration.type_name or ""):
            return declared
        types = set(map(self._get_type, literals))
        texts = [literal.text for literal in literals if self._get_type(literal) is str]
        if texts and all(t in self.column.cells and _DECIMAL_COMMA.fullmatch(t) for t in texts):
            problem = f"has a decimal comma; pass {format_option('decimal', ',')}, or quote it"
            raise self.table.build_cell_error(self.column, texts[0], problem)
        if self.column.declaration.type_name == "number" or types <= {int, float}:
            return float if float in types else int
        return bool if types == {bool} else str

    def _convert_literal(self, literal: Value, value_type: type, cell: str) -> OutputValue:
        if value_type is str:
            return literal.text
        if self._get_type(literal) not in (value_type, int if value_type is float else value_type):
            problem = f"is not {_TYPE_NOUNS[value_type]}, as this column requires"
            raise self.table.build_cell_error(self.column, cell, problem)
        if value_type is bool:
            return literal.text.lower() == "true"
        number: OutputValue = value_type(parse_number(literal.text, self.table.decimal))
        return number

    def _convert_default(self, default: OutputValue, value_type: type) -> OutputValue:
        text = format_label(default)
        if value_type is str and text and is_valid_text(text):
            return text
        if value_type is bool and text.lower() in BOOLEAN_PAIRS[0]:
            return text.lower() == "true"
        number = parse_number(text, self.table.decimal if "," in text else ".")
        if value_type in (int, float) and number is not None:
            is_integer = number.is_integer() and abs(number) < MAX_EXACT_INTEGER
            return int(number) if value_type is int and is_integer else number
        noun = _TYPE_NOUNS[float if value_type is int else value_type]
        raise build_option_error("default", f"{noun}, as {quote_value(self.column.name)} is", text)


def _widen_integers(output: ParsedOutput) -> ParsedOutput:
    values: list[OutputValue | None] = [None if v is None else float(v) for v in output.values]
    return ParsedOutput(output.name, values, output.default, [*map(float, output.listed_values)])
