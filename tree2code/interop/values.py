"""Convert scikit-learn's labels, categories and column names to a tree's built-in values."""

import numbers
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from tree2code.errors import InputError
from tree2code.formatting import format_count, is_valid_text, quote_value
from tree2code.limits import MAX_CLASSES
from tree2code.tree.features import MAX_EXACT_INTEGER


def is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    # pandas.NA is identified by name, because pandas is not a dependency.
    return value is None or type(value).__name__ == "NAType" or value == ""


def convert_values(values: Collection[object], description: str) -> tuple[str | int, ...]:
    """Return built-in booleans, integers or strings. `description` names `values` in errors."""
    if all(isinstance(value, bool | np.bool_) for value in values):
        return tuple(map(bool, values))
    convert = _convert_text if all(isinstance(value, str) for value in values) else _convert_integer
    return tuple(convert(value, description) for value in values)


def convert_classes(classes: Collection[object]) -> tuple[str | int, ...]:
    if len(classes) > MAX_CLASSES:
        raise InputError(f"a model holds at most {MAX_CLASSES:,} classes, not {len(classes):,}")
    if any(map(is_missing, classes)):
        raise InputError("a label is empty or missing; name that class, or drop its rows")
    return convert_values(classes, "the labels")


def get_column_names(fitted: Any, feature_names: Iterable[str] | None = None) -> tuple[str, ...]:
    """Return an estimator's input names. Unnamed columns are named as in a file with no header."""
    count = fitted.n_features_in_
    if feature_names is None:
        default_names = [f"column{index + 1}" for index in range(count)]
        feature_names = getattr(fitted, "feature_names_in_", default_names)
    names = [feature_names] if isinstance(feature_names, str) else list(feature_names)
    if len(names) != count:
        raise InputError(
            f"feature_names has {format_count(len(names), 'name')}, "
            f"but the estimator was fitted on {format_count(count, 'column')}"
        )
    name_counts = Counter(_convert_text(name, "the column names") for name in names)
    if len(name_counts) < count:
        raise InputError(f"two columns are named {quote_value(name_counts.most_common(1)[0][0])}")
    return tuple(name_counts)


def choose_target_name(name: object, column_names: Collection[str]) -> str:
    """Return `name` or `target`, with underscores appended until no column has that name."""
    target = _convert_text(name, "the target name") if isinstance(name, str) and name else "target"
    while target in column_names:
        target += "_"
    return target


def _convert_text(value: object, description: str) -> str:
    if not isinstance(value, str) or not is_valid_text(value):
        raise InputError(f"{quote_value(value)} in {description} is not valid text")
    # str() of an Enum member is its name, whereas scikit-learn compares its value.
    return str.__str__(value)


def _convert_integer(value: Any, description: str) -> int:
    if not isinstance(value, numbers.Real | np.bool_) or not float(value).is_integer():
        raise InputError(
            f"{description} must be all text, all booleans or all integers, not "
            f"{quote_value(value)} ({type(value).__name__}); convert them to text before fitting"
        )
    if abs(float(value)) >= MAX_EXACT_INTEGER:
        raise InputError(
            f"{quote_value(value)} in {description} is too large for a double to represent "
            "exactly; convert them to text before fitting"
        )
    return int(float(value))
