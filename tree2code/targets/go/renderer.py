"""Go's names and expressions."""

import math
from dataclasses import replace
from typing import Any

from tree2code.errors import InputError
from tree2code.formatting import format_option
from tree2code.options import build_option_error
from tree2code.targets.braces import BraceOptions
from tree2code.targets.braces.functions import Call, FunctionKind
from tree2code.targets.braces.renderer import BraceRenderer
from tree2code.targets.braces.symbols import InputField, OutputField
from tree2code.targets.braces.syntax import Namespace, Syntax, to_pascal_case

KEYWORDS = """
    break case chan const continue default defer else fallthrough for func go goto if import
    interface map package range return select struct switch type var
"""
# A package named `init` cannot be imported, and one named `main` must define the entry point.
PACKAGES = Namespace(lambda words: "".join(words).lower(), f"{KEYWORDS} init main")
RESERVED_NAMES = "Explain Input Label ParseInput Predict PredictProbabilities RuleID TestClassifier"


def _escape_character(character: str) -> str:
    return f"\\u{ord(character):04x}" if character <= "\uffff" else f"\\U{ord(character):08x}"


class GoRenderer(BraceRenderer):
    syntax = Syntax(
        directory="go",
        fields=Namespace(to_pascal_case, allows_unicode=True, needs_upper_case=True),
        types=Namespace(to_pascal_case, RESERVED_NAMES, allows_unicode=True, needs_upper_case=True),
        constants=Namespace(to_pascal_case, RESERVED_NAMES, allows_unicode=True),
        function_case=to_pascal_case,
        has_scoped_constants=False,
        has_stored_values=True,
        type_names=frozendict({str: "string", int: "int64", float: "float64", bool: "bool"}),
        null="nil",
        escape_character=_escape_character,
        indent="\t",
        terminator="",
        condition_brackets=("", ""),
        has_else=False,
        case_depth=0,
        max_line_length=math.inf,
    )

    @classmethod
    def resolve_options(cls, options: BraceOptions, stem: str) -> BraceOptions:
        """Of a dotted package, which suits Java and C# too, Go takes the last component."""
        if options.tests and options.tests_directory:
            raise InputError(
                "a Go test must be in its package's directory; generate the .go file without "
                + format_option("tests_directory")
            )
        package = (options.package or PACKAGES.to_identifier(stem)).rpartition(".")[2]
        if package in KEYWORDS.split():
            raise build_option_error("package", "a name without keywords", options.package)
        return replace(options, name=None, package=package)

    def get_function_name(self, kind: FunctionKind, part: int = 0) -> str:
        name = super().get_function_name(kind, part).replace("RuleId", "RuleID")
        return name[0].lower() + name[1:] if part else name

    def format_call(self, call: Call) -> str:
        """A part is a method with a pointer receiver, so that the input is not copied again."""
        return f"input.{self.get_function_name(call.kind, call.part)}()"

    def format_constant(self, owner: InputField | OutputField, name: str) -> str:
        return name

    def format_category(self, field: InputField, code: int) -> str:
        if field.kind == "enum" and code == field.feature.missing_code:
            return field.missing_constant
        return super().format_category(field, code)

    def format_operand(self, field: InputField) -> str:
        function = {"number": "orNaN", "date": "toDateKey"}.get(field.kind)
        return f"{function}(input.{field.name})" if function else f"input.{field.name}"

    def format_missing_test(self, field: InputField, is_negated: bool) -> str:
        if field.kind == "date":
            return f"input.{field.name} {'!=' if is_negated else '=='} nil"
        return f"{'!' * is_negated}math.IsNaN({self.format_operand(field)})"

    def format_membership(self, field: InputField, values: list[str], is_negated: bool) -> str:
        operand = self.format_operand(field)
        compared = [value for value in values if field.kind == "enum" or value == "nil"]
        terms = [f"{operand} {'!=' if is_negated else '=='} {value}" for value in compared]
        if listed := [value for value in values if value not in compared]:
            terms.insert(0, f"{'!' * is_negated}isOneOf({operand}, {', '.join(listed)})")
        return self.join_terms(terms, " && " if is_negated else " || ")

    def can_switch(self, field: InputField) -> bool:
        return field.kind == "enum"

    def format_case(self, values: list[str]) -> str:
        return f"case {', '.join(values)}:"

    def format_record(self, values: list[str]) -> str:
        pairs = zip((output.name for output in self.outputs), values, strict=True)
        return f"Label{{{', '.join(map(': '.join, pairs))}}}"

    def format_result(self, kind: FunctionKind, value: Any) -> str:
        if kind != "label" or not self.tree.has_no_match:
            return super().format_result(kind, value)
        if value is not None:
            return f"{self.format_label(value)}, true"
        zero = self.format_literal(self.outputs[0].value_type())
        return f"{zero if len(self.outputs) == 1 else 'Label{}'}, false"

    def format_probabilities(self, pairs: list[tuple[str, str]]) -> str:
        return f"fillProbabilities(map[Label]float64{{{', '.join(map(': '.join, pairs))}}})"
