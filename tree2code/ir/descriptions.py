"""Describe value sets and regions in English, as one line of escaped text."""

import math
import re
from collections.abc import Iterable

from tree2code.formatting import escape_text, format_label
from tree2code.ir.conditions import simplify_threshold
from tree2code.ir.regions import Interval, ValueSet, get_domain, list_codes
from tree2code.tree import Feature, Label

MAX_LISTED_CATEGORIES = 50
# Text that is ambiguous in a sentence or a list unless it is quoted.
_AMBIGUOUS = re.compile(r"\A(\s|\Z|(missing|unseen|present)\Z)|\s\Z|,| (and|or) ")


def describe_value(value: Label) -> str:
    """Format a feature name, category or label."""
    if isinstance(value, tuple):
        return f"({', '.join(map(describe_value, value))})"
    text = format_label(value)
    return f"'{escape_text(text)}'" if _AMBIGUOUS.search(text) else escape_text(text)


def describe_value_set(
    feature: Feature, values: ValueSet, max_items: int | None = MAX_LISTED_CATEGORIES
) -> str:
    """Return what follows the feature name: `= sunny`, `<= 2.45 or missing`, `is missing`."""
    if isinstance(values, Interval):
        text, missing = _describe_interval(feature, values), values.missing
    else:
        text = _describe_categories(feature, values, max_items)
        missing = bool(values >> feature.missing_code & 1)
    if not text:
        return "is missing" if missing else "has no possible value"
    return f"{text} or missing" if missing else text


def describe_clause(
    feature: Feature, values: ValueSet, max_items: int | None = MAX_LISTED_CATEGORIES
) -> str:
    """Return one feature's clause of a rule, or "" if the feature is unconstrained."""
    if values == get_domain(feature):
        return ""
    name = describe_value(feature.name)
    if isinstance(values, Interval) and -math.inf < values.low < values.high < math.inf:
        is_strict, low = simplify_threshold(values.low)
        if is_strict and low == values.high:
            return f"{name} = {feature.format_value(low)}{' or missing' * values.missing}"
        name = f"{feature.format_value(low)} {'<=' if is_strict else '<'} {name}"
    return f"{name} {describe_value_set(feature, values, max_items)}"


def join_clauses(clauses: Iterable[str]) -> str:
    """Return the conjunction of `clauses`, with parentheses around each disjunction."""
    texts = [text for text in clauses if text]
    if len(texts) > 1:
        texts = [f"({text})" if text.endswith(" or missing") else text for text in texts]
    return " and ".join(texts) or "always"


def _describe_interval(feature: Feature, interval: Interval) -> str:
    if not interval.has_numbers:
        return ""
    if interval.high < math.inf:
        is_strict, high = simplify_threshold(interval.high)
        return f"{'<' if is_strict else '<='} {feature.format_value(high)}"
    if interval.low == -math.inf:
        return "is present"
    is_strict, low = simplify_threshold(interval.low)
    return f"{'>=' if is_strict else '>'} {feature.format_value(low)}"


def _describe_categories(feature: Feature, bitset: int, max_items: int | None) -> str:
    known = (1 << feature.missing_code) - 1
    included, has_unseen = bitset & known, bitset >> feature.unseen_code & 1
    if not included:
        return "is unseen" if has_unseen and known else "is present" if has_unseen else ""
    if has_unseen and included == known:
        return "is present"
    listed = known & ~included if has_unseen else included
    count = listed.bit_count()
    names = ", ".join(describe_value(feature.categories[c]) for c in list_codes(listed)[:max_items])
    if max_items is not None and count > max_items:
        names += f" and {count - max_items:,} more"
    if count == 1:
        return f"{'!=' if has_unseen else '='} {names}"
    return f"{'not in' if has_unseen else 'in'} {{{names}}}"
