"""A decision tree, written by tree2code. It needs Python 3.8 and no library.

Predicts: 是否郊游 (4 leaves, depth 2, 8 training rows)
Call: predict(row), where row maps each name in FEATURES to a value or its text.
"""

# tree2code: model=00496a6696acd2d3
# To change the rules, retrain and emit again: edits here are overwritten.

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from typing import Any, Literal

Label = Literal["否", "是"]

FEATURES = ("天气", "是否闷热", "风速")
CLASSES: tuple[Label, ...] = ("否", "是")


def predict(row: Mapping[str, Any]) -> Label:
    """Return the tree's label for one row."""
    风速 = _read_text(row, "风速")
    if 风速 == "中":
        return "是"  # 2 rows
    elif 风速 == "高":
        天气 = _read_text(row, "天气")
        if 天气 == "雨天":
            return "否"  # 1 row
        else:  # "晴朗" or anything else
            return "是"  # 2 rows
    else:  # "低" or anything else
        return "否"  # 3 rows


def _read_cell(row: Mapping[str, Any], name: str) -> Any:
    """Return the row's value, or "" for any library's missing-value marker."""
    value = row[name]
    if isinstance(value, Enum):
        value = value.value
    if not isinstance(value, str) and str(value) in {"None", "nan", "NaN", "NaT", "<NA>"}:
        return ""
    return value


def _read_text(row: Mapping[str, Any], name: str) -> str:
    """Return "" for a missing value."""
    value = row[name]
    if type(value) is not str:
        value = _read_cell(row, name)
    if isinstance(value, str):
        return _match_category(value)
    raise TypeError(f"{name!r} needs text, not {value!r}")


def _match_category(text: str) -> str:
    """Letter case does not matter."""
    if text.isascii():
        text = text.lower()
    else:
        text = "".join(letter.lower() if letter.isascii() else letter for letter in text)
    return text
