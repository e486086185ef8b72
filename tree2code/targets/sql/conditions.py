"""Render conditions as SQL predicates.

NULL fails every comparison and so falls through to ELSE. Most conditions are therefore one
comparison; only those that a missing value must satisfy need more.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from tree2code.database.dialects import SQLITE
from tree2code.ir.conditions import Condition
from tree2code.ir.program import Program
from tree2code.targets.sql import conversions
from tree2code.targets.sql.conversions import NUMERIC_TYPES, TEXT_TYPES, NumberExpression
from tree2code.targets.sql.options import SqlOptions
from tree2code.targets.sql.symbols import SqlSymbols
from tree2code.tree import FeatureKind
from tree2code.tree.features import BOOLEAN_SPELLINGS, MAX_EXACT_INTEGER

MIN_LONG_LIST_LENGTH = 5
# A known type's conversion is repeated in place if it adds at most this many characters.
MAX_INLINE_LENGTH = 30
ALIAS_ROLES = ("value", "number", "text", "typed")


class SqlPredicate(NamedTuple):
    text: str
    # Set if the predicate is `operand = value`, so that it can be an arm of `CASE operand`.
    operand: str | None = None
    value: str = ""
    is_disjunction: bool = False  # it needs parentheses next to an AND


class PredicateRenderer:
    """With `use_aliases`, predicates refer to `aliases`, which the caller must define."""

    def __init__(
        self, program: Program[SqlOptions], symbols: SqlSymbols, use_aliases: bool
    ) -> None:
        self.program, self.features = program, program.tree.features
        self.symbols, self.dialect = symbols, symbols.dialect
        self.types = conversions.get_column_types(program)
        self.use_aliases = use_aliases and not program.options.sql_plain
        self.aliases: dict[int, dict[str, str]] = {}  # by column: each alias's expression
        self.has_inline_numbers = False  # whether some predicate converts a number in place
        self.format_string = cache(self.dialect.format_string)
        self.format_double = cache(self.dialect.format_double)
        self._predicates: dict[tuple[object, ...], SqlPredicate] = {}
        self._get_number, self._get_text = cache(self._convert_number), cache(self._convert_text)
        self._get_spellings = cache(self._group_spellings)

    def render_condition(self, condition: Condition) -> SqlPredicate:
        column, _, op, missing, threshold, codes = condition
        key = (column, op, missing, codes or (threshold if op in ("<=", ">") else None))
        if key not in self._predicates:
            self._predicates[key] = self._build_predicate(condition)
        return self._predicates[key]

    def _build_predicate(self, condition: Condition) -> SqlPredicate:
        column, feature, op, missing, _, codes = condition
        is_number = feature.is_number or feature.kind.is_numeric
        has_typed_column = self.types.get(column) in (*NUMERIC_TYPES, "boolean")
        if op == "is present" and (is_number or has_typed_column):
            return self._render_null_check(column, is_null=False)
        if op in ("not in", "is present") or (missing and op in ("<=", ">")):
            negation = self.render_condition(condition.negation)
            return SqlPredicate(self.dialect.is_not_true.format(negation.text))
        if op in ("<=", ">"):
            return SqlPredicate(self._render_comparison(condition))
        is_boolean = feature.kind is FeatureKind.BOOLEAN
        if is_number:
            terms = self._match_numbers(column, list(map(float, condition.values)))
        elif is_boolean and has_typed_column:
            is_native = self.types[column] == "boolean"
            reference = self.symbols.qualify_column(column)
            terms = self._match_booleans(reference, codes, is_native)
        else:
            return _join_with_or(self._match_categories(condition))
        null_checks = [self._render_null_check(column, is_null=True)] if missing else []
        return _join_with_or(terms + null_checks)

    def _define_alias(self, column: int, role: str, expression: str) -> str:
        """Return an alias of `expression`, or `expression` itself if it is to be repeated."""
        added_length = len(expression) - len(self.symbols.qualify_column(column))
        if not self.use_aliases or (column in self.types and added_length <= MAX_INLINE_LENGTH):
            return expression
        alias = self.symbols.get_column_alias(column, role)
        self.aliases.setdefault(column, {})[alias] = expression
        return alias

    def _convert_number(self, column: int) -> NumberExpression:
        """Also converts a date, and the typed values in the column of a categorical feature."""
        feature, reference = self.features[column], self.symbols.qualify_column(column)
        column_type, dialect = self.types.get(column), self.dialect
        role = "value" if feature.is_number or feature.kind.is_numeric else "number"
        if feature.kind is FeatureKind.DATE:
            value = conversions.convert_to_date(dialect, reference, column_type)
            return NumberExpression(self._define_alias(column, role, value), may_be_nan=False)
        if column_type and column_type not in TEXT_TYPES:
            if dialect is SQLITE and not self._is_plain(column):
                # It does not enforce types: a later import can store '' for a missing number.
                guard = f"{reference} <= {dialect.infinity}"
                return NumberExpression(
                    dialect.to_double.format(reference), guard, False, reference
                )
            may_be_nan = column_type not in ("integer", "boolean")
            thresholds = self.program.tree.feature_thresholds.get(column, [])
            is_exact = all(abs(t) < MAX_EXACT_INTEGER for t in thresholds if np.isfinite(t))
            if self._is_plain(column) or (is_exact and not may_be_nan):
                return NumberExpression(reference, may_be_nan=may_be_nan)
            value = conversions.convert_typed_number(dialect, reference, column_type)
            return NumberExpression(self._define_alias(column, role, value), None, may_be_nan)
        is_text = column_type in TEXT_TYPES
        if self.use_aliases:
            value = conversions.convert_to_nullable_number(dialect, feature, reference, is_text)
            return NumberExpression(self._define_alias(column, role, value), may_be_nan=False)
        self.has_inline_numbers |= role == "value"
        return conversions.convert_to_number(dialect, feature, reference, is_text)

    def _convert_text(self, column: int) -> str:
        feature, reference = self.features[column], self.symbols.qualify_column(column)
        text = conversions.convert_to_text(self.dialect, feature, reference, self.types.get(column))
        if self.dialect is SQLITE or text == reference:  # COALESCE drops an alias's collation
            return text
        return self._define_alias(
            column, "value" if feature.kind is FeatureKind.TEXT else "text", text
        )

    def _is_plain(self, column: int) -> bool:
        options = self.program.options
        return options.sql_plain and self.features[column].name not in options.column_types

    def _render_null_check(self, column: int, is_null: bool) -> SqlPredicate:
        number = self._get_number(column)
        value = ((number.may_be_nan and self.dialect.nan_to_null) or "{0}").format(number.value)
        if is_null and not number.guard:
            return SqlPredicate(f"{value} IS NULL")
        is_present = (number.operand and number.guard) or number.add_guard(f"{value} IS NOT NULL")
        return SqlPredicate(self.dialect.is_not_true.format(is_present) if is_null else is_present)

    def _render_comparison(self, condition: Condition) -> str:
        dialect, number = self.dialect, self._get_number(condition.column)
        op, value = condition.comparison
        if condition.feature.kind is FeatureKind.DATE:
            return f"{number.value} {op} '{condition.feature.format_value(value)}'"
        if 0 < abs(value) < dialect.min_magnitude:  # the literal is rounded down
            op, value = condition.op, condition.cut
        literal = self.format_double(value)
        if dialect.format_typed_double and self._is_plain(condition.column):
            is_float32 = abs(value) < 2**24 and float(np.float32(value)) == value
            literal = literal if is_float32 else dialect.format_typed_double(value)
        # Above 2**53 an integer must be rounded to a double before it is compared.
        if number.operand and abs(value) < MAX_EXACT_INTEGER:
            comparison = f"{number.operand} {op} {number.coercion.format(literal)}"
            return comparison if condition.op == "<=" else f"{comparison} AND {number.guard}"
        if condition.op == ">" and number.may_be_nan:
            return number.add_guard(dialect.greater_than.format(number.value, literal, op=op))
        return number.add_guard(f"{number.value} {op} {literal}")

    def _match_numbers(self, column: int, values: list[float]) -> list[SqlPredicate]:
        if not values:
            return []
        number = self._get_number(column)
        literals = list(map(self.format_double, values))
        if number.operand and (len(values) == 1 or number.coercion == "{0}"):
            return [
                self._match_literals(number.operand, list(map(number.coercion.format, literals)))
            ]
        predicate = self._match_literals(number.value, literals)
        return [SqlPredicate(number.add_guard(predicate.text)) if number.guard else predicate]

    def _match_booleans(
        self, operand: str, codes: tuple[int, ...], is_native: bool = True
    ) -> list[SqlPredicate]:
        """`operand` is a boolean if `is_native` and the dialect has that type, else a number."""
        if not (is_native and self.dialect.has_boolean_type):
            return [self._match_literals(operand, list(map(str, codes)))] if codes else []
        return [SqlPredicate(operand if code else f"NOT {operand}") for code in codes]

    def _match_categories(self, condition: Condition) -> list[SqlPredicate]:
        """Return the alternatives for a text or boolean feature, in a column of any type."""
        column, feature, _, missing, _, codes = condition
        is_boolean = feature.kind is FeatureKind.BOOLEAN
        may_be_typed = self.types.get(column) not in TEXT_TYPES
        terms = []
        if is_boolean and self.use_aliases and codes:
            terms, codes = self._match_booleans(self._convert_boolean(column), codes), ()
        if texts := [*self._get_spellings(column)[code] for code in codes] + [""] * missing:
            operand = self._get_text(column)
            if missing:
                operand = f"COALESCE({operand}, {self._format_text(column, '')})"
            terms.append(self._match_texts(column, operand, texts))
        if may_be_typed and (is_boolean or feature.numeric_aliases):
            terms += self._match_typed_values(condition._replace(codes=codes))
        return terms

    def _convert_boolean(self, column: int) -> str:
        """The result is NULL for a missing or an unseen value."""
        feature, reference = self.features[column], self.symbols.qualify_column(column)
        dialect = self.dialect
        text = conversions.convert_to_text(dialect, feature, reference, self.types.get(column))
        arms = [
            f"WHEN {self._match_texts(column, text, texts).text} THEN {dialect.booleans[code]}"
            for code, texts in reversed(self._get_spellings(column).items())
        ]
        if dialect.pads_decimals and column not in self.types:
            number = conversions.convert_to_number(dialect, feature, reference)
            cases = "WHEN 1 THEN {1} WHEN 0 THEN {0}".format(*dialect.booleans)
            arms.append(f"WHEN {number.guard} THEN CASE {number.value} {cases} END")
        return self._define_alias(column, "value", f"CASE {' '.join(arms)} END")

    def _match_typed_values(self, condition: Condition) -> list[SqlPredicate]:
        """Match the numbers and booleans that denote the categories, and NaN for missing."""
        column, feature, dialect = condition.column, condition.feature, self.dialect
        values: list[float] = list(condition.codes) if dialect.pads_decimals else []
        if feature.kind is FeatureKind.TEXT:
            categories = set(condition.values)
            values = [v for v, text in feature.numeric_aliases.items() if text in categories]
        numbers = [value for value in values if not isinstance(value, bool)]
        terms = self._match_numbers(column, numbers if self.types.get(column) != "boolean" else [])
        texts = [*BOOLEAN_SPELLINGS[value] for value in values if isinstance(value, bool)]
        if texts := texts + (["nan"] if condition.missing and dialect.nan_to_null else []):
            reference = self.symbols.qualify_column(column)
            is_typed = dialect.is_typed.format(reference)
            text = f"CASE WHEN {is_typed} THEN lower({dialect.to_text.format(reference)}) END"
            operand = self._define_alias(column, "typed", text)
            terms.append(self._match_literals(operand, list(map(self.format_string, texts))))
        return terms

    def _group_spellings(self, column: int) -> dict[int, list[str]]:
        groups: dict[int, list[str]] = {}
        for text, code in self.features[column].spellings.items():
            groups.setdefault(code, []).append(text)
        return groups

    def _format_text(self, column: int, text: str) -> str:
        """Return a literal to compare with the result of `convert_to_text`."""
        is_bare = conversions.is_exact_text(
            self.dialect, self.features[column], self.types.get(column)
        )
        literal = self.format_string(text)
        if not literal.isascii():
            literal = self.dialect.non_ascii_prefix + literal
        return literal if is_bare else self.dialect.exact_literal.format(literal)

    def _match_texts(self, column: int, operand: str, texts: list[str]) -> SqlPredicate:
        return self._match_literals(operand, [self._format_text(column, text) for text in texts])

    def _match_literals(self, operand: str, literals: list[str]) -> SqlPredicate:
        if len(literals) == 1:
            return SqlPredicate(f"{operand} = {literals[0]}", operand, literals[0])
        is_long = len(literals) >= MIN_LONG_LIST_LENGTH
        template = self.dialect.in_long_list if is_long else "{0} IN ({1})"
        return SqlPredicate(template.format(operand, ", ".join(literals)))


def _join_with_or(terms: list[SqlPredicate]) -> SqlPredicate:
    texts = (f"({term.text})" if " AND " in term.text else term.text for term in terms)
    return terms[0] if len(terms) == 1 else SqlPredicate(" OR ".join(texts), is_disjunction=True)
