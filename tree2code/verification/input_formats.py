"""Test cases in the formats that callers pass: typed values, text and raw rows."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tree2code.formatting import format_number
from tree2code.tree import DictionaryColumn, Feature, FeatureKind, IntArray, Tree, route_rows
from tree2code.tree.dates import decode_date
from tree2code.tree.features import BOOLEAN_SPELLINGS, MISSING_MARKERS, list_spellings
from tree2code.verification.cases import Cases

# Raw cells of the user's table, by the model's column names.
type Sample = Mapping[str, list[Any]]
# Returns the representations of one encoded value.
type ValueFormatter = Callable[[Feature, Any], list[Any]]


@dataclass(frozen=True, eq=False)
class InputBatch:
    input_format: str  # for messages: "typed values", "text"
    columns: dict[int, DictionaryColumn]  # by feature index
    row_count: int

    def route_rows(self, tree: Tree) -> IntArray:
        """Return each row's terminal node, parsing the values with `Feature.encode_value`."""
        encoded = {
            column: np.array(list(map(tree.features[column].encode_value, values)))[indices]
            for column, (values, indices) in self.columns.items()
        }
        return route_rows(tree, encoded, self.row_count)

    def get_row(self, tree: Tree, row: int) -> dict[str, Any]:
        return {
            tree.features[column].name: values[indices[row]]
            for column, (values, indices) in self.columns.items()
        }

    def select_rows(self, rows: IntArray) -> InputBatch:
        columns = {
            column: DictionaryColumn(values, indices[rows])
            for column, (values, indices) in self.columns.items()
        }
        return InputBatch(self.input_format, columns, len(rows))


def format_cases(
    tree: Tree, cases: Cases, input_format: str, format_value: ValueFormatter
) -> InputBatch:
    """The rows cycle through the representations that `format_value` returns."""
    columns = {}
    for column, (unique_values, inverse) in cases.unique_values.items():
        variants = [format_value(tree.features[column], value) for value in unique_values.tolist()]
        sizes = np.array(list(map(len, variants)))
        indices = (np.cumsum(sizes) - sizes)[inverse] + np.arange(cases.row_count) % sizes[inverse]
        columns[column] = DictionaryColumn([*values for values in variants], indices)
    return InputBatch(input_format, columns, cases.row_count)


def build_typed_batch(tree: Tree, cases: Cases) -> InputBatch:
    return format_cases(tree, cases, "typed values", format_typed_value)


def build_text_batch(tree: Tree, cases: Cases) -> InputBatch:
    return format_cases(tree, cases.sample_rows(), "text", format_text_value)


def build_sample_batches(
    model: Tree, sample: Sample | None, features: Sequence[int] | None = None
) -> list[InputBatch]:
    """Return the user's rows as one batch, or no batch. `features` defaults to the used ones."""
    if not sample or not (features := model.used_features if features is None else features):
        return []
    cells = {column: sample[model.features[column].name] for column in features}
    row_count = len(cells[features[0]])
    columns = {c: DictionaryColumn(values, np.arange(row_count)) for c, values in cells.items()}
    return [InputBatch("the table's own rows", columns, row_count)] if row_count else []


def format_typed_value(feature: Feature, encoded: Any) -> list[Any]:
    """Return a float, date, str, int or bool by the feature's kind, or None for a missing value."""
    if feature.is_number:
        if math.isnan(encoded):
            return [None]
        return [decode_date(encoded) if feature.kind is FeatureKind.DATE else encoded]
    if encoded == feature.missing_code:
        return [None]
    if encoded == feature.unseen_code:
        return [find_unseen_value(feature)]
    return [bool(encoded) if feature.kind is FeatureKind.BOOLEAN else feature.categories[encoded]]


def format_text_value(feature: Feature, encoded: Any) -> list[str]:
    """Return cells like the training file's, with its padding and its number separators."""
    value, cleaning = format_typed_value(feature, encoded)[0], feature.cleaning
    if value is None and (feature.is_number or feature.kind.is_numeric):
        return ["", *MISSING_MARKERS, "NA", "NaN"]
    if feature.kind is FeatureKind.DATE:
        return [value.isoformat() + time for time in ("", "T23:59:59", " 00:00:00")]
    if feature.kind.is_numeric:
        text = format_number(value).replace(".", cleaning.decimal)
        texts = [text, *(text[:1] + character + text[1:] for character in cleaning.drop)]
        is_integer = feature.kind is FeatureKind.INTEGER
        return [*texts, f"{value}{cleaning.decimal}0"] if is_integer else texts
    if isinstance(value, bool):
        spellings = BOOLEAN_SPELLINGS[value]
        texts = [str(feature.categories[value]), *spellings, *map(str.upper, spellings[:4])]
    else:
        texts = [value or ""]
    if encoded == feature.unseen_code and feature.kind is FeatureKind.TEXT:
        texts += _list_near_matches(feature)
    elif feature.ignore_case and value:
        texts += [
            value.upper(),
            *(text.swapcase() for text in list_spellings(value)),
            *list_spellings(value),
        ]
        texts += [format_number(n) for n, text in feature.numeric_aliases.items() if text == value]
        texts = [text for text in dict.fromkeys(texts) if feature.encode_value(text) == encoded]
    return texts + [padding + texts[0] + padding for padding in cleaning.trim]


def find_unseen_value(feature: Feature) -> str | int:
    if feature.kind is FeatureKind.INTEGER:
        return next(n for n in range(len(feature.categories) + 1) if n not in feature.codes)
    value = "unseen"
    while value in feature.spellings:
        value += "?"
    return value


def _list_near_matches(feature: Feature) -> list[str]:
    """Return unseen text that a case- or padding-insensitive comparison would match."""
    texts = [*(text.swapcase(), text + " ") for text in map(str, feature.categories[:3])]
    if feature.ignore_case:  # a Unicode-aware lower() maps these two letters to ASCII
        for letter, lookalike in (("k", "\u212a"), ("i", "\u0130")):
            texts += [
                text.replace(letter, lookalike) for text in feature.spellings if letter in text
            ][:1]
    return [text for text in texts if feature.encode_value(text) == feature.unseen_code]
