"""Encode a coded column as text categories, booleans or integer categories."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from tree2code.data.columns import CodedColumn, format_cell, narrow_codes
from tree2code.data.inference.number_parsing import CORRECT_CELL, DecimalHints, NumberView
from tree2code.data.source import CellError, describe_cell
from tree2code.errors import InputError
from tree2code.tree import EncodedColumn, Feature, FeatureKind, FloatArray, TextNormalization
from tree2code.tree.features import BOOLEAN_PAIRS, MAX_EXACT_INTEGER, PADDING

type EncodedFeature = tuple[Feature, EncodedColumn]


class TextView:
    """A coded column read as text. A typed value takes its spelling from `previous`, if any."""

    def __init__(
        self, name: str, column: CodedColumn, trims_padding: bool, previous: Feature | None = None
    ) -> None:
        aliases = previous.numeric_aliases if previous else {}
        self.name, self.column = name, column
        raw_texts = [
            (aliases.get(entry) or format_cell(entry)) if count else ""
            for entry, count in zip(column.entries, column.counts.tolist(), strict=True)
        ]
        self.texts = [text.strip(PADDING) for text in raw_texts] if trims_padding else raw_texts
        pairs = zip(raw_texts, self.texts, strict=True)
        trimmed = {*raw.replace(text, "", 1) for raw, text in pairs if raw != text}
        self.cleaning = TextNormalization(trim="".join(c for c in PADDING if c in trimmed))
        self.counts: Counter[str] = Counter()
        for text, count in zip(self.texts, column.counts.tolist(), strict=True):
            self.counts[text] += count
        del self.counts[""]

    @property
    def boolean_pair(self) -> tuple[str, str] | None:
        words = {text.lower() for text in self.counts}
        return next((pair for pair in BOOLEAN_PAIRS if words and words.issubset(pair)), None)

    def infer_feature(self) -> EncodedFeature:
        return self.encode_booleans() if self.boolean_pair else self.encode_text()

    def encode_text(self) -> EncodedFeature:
        feature = Feature(self.name, FeatureKind.TEXT, tuple(sorted(self.counts)), self.cleaning)
        return feature, self._encode_rows(feature)

    def encode_booleans(
        self, categories: Sequence[Any] = (), remedy: str = CORRECT_CELL
    ) -> EncodedFeature:
        """`categories` are the spellings of an existing model."""
        spellings = tuple(categories or self._choose_boolean_spellings())
        feature = Feature(self.name, FeatureKind.BOOLEAN, spellings, self.cleaning)
        codes = self._encode_rows(feature)
        if (is_unseen := codes == feature.unseen_code).any():
            cell = describe_cell(self.column.get_value(row := int(is_unseen.argmax())), self.name)
            raise CellError(row, f"{cell} is not a boolean, which the model expects; {remedy}")
        return feature, codes

    def _choose_boolean_spellings(self) -> tuple[str, ...]:
        pair = self.boolean_pair or BOOLEAN_PAIRS[0]
        if pair == BOOLEAN_PAIRS[0]:
            return pair
        ranked = sorted(self.counts, key=lambda text: (-self.counts[text], text))
        match_case = str.upper if ranked[0].isupper() else str.title if ranked[0].istitle() else str
        return tuple(next((t for t in ranked if t.lower() == w), match_case(w)) for w in pair)

    def _encode_rows(self, feature: Feature) -> EncodedColumn:
        encode_value = replace(feature, cleaning=TextNormalization()).encode_value
        return expand_codes(list(map(encode_value, self.texts)), self.column, feature)


def check_typed_values(feature: Feature, column: CodedColumn) -> None:
    """A number among text became a category by its text, so `feature` must recognize it."""
    values = column.typed_values if feature.kind is FeatureKind.TEXT else []
    for code, value in enumerate(values, len(column.texts)):
        with suppress(InputError):
            if not column.counts[code] or feature.encode_value(value) != feature.unseen_code:
                continue
        raise CellError(
            column.find_first_row(np.arange(column.entry_count) == code),
            f"{describe_cell(value, feature.name)} is not text, and some of the column's "
            "categories are distinguishable only as text; convert the column to text",
        )


def expand_codes(entry_codes: Any, column: CodedColumn, feature: Feature) -> EncodedColumn:
    """Convert a category code for each entry into one for each row."""
    return narrow_codes(entry_codes, feature.unseen_code).take(column.codes)


def infer_integer_feature(view: NumberView, hints: DecimalHints) -> EncodedFeature | None:
    """Return None unless the column contains only integers and missing values."""
    if view.filled_count and not view.count_rows(lambda f: f.is_text or f.is_code or f.symbol):
        with suppress(CellError):
            return build_integer_feature(view, hints)
    return None


def build_integer_feature(
    view: NumberView, hints: DecimalHints, remedy: str = CORRECT_CELL
) -> EncodedFeature:
    values, cleaning = view.parse_entries(view.choose_decimal(hints), remedy)
    is_integer = (values == np.floor(values)) & (np.abs(values) < MAX_EXACT_INTEGER)
    if (is_invalid := ~is_integer & ~np.isnan(values)).any():
        raise view.build_error(is_invalid, f"is not an integer, which the model expects; {remedy}")
    categories = sorted(set(map(int, values[is_integer].tolist())))
    feature = Feature(view.name, FeatureKind.INTEGER, tuple(categories), cleaning)
    return feature, expand_codes(encode_integers(feature, values), view.column, feature)


def encode_integers(feature: Feature, values: FloatArray) -> EncodedColumn:
    categories = np.array(feature.categories, np.float64)
    order = np.argsort(categories)
    ascending = np.append(categories[order], np.nan)
    positions = np.searchsorted(ascending[:-1], values)
    codes = narrow_codes(np.append(order, 0), feature.unseen_code).take(positions)
    codes[ascending.take(positions) != values] = feature.unseen_code
    codes[np.isnan(values)] = feature.missing_code
    return codes
