"""Generate the Python module."""

import builtins
import keyword
import math
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import date
from functools import lru_cache
from typing import Any

from tree2code.formatting import escape_text, format_number
from tree2code.ir.conditions import Condition
from tree2code.ir.lowering import Statement
from tree2code.ir.merging import OutputKind
from tree2code.ir.program import Program, to_snake_case
from tree2code.targets import rendering
from tree2code.targets.identifiers import allocate_identifiers, to_ascii_words
from tree2code.targets.rendering import Line, format_sequence, get_indent
from tree2code.templating import render_template
from tree2code.tree import Feature, FeatureKind, Label, OutputColumn, Tree

# Up to this size, each value is read by one call, for readability. A larger tree is written for
# speed, and makes the call only for a value that needs conversion.
MAX_READABLE_NODES = 200
MAX_CONDITION_WIDTH = 92
FUNCTION_NAMES = frozendict(
    label="predict", rule_id="rule_id", shares="predict_proba", reason="explain"
)
READY_TYPES = {FeatureKind.NUMBER: "float", FeatureKind.INTEGER: "int", FeatureKind.TEXT: "str"}
# The names that site.py or IPython adds are listed, so that the output is the same everywhere.
RESERVED_NAMES = {
    *keyword.kwlist,
    *(name for name in vars(builtins) if name.islower() and not name.startswith("_")),
    *("copyright", "credits", "display", "exit", "get_ipython", "help", "license", "quit"),
    *("row", "math", "annotations", "date", "l", *FUNCTION_NAMES.values()),
}


def generate_module(program: Program[Any]) -> str:
    functions, tree = program.lower_functions(has_conjunctions=True), program.tree
    columns = {s.condition.column for body in functions.values() for s in body if s.kind == "read"}
    used = [tree.features[column] for column in sorted(columns)]
    texts = [feature for feature in used if feature.kind is FeatureKind.TEXT]
    respellings = {feature.name: _list_respellings(feature) for feature in texts}
    context = {
        "functions": functions,
        "renderer": Renderer(tree, columns),
        "is_table": bool(tree.table_rules),
        "has_no_match": tree.has_no_match,
        "reasons": program.reasons if program.options.reasons else {},
        "used_columns": sorted(columns),
        "kinds": {feature.kind for feature in used},
        "has_trim": any(feature.cleaning.trim for feature in used),
        "has_drop": any(feature.cleaning.drop for feature in used),
        "has_decimal": any(feature.cleaning.decimal != "." for feature in used),
        "aliased_features": [feature for feature in used if feature.numeric_aliases],
        "has_folding": any(feature.ignore_case for feature in texts),
        "has_exact": not all(feature.ignore_case for feature in texts),
        "respellings": {name: pairs for name, pairs in respellings.items() if pairs},
    }
    return render_template("python/classifier.py.j2", rendering.build_context(program) | context)


def _list_respellings(feature: Feature) -> dict[str, Any]:
    """Return the category for each spelling that differs from it."""
    pairs = ((text, feature.categories[code]) for text, code in feature.spellings.items())
    return {text: category for text, category in pairs if text != category}


@lru_cache(maxsize=1 << 14, typed=True)
def format_literal(value: Label | date) -> str:
    if isinstance(value, date):
        return f'"{value.isoformat()}"'
    if isinstance(value, str):
        return '"' + escape_text(value.replace("\\", "\\\\").replace('"', '\\"')) + '"'
    if isinstance(value, float):
        return format_number(value) if math.isfinite(value) else f'float("{value}")'
    return repr(value)


def _to_variable_name(name: str) -> str:
    word = to_snake_case(name)
    if not f"x{word}".isidentifier() or unicodedata.normalize("NFKC", word) != word:
        word = to_ascii_words(name).lower()
    if word in RESERVED_NAMES:
        return f"{word}_"
    return word if word.isidentifier() or not word else f"x_{word}"


def _format_type_guard(variable: str, feature: Feature) -> str:
    """Return a condition that assigns the value, and is true if the value needs conversion."""
    assignment = f"({variable} := row[{format_literal(feature.name)}])"
    if feature.ignore_case:
        return f"{assignment} not in _{variable}_values"
    if feature.kind not in READY_TYPES or feature.cleaning.trim:
        return ""
    return f"type{assignment} is not {READY_TYPES[feature.kind]}"


def _format_read_call(feature: Feature, has_folding: bool) -> str:
    arguments = ["row", format_literal(feature.name)]
    if feature.kind is FeatureKind.BOOLEAN:
        arguments += map(format_literal, feature.categories)
    for name, default in (("trim", ""), ("drop", ""), ("decimal", ".")):
        if (value := getattr(feature.cleaning, name)) != default:
            arguments.append(f"{name}={format_literal(value)}")
    if has_folding and feature.kind is FeatureKind.TEXT and not feature.ignore_case:
        arguments.append("exact=True")
    return f"_read_{feature.kind.name.lower()}({', '.join(arguments)})"


def format_label_literal(label: Label) -> str:
    """A float keeps its decimal point, so that it keeps its type."""
    if isinstance(label, tuple):
        return f"({', '.join(map(format_label_literal, label))})"
    return format_literal(label) if isinstance(label, str) else repr(label)


def _to_field_name(name: str) -> str:
    word = _to_variable_name(name)
    return f"{word}_" if word in ("count", "index") else word  # methods of tuple


def _format_comment_value(value: str | int) -> str:
    """Quoted and without `#`, so that no tool reads it as a directive."""
    return format_literal(value).replace("#", "\\x23")


class Renderer:
    format_literal = staticmethod(format_literal)
    format_label_literal = staticmethod(format_label_literal)

    def __init__(self, tree: Tree, columns: Iterable[int] = ()) -> None:
        """`columns` are the features that the code reads."""
        self._classes = tree.classes
        names = allocate_identifiers([f.name for f in tree.features], _to_variable_name)
        self.variables = list(names.values())
        self.field_names = allocate_identifiers(tree.output_names, _to_field_name)
        self.is_large = is_large = tree.node_count > MAX_READABLE_NODES
        has_folding = any(tree.features[column].ignore_case for column in columns)
        self._reads = [
            (
                _format_type_guard(name, f) if is_large else "",
                f"{name} = {_format_read_call(f, has_folding)}",
            )
            for name, f in zip(self.variables, tree.features, strict=True)
        ]

    def render_lines(self, statements: list[Statement], output: OutputKind) -> Iterator[Line]:
        for statement in statements:
            kind, indent = statement.kind, get_indent(statement.depth + 1)
            if leaf := statement.answer:
                code = self._format_output(output, leaf.value)
                yield kind, indent, code, rendering.describe_support(leaf).replace("#", "no. ")
            elif kind == "else":
                comment = rendering.describe_default_branch(statement, _format_comment_value)
                yield kind, indent, "", comment
            elif kind == "read":
                guard, assignment = self._reads[statement.conditions[0].column]
                if guard:
                    yield "if", indent, guard, ""
                yield kind, get_indent(statement.depth + 2) if guard else indent, assignment, ""
            elif kind != "end":
                yield kind, indent, self._format_conjunction(statement.conditions, indent), ""

    def _format_conjunction(self, conditions: tuple[Condition, ...], indent: str) -> str:
        if len(conditions) == 1:
            return self._format_condition(conditions[0], indent)
        terms: list[str] = []
        for previous, condition in zip((None, *conditions), conditions, strict=False):
            if previous and previous.column == condition.column and not condition.missing:
                terms[-1] = self._format_range(previous, condition)
            else:
                term = self._format_condition(condition, indent)
                is_disjunction = condition.missing and condition.op in ("<=", ">")
                terms.append(f"({term})" if is_disjunction else term)
        text = " and ".join(terms)
        if len(indent + text) <= MAX_CONDITION_WIDTH or len(terms) == 1:
            return text
        lines = [terms[0]]
        for term in terms[1:]:
            if len(indent + lines[-1] + term) < MAX_CONDITION_WIDTH - 5:
                lines[-1] += f" and {term}"
            else:
                lines.append(f"and {term}")
        return "(" + "".join(f"\n{indent}    {line}" for line in lines) + f"\n{indent})"

    def _format_range(self, lower: Condition, upper: Condition) -> str:
        name, (low_operator, low), (high_operator, high) = (
            self.variables[lower.column],
            lower.comparison,
            upper.comparison,
        )
        low_text, high_text = (
            self._format_threshold(lower.feature, value) for value in (low, high)
        )
        if low == high:
            return f"{name} == {low_text}"
        return f"{low_text} {low_operator.replace('>', '<')} {name} {high_operator} {high_text}"

    def _format_condition(self, condition: Condition, indent: str) -> str:
        column, feature, op, missing, threshold, codes = condition
        name = self.variables[column]
        if feature.is_number:
            is_date = feature.kind is FeatureKind.DATE
            is_missing = f"not {name}" if is_date else f"math.isnan({name})"
            if threshold == math.inf:
                return is_missing if missing else name if is_date else f"not {is_missing}"
            operator, value = condition.comparison
            comparison = f"{name} {operator} {self._format_threshold(feature, value)}"
            if is_date and op == "<=":  # a missing date is "", which precedes every date
                return comparison if missing else f"{name} and {comparison}"
            return f"{comparison} or {is_missing}" if missing else comparison
        is_inclusive = condition.is_inclusive
        values = [format_literal(feature.categories[code]) for code in codes]
        if missing == is_inclusive:
            values.append('""')
        if len(values) == 1:
            return f"{name} {'==' if is_inclusive else '!='} {values[0]}"
        return format_sequence(
            f"{name} {'in' if is_inclusive else 'not in'} {{", values, "}", indent
        )

    def _format_threshold(self, feature: Feature, value: float) -> str:
        if feature.kind is FeatureKind.DATE:
            return f'"{feature.format_value(value)}"'
        # CPython compares a float with a float several times faster than with an int.
        return repr(value) if self.is_large else format_number(value)

    def _format_output(self, output: OutputKind, value: Any) -> str:
        if output != "shares":
            return "Result" * isinstance(value, tuple) + format_label_literal(value)
        pairs = (f"{format_literal(self._classes[index])}: {weight!r}" for index, weight in value)
        return f"_fill_classes({{{', '.join(pairs)}}})"

    def format_type(self, output: OutputColumn) -> str:
        return (
            "float" if output.type is float else self.format_items("Literal[", output.values, "]")
        )

    @staticmethod
    def escape_docstring(value: str | int) -> str:
        return escape_text(str(value)).replace("\\", "\\\\").replace('"', '\\"')

    @staticmethod
    def format_dict(pairs: dict[Any, Any]) -> str:
        items = [f"{format_literal(key)}: {format_literal(value)}" for key, value in pairs.items()]
        return format_sequence("{", items, "}", "    ")

    @staticmethod
    def format_items(opening: str, values: Any, closing: str) -> str:
        items = list(map(format_label_literal, values))
        is_singleton = len(items) == 1 and opening == "("
        return f"({items[0]},)" if is_singleton else format_sequence(opening, items, closing)
