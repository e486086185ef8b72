"""Infer each column's feature kind, and encode the column."""

import re
from dataclasses import dataclass
from itertools import compress

import numpy as np

from tree2code.data.arrow_buffers import convert_to_arrow
from tree2code.data.columns import CodedColumn, NumberColumn, PackedColumn, format_cell, pack_codes
from tree2code.data.inference import categories, column_exclusion
from tree2code.data.inference.categories import EncodedFeature, TextView
from tree2code.data.inference.date_parsing import SERIAL_DAYS, is_date_text, parse_date_column
from tree2code.data.inference.number_parsing import DecimalHints, NumberView, may_contain_numbers
from tree2code.data.source import CellError, split_name
from tree2code.formatting import format_option
from tree2code.tree import Feature, FeatureKind
from tree2code.tree.features import MISSING_MARKERS

# The limit before values that differ only by padding or letter case are merged.
MAX_RAW_CARDINALITY = 20 * column_exclusion.MAX_CARDINALITY
DATE_NAME = re.compile(r"\b(?:date|datum|fecha|dob|day|joined|created|updated|since)\b")


@dataclass(frozen=True)
class FeatureRequest:
    """What the options, or the model being retrained, specify for a column."""

    name: str
    kind: FeatureKind | None = None
    is_categorical: bool = False
    is_required: bool = False
    previous: Feature | None = None

    @property
    def allows_numbers(self) -> bool:
        return self.kind is FeatureKind.NUMBER or not (self.kind or self.is_categorical)


@dataclass
class FeatureInferrer:
    hints: DecimalHints
    trims_padding: bool
    date_order: str | None = None
    inherited_date_order: str | None = None

    def infer_feature(self, request: FeatureRequest, column: PackedColumn) -> EncodedFeature | str:
        """Return the feature and its encoded column, or why the column cannot be a feature."""
        if request.kind is FeatureKind.DATE:
            if isinstance(column, NumberColumn):
                column = pack_codes(convert_to_arrow(column.values))
            orders = self.date_order, self.inherited_date_order
            days, _ = parse_date_column(request.name, column, *orders)
            return Feature(request.name, FeatureKind.DATE), days
        if isinstance(column, NumberColumn):
            return Feature(request.name, FeatureKind.NUMBER), column.values
        if request.is_required:
            column.reject_nested_values(request.name)
        if column.nested_entries.any():
            return "it holds lists or records"
        try:
            result = self._encode_kind(request, column) if request.kind else None
        except CellError:
            if not request.is_categorical:
                raise
            result = TextView(request.name, column, self.trims_padding).encode_text()
        if not (result := result or self._infer_numbers(request, column)):
            value_count = np.count_nonzero(column.counts)
            if not request.is_required and value_count > MAX_RAW_CARDINALITY:
                return column_exclusion.TOO_MANY.format(value_count)
            result = TextView(request.name, column, self.trims_padding).infer_feature()
        if not self.trims_padding:  # what was typed into a sheet is text, whatever its cell type
            categories.check_typed_values(result[0], column)
        return result

    def _infer_numbers(self, request: FeatureRequest, column: CodedColumn) -> EncodedFeature | None:
        if not may_contain_numbers(column):
            return None
        view = NumberView(request.name, column, self.hints.explicit)
        if not (request.is_categorical or column.is_categorical):
            return self._encode_numbers(view) if view.is_numeric else None
        integers = categories.infer_integer_feature(view, self.hints)
        # pandas gives a column of numbers a text type if a single cell is not a number.
        is_varied = view.text_count or view.has_many_values
        if not (integers or request.is_categorical) and is_varied and view.is_numeric:
            self._encode_numbers(view)
            options = " or ".join(format_option(o, view.name) for o in ("numeric", "categorical"))
            raise view.build_error(lambda f: f.separators, f"has a text type; pass {options}")
        return integers

    def _encode_kind(self, request: FeatureRequest, column: CodedColumn) -> EncodedFeature:
        remedy = f"correct the cell, or pass {format_option('categorical', request.name)}"
        if request.kind and request.kind.is_numeric:
            numbers = NumberView(request.name, column, self.hints.explicit)
            if request.kind is FeatureKind.INTEGER:
                return categories.build_integer_feature(numbers, self.hints, remedy)
            return self._encode_numbers(numbers)
        view = TextView(request.name, column, self.trims_padding, request.previous)
        if request.kind is FeatureKind.BOOLEAN and request.previous:
            return view.encode_booleans(request.previous.categories, remedy)
        return view.encode_text()

    def _encode_numbers(self, view: NumberView) -> EncodedFeature:
        options = " or ".join(format_option(name, view.name) for name in ("categorical", "ignore"))
        remedy = f"correct the cell (leave a missing value empty), or pass {options}"
        values, cleaning = view.parse_entries(view.choose_decimal(self.hints), remedy)
        return Feature(view.name, FeatureKind.NUMBER, (), cleaning), values.take(view.column.codes)


def is_date_column(name: str, column: PackedColumn, allows_periods: bool) -> bool:
    """With `allows_periods`, months and weeks count as dates."""
    if isinstance(column, CodedColumn):
        pairs = zip(column.texts[:500].to_pylist(), column.counts.tolist(), strict=False)
        counts = {text: n for text, n in pairs if text.strip().lower() not in MISSING_MARKERS}
        is_date = (is_date_text(text.strip(), allows_periods) for text in counts)
        return sum(compress(counts.values(), is_date)) > 0.8 * sum(counts.values())
    if column.values[0] < SERIAL_DAYS[0]:
        return False
    low, high = np.fmin.reduce(column.values), np.fmax.reduce(column.values)
    if SERIAL_DAYS[0] <= low <= high <= SERIAL_DAYS[1]:
        return bool(DATE_NAME.search(split_name(name)))
    if not 1900_01_01 <= low <= high <= 2100_12_31:
        return False
    return all(is_date_text(format_cell(v)) for v in np.unique(column.values).tolist() if v == v)
