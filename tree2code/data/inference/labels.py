"""Read the target and the weights, and drop the rows that lack either."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from tree2code.data.column_loading import LoadedColumns
from tree2code.data.columns import CodedColumn, NumberColumn, narrow_codes
from tree2code.data.inference import categories
from tree2code.data.inference.categories import EncodedFeature, TextView
from tree2code.data.inference.column_exclusion import is_identifier_name, is_personal
from tree2code.data.inference.number_parsing import DecimalHints, NumberView, may_contain_numbers
from tree2code.data.inference.spelling_variants import merge_class_spellings, merge_spellings
from tree2code.data.source import CellError, TableSource
from tree2code.formatting import format_number, format_option, quote_value
from tree2code.limits import MAX_CLASSES, MAX_WEIGHT
from tree2code.tree import BoolArray, Feature, FeatureKind, FloatArray, IntArray, Label, Tree
from tree2code.tree.features import BOOLEAN_PAIRS, MISSING_MARKERS

MAX_LOOKUP_ROWS = 19  # a table this short may be a lookup table, with a class for each row


@dataclass(frozen=True)
class EncodedLabels:
    classes: tuple[Label, ...]  # sorted, except for a decision table
    codes: IntArray
    weights: FloatArray | None


def read_labels(
    loaded: LoadedColumns,
    hints: DecimalHints,
    target: int,
    weight: int | None,
    known_classes: Sequence[Label] = (),
    is_categorical: bool = False,
    is_exact: bool = False,
) -> EncodedLabels:
    """Drop from `loaded` the rows with no label or a weight of 0, and report them."""
    table = loaded.table
    with table.locate_errors(loaded.lines):
        feature, codes = _encode_target(loaded, target, hints, known_classes, is_categorical)
    is_unlabeled = codes == feature.missing_code
    table.diagnostics += loaded.describe_skipped_rows(_omit_blank(loaded, is_unlabeled), "no label")
    loaded.drop_rows(is_unlabeled)
    codes, weights = codes[~is_unlabeled], None
    if not len(is_unlabeled):
        raise table.build_error("the table has no rows of data")
    if not len(codes):
        name = quote_value(feature.name)
        raise table.build_error(f"the target {name} is empty in every row; {_suggest_target()}")
    if weight is not None:
        with table.locate_errors(loaded.lines):
            weights = _read_weights(loaded, weight, hints)
        if not weights.any():
            raise table.build_error("every row has a weight of 0")
        table.diagnostics += loaded.describe_skipped_rows(weights == 0, "a weight of 0")
        loaded.drop_rows(weights == 0)
        codes, weights = codes[weights > 0], weights[weights > 0]
    if (counts := table.row_counts) is not None:
        counts = counts if loaded.kept_rows is None else counts[loaded.kept_rows]
        weights = counts.astype(np.float64) * (1.0 if weights is None else weights)
    if feature.kind is FeatureKind.TEXT and not is_exact:
        feature, codes = merge_class_spellings(table, (feature, codes), weights, known_classes)
    values = (False, True) if feature.kind is FeatureKind.BOOLEAN else feature.categories
    is_used = np.bincount(codes, minlength=len(values)) > 0
    classes = tuple(values[code] for code in np.flatnonzero(is_used).tolist())
    new_codes = narrow_codes(np.cumsum(is_used) - is_used, len(classes))
    return EncodedLabels(classes, new_codes.take(codes), weights)


def read_output_labels(
    loaded: LoadedColumns, hints: DecimalHints, indices: Sequence[int], tree: Tree
) -> EncodedLabels:
    """Read the expected outputs of a decision table. Empty cells mean that no rule matches."""
    outputs: list[list[Any]] = []
    for index, output in zip(indices, tree.outputs, strict=True):
        column = cast("CodedColumn", loaded.columns[index])
        with loaded.table.locate_errors(loaded.lines):
            if output.type is float:
                view = NumberView(output.name, column, hints.explicit)
                numbers = view.parse_entries(view.choose_decimal(hints))[0].tolist()
                values, codes = [None if n != n else n for n in numbers], column.codes
            else:
                feature, codes = _encode_target(loaded, index, hints, output.values, False)
                if output.type is str and not tree.options.get("case_sensitive"):
                    feature, codes = merge_spellings(feature, codes, None, output.values)
                values = [*((False, True) if output.type is bool else feature.categories), None]
        outputs.append(list(map(values.__getitem__, codes.tolist())))
    rows = list(zip(*outputs, strict=True))
    lookup = {row: code for code, row in enumerate(dict.fromkeys(rows))}
    if partial := [row for row in lookup if 0 < row.count(None) < len(row)]:
        line = loaded.lines[rows.index(partial[0])]
        raise loaded.table.build_error("some outputs are empty, but not all", line)
    codes = np.array([lookup[row] for row in rows], np.intp)
    classes = tuple(row[0] if len(row) == 1 or None in row else row for row in lookup)
    if None in classes and not tree.has_no_match:
        is_unlabeled = codes == classes.index(None)
        loaded.table.diagnostics += loaded.describe_skipped_rows(is_unlabeled, "no label")
        loaded.drop_rows(is_unlabeled)
        codes = codes[~is_unlabeled]
    if not len(codes):
        raise loaded.table.build_error("the table has no labeled rows")
    return EncodedLabels(classes, codes, None)


def check_target(
    table: TableSource, target: str, labels: EncodedLabels, is_categorical: bool, is_named: bool
) -> None:
    name, class_count, row_count = quote_value(target), len(labels.classes), len(labels.codes)
    if labels.weights is not None:
        row_count = int(np.maximum(labels.weights, 1).sum())
    kind = FeatureKind.TEXT if type(labels.classes[0]) is str else FeatureKind.INTEGER
    feature = Feature(target, kind, cast("tuple[str | int, ...]", labels.classes))
    is_identifier = is_identifier_name(target) or is_personal(feature, labels.codes, True)
    if is_identifier and not (is_named or is_categorical):
        raise table.build_error(
            f"the last column, {name}, looks like an identifier, which the model would "
            f"contain; {_suggest_target()}, or confirm it with {format_option('target', target)}"
        )
    if not is_categorical and row_count > MAX_LOOKUP_ROWS and class_count > 0.8 * row_count:
        raise table.build_error(
            f"the target {name} has a class for nearly every row ({class_count:,} in "
            f"{row_count:,}); {_suggest_target()}, or pass {format_option('categorical', target)}"
        )
    if class_count > MAX_CLASSES:
        message = f"the target {name} has {class_count:,} classes; the limit is {MAX_CLASSES:,}"
        raise table.build_error(message)


def _suggest_target() -> str:
    return f"choose another column with {format_option('target')}"


def _encode_target(
    loaded: LoadedColumns, target: int, hints: DecimalHints, known: Sequence[Label], is_named: bool
) -> EncodedFeature:
    """`known` are a model's classes. `is_named` means named in the `categorical` option."""
    name, column = loaded.table.names[target], loaded.columns[target]
    assert isinstance(column, CodedColumn)
    column.reject_nested_values(name)
    label_type = type(known[0]) if known else None
    if label_type is int:
        return categories.build_integer_feature(NumberView(name, column, hints.explicit), hints)
    if not label_type and may_contain_numbers(column):
        numbers = NumberView(name, column, hints.explicit)
        if integers := categories.infer_integer_feature(numbers, hints):
            return integers
        if numbers.is_numeric and not (is_named or column.is_categorical or numbers.symbols):
            _reject_continuous_target(numbers, hints)
    previous = Feature(name, FeatureKind.TEXT, tuple(map(str, known)))
    view = TextView(name, column, loaded.table.trims_padding, previous)
    words = {text.lower() for text in view.counts}.difference(MISSING_MARKERS)
    if label_type is bool or (not label_type and words and words.issubset(BOOLEAN_PAIRS[0])):
        view.texts = ["" if text.lower() in MISSING_MARKERS else text for text in view.texts]
        return view.encode_booleans(BOOLEAN_PAIRS[0])
    return view.encode_text()


def _reject_continuous_target(view: NumberView, hints: DecimalHints) -> None:
    option = format_option("categorical", view.name)
    remedy = f"correct the cell, or pass {option} for text labels"
    values, _ = view.parse_entries(view.choose_decimal(hints), remedy)
    if (is_fraction := np.isinf(values) | (values > np.floor(values))).any():
        value = view.column.get_value(row := view.column.find_first_row(is_fraction))
        problem = f"the target {quote_value(view.name)} has fractions such as {quote_value(value)}"
        remedy = f"{_suggest_target()}, bin the values, or pass {option}"
        raise CellError(row, f"{problem}, but a tree predicts classes; {remedy}")


def _omit_blank(loaded: LoadedColumns, mask: BoolArray) -> BoolArray:
    """Return `mask` without the rows in which every cell is blank."""
    result = mask.copy()
    if len(rows := np.flatnonzero(mask)):
        result[rows] = ~np.all([c.get_blank_mask(rows) for c in loaded.columns.values()], axis=0)
    return result


def _read_weights(loaded: LoadedColumns, index: int, hints: DecimalHints) -> FloatArray:
    name, column = loaded.table.names[index], loaded.columns[index]
    if isinstance(column, NumberColumn):
        weights = column.values
    else:
        view = NumberView(name, column, hints.explicit)
        weights = view.parse_entries(view.choose_decimal(hints))[0].take(column.codes)
    if (is_invalid := ~((weights >= 0) & (weights <= MAX_WEIGHT))).any():
        row = int(is_invalid.argmax())
        value = "missing" if np.isnan(weights[row]) else format_number(weights[row])
        expected = f"it must be between 0 and {MAX_WEIGHT:g}"
        raise CellError(row, f"the weight in column {quote_value(name)} is {value}; {expected}")
    return weights
