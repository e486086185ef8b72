"""Relate the two features of a column that two models parse differently.

A region contains an input only if a single cell satisfies the constraints on both features. That
is decided on sample cells, which cover every combination of the two encodings.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

import numpy as np

from tree2code.errors import InputError
from tree2code.formatting import format_number
from tree2code.ir.regions import Interval, Region, ValueSet, list_codes
from tree2code.tree import EncodedColumn, Feature, FeatureKind
from tree2code.tree.dates import MAX_DAY
from tree2code.tree.features import BOOLEAN_SPELLINGS, MISSING_MARKERS


class LinkedFeatures:
    """`features[column]` is the old model's feature, and the next is the new model's."""

    def __init__(
        self, features: Sequence[Feature], thresholds: Sequence[list[float]], column: int
    ) -> None:
        self.columns = column, column + 1
        old, new = features[column : column + 2]
        self.has_one_kind = old.kind is new.kind and not old.is_number
        encodings = []
        for cell in _generate_cells(old, new, thresholds[column] + thresholds[column + 1]):
            with suppress(InputError):
                encodings.append((old.encode_value(cell), new.encode_value(cell)))
        samples = np.unique(np.array(encodings, np.float64), axis=0).T
        self.samples = dict(zip(self.columns, samples, strict=True))
        # Each category as it is written, and then a missing value.
        known = dict.fromkeys((*old.categories, *new.categories, "")) if self.has_one_kind else ()
        self._known = [(old.encode_value(text), new.encode_value(text)) for text in known]
        self._get_cells = cache(lambda column, values: match_values(self.samples[column], values))

    def is_satisfiable(self, region: Region) -> bool:
        old, new = self.columns
        if old not in region or new not in region:
            return True
        return bool(self._get_cells(old, region[old]) & self._get_cells(new, region[new]))

    def compute_fraction(self, old: int, new: int, has_missing: bool) -> float:
        """For features of one kind, return the fraction of known values in two bitsets of codes.

        A region that contains only other spellings has the fraction 0.
        """
        known = self._known if has_missing else self._known[:-1]
        return sum(old >> int(a) & new >> int(b) & 1 for a, b in known) / max(len(known), 1)

    def remove_implied_constraint(self, region: Region) -> Region:
        """Features of different kinds keep both, because one may reject the other's cells."""
        if self.has_one_kind and all(column in region for column in self.columns):
            for kept, implied in (self.columns, self.columns[::-1]):
                cells = self._get_cells(kept, region[kept])
                if not cells & ~self._get_cells(implied, region[implied]):
                    return {c: values for c, values in region.items() if c != implied}
        return region


def match_values(encoded: EncodedColumn, values: ValueSet) -> int:
    """Return a bitset in which bit i says whether `encoded[i]` is in `values`."""
    if isinstance(values, Interval):
        in_range = ((encoded > values.low) | (values.low == -math.inf)) & (encoded <= values.high)
        is_match = np.where(np.isnan(encoded), values.missing, in_range & values.has_numbers)
    else:
        is_match = np.isin(encoded, list_codes(values))
    return int.from_bytes(np.packbits(is_match, bitorder="little").tobytes(), "little")


def _generate_cells(old: Feature, new: Feature, thresholds: list[float]) -> Iterator[str]:
    """Yield every category and a value in each interval, in several spellings."""
    categories = old.categories + new.categories
    known = set(map(str, (*categories, *old.spellings, *new.spellings)))
    numbers = {0.0, 0.5, 1.0, *thresholds, *(c for c in categories if isinstance(c, int))}
    numbers |= {math.nextafter(n, side) for n in numbers for side in (-math.inf, math.inf)}
    decimal = "," if "," in (old.cleaning.decimal, new.cleaning.decimal) else "."
    numerals = {format_number(number).replace(".", decimal) for number in numbers}
    for feature in (old, new):
        if feature.kind is FeatureKind.DATE:
            for day in (*(t + step for t in thresholds for step in (0, 1)), MAX_DAY):
                with suppress(ValueError, OverflowError):  # a threshold of the other feature
                    numerals.add(feature.format_value(day))
    paddings = set(old.cleaning.trim + new.cleaning.trim + " ")
    for text in known.union(numerals, MISSING_MARKERS, *BOOLEAN_SPELLINGS):
        for cased in {text, text.upper(), text.title(), text.title().swapcase()}:
            yield cased
            yield from (_pad_until_unseen(cased, padding, known) for padding in paddings)
    # A number allows padding that no `trim` strips, so every text feature treats these as unseen.
    yield from (_pad_until_unseen(text, "\n", known) for text in (*numerals, ""))


def _pad_until_unseen(text: str, padding: str, known: set[str]) -> str:
    while (text := padding + text + padding) in known:
        pass
    return text
