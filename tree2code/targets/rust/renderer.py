"""Rust's names and expressions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tree2code.targets.braces import BraceOptions
from tree2code.targets.braces.functions import Block, FunctionKind
from tree2code.targets.braces.renderer import BraceRenderer
from tree2code.targets.braces.symbols import InputField, OutputField
from tree2code.targets.braces.syntax import Namespace, Syntax, to_lower_snake_case, to_pascal_case
from tree2code.targets.rendering import Line

KEYWORDS = """
    abstract as async await become box break const continue crate do dyn else enum extern false
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self
    static struct super trait true try type typeof unsafe unsized use virtual where while yield
"""
# The module's own items, and the part of the prelude that it uses.
RESERVED_TYPES = """
    AsRef Case Copy Date Default Input IntoIterator Label Option ParseError Result Self Sized Vec
"""


class RustRenderer(BraceRenderer):
    syntax = Syntax(
        directory="rust",
        fields=Namespace(to_lower_snake_case, KEYWORDS),
        types=Namespace(to_pascal_case, RESERVED_TYPES),
        constants=Namespace(to_pascal_case, "Self Unseen"),
        function_case=to_lower_snake_case,
        type_names=frozendict({str: "&'static str", int: "i64", float: "f64", bool: "bool"}),
        null="None",
        escape_character=lambda character: f"\\u{{{ord(character):x}}}",
        condition_brackets=("", ""),
        has_tail_expressions=True,
    )

    @classmethod
    def resolve_options(cls, options: BraceOptions, stem: str) -> BraceOptions:
        return replace(options, name=None, package=None)

    def format_constant(self, owner: InputField | OutputField, name: str) -> str:
        return f"{owner.type_name}::{name}"

    def format_category(self, field: InputField, code: int) -> str:
        value = super().format_category(field, code)
        return value if code == field.feature.missing_code else f"Some({value})"

    def format_operand(self, field: InputField) -> str:
        function = {"number": "or_nan", "date": "to_date_key"}.get(field.kind)
        return f"{function}(input.{field.name})" if function else f"input.{field.name}"

    def format_threshold(self, value: float) -> str:
        return self.format_literal(value)

    def format_date(self, year: int, month: int, day: int) -> str:
        return super().format_date(year, month, day) + ".0"

    def format_missing_test(self, field: InputField, is_negated: bool) -> str:
        if field.kind == "date":
            return f"input.{field.name}.{'is_some' if is_negated else 'is_none'}()"
        return f"{'!' * is_negated}{self.format_operand(field)}.is_nan()"

    def format_membership(self, field: InputField, values: list[str], is_negated: bool) -> str:
        operand = self.format_operand(field)
        if values == ["None"]:
            return f"{operand}.{'is_some' if is_negated else 'is_none'}()"
        if len(values) == 1:
            return f"{operand} {'!=' if is_negated else '=='} {values[0]}"
        return f"{'!' * is_negated}matches!({operand}, {self.format_case(values)})"

    def format_case(self, values: list[str]) -> str:
        return self.join_terms(values, " | ")

    def format_record(self, values: list[str]) -> str:
        pairs = zip((output.name for output in self.outputs), values, strict=True)
        return f"Label {{ {', '.join(map(': '.join, pairs))} }}"

    def format_result(self, kind: FunctionKind, value: Any) -> str:
        code = super().format_result(kind, value)
        is_wrapped = kind == "label" and self.tree.has_no_match and value is not None
        return f"Some({code})" if is_wrapped else code

    def format_probabilities(self, pairs: list[tuple[str, str]]) -> str:
        return f"fill_probabilities(&[{', '.join(f'({label}, {p})' for label, p in pairs)}])"

    def render_switch(
        self,
        field: InputField,
        cases: list[tuple[str, Block, str]],
        kind: FunctionKind,
        depth: int,
        is_tail: bool,
    ) -> Iterator[Line]:
        outer_indent, indent = self.syntax.indent * depth, self.syntax.indent * (depth + 1)
        yield "match", outer_indent, self.format_operand(field), ""
        for pattern, body, comment in cases:
            pattern = pattern.replace("\n", f"\n{indent}") or "_"
            lines = self.render_lines(body, kind, depth + 2, is_tail)
            if body.is_constant:
                _, _, code, support = next(lines)
                code = f"{pattern} => {'' if is_tail else 'return '}{code},"
                yield "code", indent, code, ": ".join(filter(None, [comment, support]))
            else:
                yield "code", indent, f"{pattern} => {{", comment
                yield from lines
                yield "end", indent, "", ""
        yield "end", outer_indent, "", ""

    def list_entries(self, field: InputField) -> list[tuple[str, str]]:
        """Return each spelling with its variant, in the order of their bytes."""
        pairs = zip(field.spellings, field.constants.values(), strict=True)
        return sorted(*((text, name) for text in texts) for texts, name in pairs)
