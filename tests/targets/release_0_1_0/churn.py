"""A decision tree, written by tree2code. It needs Python 3.8 and no library.

Predicts: y (8 leaves, depth 2, 33.5 training rows)
Call: predict(row), where row maps each name in FEATURES to a value or its text.
"""

# tree2code: model=617dbb11ca57d9a7 probabilities rule-id
# To change the rules, retrain and emit again: edits here are overwritten.

from __future__ import annotations

import math
from collections.abc import Mapping
from enum import Enum
from typing import Any, Literal

Label = Literal["call", "drop", "keep", "review"]

FEATURES = ("plan", "spend", "tier", "late")
CLASSES: tuple[Label, ...] = ("call", "drop", "keep", "review")


def predict(row: Mapping[str, Any]) -> Label:
    """Return the tree's label for one row."""
    plan = _text(row, "plan", trim=" ")
    if plan == "basic":
        spend = _number(row, "spend", drop=".", decimal=",")
        if spend <= 600:
            return "drop"  # 2 rows
        else:
            return "keep"  # 5 rows
    elif plan == "gold":
        late = _flag(row, "late", "n", "y")
        if late == "n":
            return "keep"  # 6 rows
        elif late == "y":
            return "call"  # 3.5 rows
        else:
            return "review"  # not seen here in training
    elif plan == "trial":
        tier = _integer(row, "tier")
        if tier in {1, 2, 3}:
            return "drop"  # 16 rows
        elif tier == 7:
            return "call"  # 1 row
        else:
            return "review"  # not seen here in training
    else:
        return "review"  # not seen here in training


def rule_id(row: Mapping[str, Any]) -> int:
    """Return the number of the rule that answers, as `tree2code show` lists it."""
    plan = _text(row, "plan", trim=" ")
    if plan == "basic":
        spend = _number(row, "spend", drop=".", decimal=",")
        if spend <= 600:
            return 4  # 2 rows
        else:
            return 5  # 5 rows
    elif plan == "gold":
        late = _flag(row, "late", "n", "y")
        if late == "n":
            return 6  # 6 rows
        elif late == "y":
            return 7  # 3.5 rows
        else:
            return 2  # not seen here in training
    elif plan == "trial":
        tier = _integer(row, "tier")
        if tier == 1:
            return 8  # 4 rows
        elif tier == 2:
            return 9  # 4 rows
        elif tier == 3:
            return 10  # 8 rows
        elif tier == 7:
            return 11  # 1 row
        else:
            return 3  # not seen here in training
    else:
        return 0  # not seen here in training


def predict_proba(row: Mapping[str, Any]) -> dict[Label, float]:
    """Return each class's share of the training rows at the leaf that answers."""
    plan = _text(row, "plan", trim=" ")
    if plan == "basic":
        spend = _number(row, "spend", drop=".", decimal=",")
        if spend <= 600:
            return _shares({"drop": 1.0})  # 2 rows
        else:
            return _shares({"keep": 1.0})  # 5 rows
    elif plan == "gold":
        late = _flag(row, "late", "n", "y")
        if late == "n":
            return _shares({"keep": 1.0})  # 6 rows
        elif late == "y":
            return _shares({"call": 1.0})  # 3.5 rows
        else:
            return _shares({"review": 1.0})  # not seen here in training
    elif plan == "trial":
        tier = _integer(row, "tier")
        if tier in {1, 2, 3}:
            return _shares({"drop": 1.0})  # 16 rows
        elif tier == 7:
            return _shares({"call": 1.0})  # 1 row
        else:
            return _shares({"review": 1.0})  # not seen here in training
    else:
        return _shares({"review": 1.0})  # not seen here in training


def _shares(found: dict[Label, float]) -> dict[Label, float]:
    return {label: found.get(label, 0.0) for label in CLASSES}


def _cell(row: Mapping[str, Any], name: str) -> Any:
    """Return the row's value, with "" for each way that libraries mark a gap."""
    value = row[name]
    if isinstance(value, Enum):
        value = value.value
    if not isinstance(value, str) and str(value) in {"None", "nan", "NaN", "NaT", "<NA>"}:
        return ""
    return value


def _text(row: Mapping[str, Any], name: str, trim: str = "") -> str:
    """Return "" for a gap."""
    value = row[name]
    if type(value) is not str:
        value = _cell(row, name)
    if isinstance(value, str):
        return value.strip(trim)
    raise TypeError(f"{name!r} needs text, not {value!r}")


_FALSE = {"false", "f", "no", "n", "0", "0.0"}
_TRUE = {"true", "t", "yes", "y", "1", "1.0"}


def _flag(row: Mapping[str, Any], name: str, false: str, true: str, trim: str = "") -> str:
    """Return any spelling of a flag as the training table spelled it."""
    value = row[name]
    if type(value) is not str:
        value = _cell(row, name)
    if not isinstance(value, str):
        if not hasattr(value, "__float__"):
            raise TypeError(f"{name!r} needs a flag, not {value!r}")
        value = str(float(value) or 0)
    text: str = value.strip(trim).lower()
    return true if text in _TRUE else false if text in _FALSE else text


_MISSING = {
    "", "?", "-", "na", "n/a", "nan", "null", "#div/0!", "#n/a", "#name?",
    "#null!", "#num!", "#ref!", "#value!",
}


def _number(row: Mapping[str, Any], name: str, drop: str = "", decimal: str = ".") -> float:
    """Return NaN for a gap. NaN fails every comparison, so it takes the `else`."""
    value = row[name]
    if type(value) is float:
        return value
    if type(value) not in (int, str):
        value = _cell(row, name)
    if isinstance(value, str):
        if value.strip().lower() in _MISSING:
            return math.nan
        value = "".join(character for character in value if character not in drop)
        value = value.replace(decimal, ".")
        value = value.replace("_", " ? ")  # float() would read 1_0 as ten
    try:
        return float(value)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name!r} needs a number, not {row[name]!r}") from None


def _integer(row: Mapping[str, Any], name: str, drop: str = "", decimal: str = ".") -> Any:
    """Return "" for a gap."""
    value = _number(row, name, drop, decimal)
    return "" if math.isnan(value) else value
