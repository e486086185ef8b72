"""Find a model's columns in a table, and encode them by the model's features."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from tree2code.data.columns import CodedColumn, NumberColumn, PackedColumn, format_cell
from tree2code.data.inference.categories import encode_integers, expand_codes
from tree2code.data.inference.date_parsing import parse_date_column
from tree2code.data.inference.number_formats import BAND, SYMBOLS, detect_cell_format
from tree2code.data.inference.number_parsing import DecimalHints, NumberView, collect_decimal_hints
from tree2code.data.inference.row_validation import reject_totals_row
from tree2code.data.readers.header_detection import DEFAULT_NAME
from tree2code.data.readers.registry import open_table
from tree2code.data.source import CellError, TableSource, describe_cell, normalize_name
from tree2code.errors import InputError
from tree2code.formatting import format_count, format_number, format_option, quote_value
from tree2code.options.data import ReadOptions
from tree2code.tree import EncodedColumn, Feature, FeatureKind, FloatArray, Tree
from tree2code.tree.features import PADDING


def list_model_columns(tree: Tree) -> list[str]:
    return [feature.name for feature in tree.features] + [output.name for output in tree.outputs]


@contextmanager
def open_model_table(data: Any, tree: Tree, options: ReadOptions) -> Iterator[TableSource]:
    """Open a table to predict on. A legacy encoding is assumed to be that of training."""
    options = options.inherit_values({"encoding": tree.options.get("encoding")})
    with open_table(data, options, list_model_columns(tree)) as table:
        reject_totals_row(table)
        yield table


def bind_columns(table: TableSource, tree: Tree, names: Iterable[str]) -> list[int]:
    """Return the column index of each name."""
    numbers = [int(m[1]) for f in tree.features if (m := DEFAULT_NAME.fullmatch(f.name))]
    if table.is_headerless and (width := len(table.names)) < max(numbers, default=0):
        raise table.build_error(
            f"{format_count(width, 'column')} without a header, where the model reads "
            f"{max(numbers):,}; keep every column at the position that it had in training"
        )
    counts = Counter(map(normalize_name, list_model_columns(tree)))
    resolved = (n if counts[normalize_name(n)] > 1 else table.resolve_name(n) for n in names)
    return [table.get_index(name, "that the model needs") for name in resolved]


class FeatureEncoder:
    """Encodes a table's batches, in order.

    In-memory values are read as `Feature.encode_value` reads them. A file may also use
    other padding or another locale than the training file, and dates may have any usual spelling.
    """

    def __init__(
        self, table: TableSource, tree: Tree, feature_indices: Sequence[int], options: ReadOptions
    ) -> None:
        self.table, self.tree, self.options = table, tree, options
        self.features = {index: tree.features[index] for index in feature_indices}
        indices = bind_columns(table, tree, (feature.name for feature in self.features.values()))
        by_column = dict(zip(indices, self.features.values(), strict=True))
        self.features_by_column, self.hints = by_column, DecimalHints()
        self.detects_separators = bool(table.name) and not table.is_typed
        self.coded_indices = {i for i in indices if not self._allows_numbers(by_column[i])}
        self.unseen_counts: Counter[str] = Counter()
        # By feature name, once a batch has depended on them.
        self.decimals: dict[str, str] = {}
        self.date_orders: dict[str, str | None] = {}
        used = {tree.features[index].name for index in tree.used_features}
        for index in table.absent_rows.keys() & {i for i in indices if by_column[i].name in used}:
            message = f"no key {quote_value(table.names[index])}; pass None for a missing value"
            raise table.build_error(message, table.absent_rows[index])

    def _allows_numbers(self, feature: Feature) -> bool:
        """Return whether plain numeric text has its usual value for `feature`."""
        is_plain = self.detects_separators or "." not in feature.cleaning.drop
        return is_plain and feature.kind.is_numeric

    def encode_columns(self, columns: Sequence[PackedColumn]) -> dict[int, EncodedColumn]:
        pairs = list(zip(self.features.values(), columns, strict=True))
        if self.detects_separators and not self.hints.detected:
            numbers = [column for feature, column in pairs if self._allows_numbers(feature)]
            self.hints = collect_decimal_hints(self.table, numbers, self.options.decimal)
        return {i: self._encode_column(*pair) for i, pair in zip(self.features, pairs, strict=True)}

    def _encode_column(self, feature: Feature, column: PackedColumn) -> EncodedColumn:
        parses_numbers = self.detects_separators and self._allows_numbers(feature)
        if isinstance(column, CodedColumn) and feature.kind is FeatureKind.DATE:
            name, recorded = feature.name, self.tree.options.get("date_order")
            order = self.date_orders.get(name, self.options.date_order)
            days, self.date_orders[name] = parse_date_column(name, column, order, recorded)
            return days
        if isinstance(column, CodedColumn) and not parses_numbers:
            entries = self._encode_entries(feature, column)
            if feature.is_number:
                if not any("%" in text for text in column.texts.to_pylist()):
                    self._reject_fractions(feature, entries.take(column.codes))
                return entries.take(column.codes)
            codes = expand_codes(entries, column, feature)
        elif feature.is_number:
            return self._parse_numbers(feature, column)
        else:
            codes = encode_integers(feature, self._parse_numbers(feature, column))
        if unseen_count := int(np.count_nonzero(codes == feature.unseen_code)):
            self.unseen_counts[feature.name] += unseen_count
        return codes

    def _encode_entries(self, feature: Feature, column: CodedColumn) -> FloatArray:
        column.reject_nested_values(feature.name)
        entries, errors = np.zeros(column.entry_count), {}
        for code, entry in enumerate(column.entries):
            try:
                entries[code] = self._encode_entry(feature, entry)
            except InputError as error:
                if column.counts[code]:
                    errors[code] = str(error)
        if errors:
            row = column.find_first_row(np.isin(np.arange(column.entry_count), list(errors)))
            raise CellError(row, errors[int(column.codes[row])])
        return entries

    def _encode_entry(self, feature: Feature, entry: Any) -> float:
        if self.table.trims_padding and not isinstance(entry, str):
            with suppress(InputError):  # a sheet stores the text 12 as a number
                if (code := feature.encode_value(entry)) != feature.unseen_code:
                    return code
            entry = format_cell(entry)
        code = feature.encode_value(entry)
        if code == feature.unseen_code and self.table.trims_padding:
            code = feature.encode_value(entry.strip(PADDING))
        if code != feature.unseen_code or not detect_cell_format(str(entry)).separators:
            return code
        bands = list(filter(BAND.fullmatch, map(str, feature.categories[:100])))
        if 3 * len(bands) >= len(feature.categories[:100]) > 0:
            problem = f"is a number, but the model has bands such as {quote_value(bands[0])}"
            raise InputError(f"{describe_cell(entry, feature.name)} {problem}; write its band")
        with suppress(ValueError):  # a spreadsheet saves 01 as 1
            return feature.encode_value(float(entry)) if self.table.trims_padding else code
        return code

    def _parse_numbers(self, feature: Feature, column: PackedColumn) -> FloatArray:
        if isinstance(column, NumberColumn):
            if column.has_decimal_point and self.decimals.setdefault(feature.name, ".") != ".":
                row = int(np.argmax(column.values > np.floor(column.values)))
                name = quote_value(feature.name)
                raise CellError(row, f"column {name} changes its decimal separator here")
            self._reject_fractions(feature, column.values)
            return column.values
        typed = [int(value) if type(value) is bool else value for value in column.typed_values]
        view = NumberView(feature.name, replace(column, typed_values=typed), self.options.decimal)
        trained = set(feature.cleaning.drop) & set(SYMBOLS)
        # Any currency may accompany amounts that had none, but 50% may mean 50 or 0.5.
        if unexpected := set(view.symbols) - trained if trained else set(view.symbols) & {"%"}:
            problem = f"has a {min(unexpected)}, which the training data did not; convert it"
            raise view.build_error(lambda form: form.symbol in unexpected, problem)
        decimal = self._get_decimal(feature, view)
        entries, cleaning = view.parse_entries(decimal)
        # A file in the model's own locale is what the generated code will also receive.
        extra = set(cleaning.drop) - set(feature.cleaning.drop + "\u00a0\u3000")
        if extra and decimal == feature.cleaning.decimal and not self.options.decimal:
            raise view.build_error(
                lambda form: extra & set(form.separators.get(decimal, "")),
                f"has a {quote_value(min(extra))}, which the training data did not and generated "
                f"code rejects; remove it, or pass {format_option('decimal', decimal)} to read it",
            )
        values = entries.take(column.codes)
        if not view.symbols:
            self._reject_fractions(feature, values)
        return values

    def _reject_fractions(self, feature: Feature, values: FloatArray) -> None:
        """Training read 50% as 50. A sheet stores it as 0.5, and so may an export of one."""
        if "%" not in feature.cleaning.drop or not len(rows := np.flatnonzero(np.abs(values) > 0)):
            return
        is_sheet = self.table.trims_padding and not self.table.delimiter
        if is_sheet or np.median(np.abs(values[rows])) <= 1:
            cell = describe_cell(format_number(values[rows[0]]), feature.name)
            problem = "has no %, which the training data had, so it may be a fraction of 1"
            raise CellError(int(rows[0]), f"{cell} {problem}; write the column as text with %")

    def _get_decimal(self, feature: Feature, view: NumberView) -> str:
        if not (view.implied_decimal or view.ambiguous_separator):
            return "."
        if feature.name not in self.decimals:
            hints = replace(self.hints, detected=self._guess_decimal(feature, view))
            self.decimals[feature.name] = view.choose_decimal(hints)
        return self.decimals[feature.name]

    def _guess_decimal(self, feature: Feature, view: NumberView) -> str | None:
        """If 1,234 or 1.234 is ambiguous in this file, the model may resolve it."""
        cleaning, delimiter = feature.cleaning, self.hints.delimiter
        recorded = self.tree.options.get("decimal") if delimiter != "," else None
        if decimal := self.hints.detected or recorded:
            return str(decimal)
        if view.ambiguous_separator == ",":
            return cleaning.decimal if "," in cleaning.drop + cleaning.decimal else None
        if "." not in cleaning.drop:
            thresholds = self.tree.feature_thresholds.get(self.tree.features.index(feature), ())
            is_small = all(abs(value) < 100 or value == np.inf for value in thresholds)
            return "." if is_small and delimiter != ";" else None
        if delimiter == ";" or self.options.decimal or view.implied_decimal:
            return ","
        # Without semicolons, the file may equally be a copy with decimal points.
        raise view.build_ambiguity_error()
