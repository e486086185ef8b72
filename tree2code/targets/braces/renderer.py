"""Render rules as lines of code. A language subclasses this to supply its expressions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from tree2code.formatting import format_number
from tree2code.ir.conditions import Condition
from tree2code.ir.merging import Leaf
from tree2code.ir.program import Program
from tree2code.options import build_option_error
from tree2code.targets import rendering
from tree2code.targets.braces import BraceOptions
from tree2code.targets.braces.functions import Arm, Block, Call, FunctionKind
from tree2code.targets.braces.symbols import Declarations, InputField, OutputField
from tree2code.targets.braces.syntax import Syntax
from tree2code.targets.rendering import Line
from tree2code.tree.dates import decode_date

FUNCTION_WORDS = frozendict(
    label=["predict"],
    rule_id=["rule", "id"],
    shares=["predict", "probabilities"],
    reason=["explain"],
    predicate=["is", "listed"],
)


class BraceRenderer:
    """With `is_external`, it renders for another file: the harness or the test."""

    syntax: ClassVar[Syntax]
    keywords: ClassVar[Sequence[str]] = ()  # those that a package name cannot contain

    def __init__(
        self, program: Program[BraceOptions], path: Path, *, is_external: bool = False
    ) -> None:
        self.program, self.tree, self.path = program, program.tree, path
        self.name, self.package = program.options.name or "", program.options.package
        self.is_external = is_external
        declarations = Declarations(self.tree, self.syntax, self.name)
        self.fields, self.outputs = declarations.fields, declarations.outputs
        self.format_literal = self.syntax.format_literal

    @classmethod
    def resolve_options(cls, options: BraceOptions, stem: str) -> BraceOptions:
        """Keep only the options that the language uses. This default is for one with classes."""
        if set(cls.keywords) & set((options.package or "").split(".")):
            raise build_option_error("package", "a name without keywords", options.package)
        name, types = options.name or stem, cls.syntax.types
        is_valid = name.isascii() and name.isalnum() and name[0].isupper()
        is_valid = is_valid and not types.is_reserved(name)
        return replace(options, name=name if is_valid else types.to_identifier(name))

    # The expressions that a language defines

    def format_operand(self, field: InputField) -> str:
        """Return the field's value. A missing number or date must fail every comparison."""
        raise NotImplementedError

    def format_missing_test(self, field: InputField, is_negated: bool) -> str:
        """Return the test of a number or a date for a missing value."""
        raise NotImplementedError

    def format_membership(self, field: InputField, values: list[str], is_negated: bool) -> str:
        """Return the test for any of `values`. The caller parenthesizes a disjunction."""
        raise NotImplementedError

    def format_record(self, values: list[str]) -> str:
        """Return the label of a model with several outputs."""
        return f"new {self.qualify_name('Label')}({', '.join(values)})"

    def format_probabilities(self, pairs: list[tuple[str, str]]) -> str:
        """Return a call that expands the labels that have a nonzero probability."""
        raise NotImplementedError

    def format_case(self, values: list[str]) -> str:
        return "\n".join(f"case {value}:" for value in values)

    def can_switch(self, field: InputField) -> bool:
        return True

    # The expressions that have a common default

    def qualify_name(self, name: str) -> str:
        return f"{self.name}.{name}" if self.is_external else name

    def format_constant(self, owner: InputField | OutputField, name: str) -> str:
        return self.qualify_name(f"{owner.type_name}.{name}")

    def format_category(self, field: InputField, code: int) -> str:
        if code == field.feature.missing_code:
            return self.syntax.null
        category = field.feature.categories[code]
        if field.kind == "enum" and self.syntax.has_constants:
            return self.format_constant(field, field.constants[category])
        return self.format_literal(bool(code) if field.kind == "boolean" else category)

    def format_output(self, output: OutputField, value: Any) -> str:
        if output.constants and self.syntax.has_constants:
            return self.format_constant(output, output.constants[value])
        return self.format_literal(value)

    def format_label(self, label: Any) -> str:
        if label is None:
            return self.syntax.null
        if isinstance(label, tuple):
            return self.format_record(
                list(map(self.format_output, self.outputs, label, strict=True))
            )
        return self.format_output(self.outputs[0], label)

    def list_labels(self) -> list[str]:
        return list(map(self.format_label, self.tree.classes))

    def format_result(self, kind: FunctionKind, value: Any) -> str:
        if kind == "label":
            return self.format_label(value)
        if kind == "shares":
            classes = self.tree.classes
            pairs = [(self.format_label(classes[index]), repr(weight)) for index, weight in value]
            return self.format_probabilities(pairs)
        return str(value) if kind == "rule_id" else self.format_literal(value)

    def format_threshold(self, value: float) -> str:
        return format_number(value) if abs(value) < 2**31 else self.format_literal(value)

    def format_date(self, year: int, month: int, day: int) -> str:
        """Return the number that orders dates and still reads as one."""
        return f"{year}_{month:02}_{day:02}"

    def get_function_name(self, kind: FunctionKind, part: int = 0) -> str:
        return self.syntax.function_case(FUNCTION_WORDS[kind] + ["part", str(part)] * bool(part))

    def format_call(self, call: Call) -> str:
        return f"{self.get_function_name(call.kind, call.part)}(input)"

    def join_terms(self, terms: Sequence[str], separator: str) -> str:
        """Break a long line after a comma, or before an operator."""
        lines = list(terms[:1])
        for term in terms[1:]:
            if len(lines[-1]) + len(term) <= self.syntax.max_line_length:
                lines[-1] += separator + term
            elif separator == ", ":
                lines[-1:] = lines[-1] + ",", term
            else:
                lines.append(separator.lstrip() + term)
        return "\n".join(lines)

    # Statements

    def render_lines(
        self, block: Block, kind: FunctionKind, depth: int, is_tail: bool = True
    ) -> Iterator[Line]:
        """`is_tail` is false if the block is inside a conditional that has no `else`."""
        conditionals: list[list[Arm]] = []
        for arm in block.arms:
            if not (arm.is_chained and conditionals):
                conditionals.append([])
            conditionals[-1].append(arm)
        default, comment = block.result, ""
        if isinstance(default, Call) and conditionals:
            default = Block(default)
        if block.else_statement:
            comment = rendering.describe_default_branch(block.else_statement)
            comment = self.syntax.escape_comment(comment)
        last = conditionals.pop() if isinstance(default, Block) else []
        for arms in conditionals:
            yield from self._render_arms(arms, kind, depth, is_tail=False)
            yield "end", self.syntax.indent * depth, "", ""
        if not isinstance(default, Block):
            yield self._render_return(default, kind, depth, is_tail)
        elif field := self._find_switch_field(last):
            cases = [(self._format_arm_case(field, arm), arm.body, "") for arm in last]
            yield from self.render_switch(
                field, [*cases, ("", default, comment)], kind, depth, is_tail
            )
        else:
            yield from self._render_arms(last, kind, depth, is_tail)
            indent = self.syntax.indent * depth
            if self.syntax.has_else:
                yield "else", indent, "", comment
                yield from self.render_lines(default, kind, depth + 1, is_tail)
            yield "end", indent, "", ""
            if not self.syntax.has_else:
                yield from [("comment", indent, "", comment)] * bool(comment)
                yield from self.render_lines(default, kind, depth, is_tail)

    def render_switch(
        self,
        field: InputField,
        cases: list[tuple[str, Block, str]],
        kind: FunctionKind,
        depth: int,
        is_tail: bool,
    ) -> Iterator[Line]:
        """A case is its label, or "" for the default, with its body and its comment."""
        case_depth = depth + self.syntax.case_depth
        indent = self.syntax.indent * case_depth
        yield "switch", self.syntax.indent * depth, self.format_operand(field), ""
        for label, body, comment in cases:
            yield "code", indent, label.replace("\n", f"\n{indent}") or "default:", comment
            yield from self.render_lines(body, kind, case_depth + 1, is_tail)
        yield "end", self.syntax.indent * depth, "", ""

    def _find_switch_field(self, arms: list[Arm]) -> InputField | None:
        for arm in arms:
            term = arm.terms[0]
            if not arm.is_exclusive or isinstance(term, Call):
                return None
            if term.feature.is_number or not term.is_inclusive:
                return None
            field = self.fields[term.column]
        return field if len(arms) > 1 and self.can_switch(field) else None

    def _format_arm_case(self, field: InputField, arm: Arm) -> str:
        (condition,) = arm.terms
        assert isinstance(condition, Condition)
        return self.format_case(self._list_values(field, condition))

    def _render_arms(
        self, arms: list[Arm], kind: FunctionKind, depth: int, is_tail: bool
    ) -> Iterator[Line]:
        indent = self.syntax.indent * depth
        for index, arm in enumerate(arms):
            terms = [self._format_term(term, len(arm.terms) > 1) for term in arm.terms]
            code = self.join_terms(terms, " && ")
            if index and not self.syntax.has_else:
                yield "end", indent, "", ""
            keyword = "elif" if index and self.syntax.has_else else "if"
            yield keyword, indent, code.replace("\n", f"\n{indent}{self.syntax.indent * 2}"), ""
            yield from self.render_lines(arm.body, kind, depth + 1, is_tail)

    def _render_return(
        self, result: Leaf | Call | bool, kind: FunctionKind, depth: int, is_tail: bool
    ) -> Line:
        comment = ""
        if isinstance(result, Leaf):
            code = self.format_result(kind, result.value)
            comment = self.syntax.escape_comment(rendering.describe_support(result))
        else:
            code = self.format_call(result) if isinstance(result, Call) else str(result).lower()
        keyword = "code" if is_tail and self.syntax.has_tail_expressions else "return"
        return keyword, self.syntax.indent * depth, code, comment

    def _format_term(self, term: Condition | Call, is_conjunct: bool) -> str:
        if isinstance(term, Call):
            return "!" * term.is_negated + self.format_call(term)
        field = self.fields[term.column]
        if term.feature.is_number:
            code = self._format_comparison(field, term)
        else:
            values = self._list_values(field, term)
            if not values:
                return str(not term.is_inclusive).lower()
            code = self.format_membership(field, values, not term.is_inclusive)
        return f"({code})" if is_conjunct and "|| " in code else code

    def _list_values(self, field: InputField, condition: Condition) -> list[str]:
        has_missing = condition.missing == condition.is_inclusive
        codes = [*condition.codes, *[field.feature.missing_code] * has_missing]
        return [self.format_category(field, code) for code in codes]

    def _format_comparison(self, field: InputField, condition: Condition) -> str:
        if condition.cut == math.inf:
            return self.format_missing_test(field, not condition.missing)
        operator, value = condition.comparison
        if field.kind == "date":
            day = decode_date(value)
            threshold = self.format_date(day.year, day.month, day.day)
        else:
            threshold = self.format_threshold(value)
        code = f"{self.format_operand(field)} {operator} {threshold}"
        return f"{code} || {self.format_missing_test(field, False)}" if condition.missing else code
