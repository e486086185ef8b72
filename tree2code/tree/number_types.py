"""The types in which generated code can receive a numeric feature."""

import math
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tree2code.tree.dates import MAX_DAY, MIN_DAY
from tree2code.tree.features import Feature, FeatureKind

FLOAT_MAX = float(np.finfo(np.float32).max)


class NumberType(NamedTuple):
    floor: Callable[[float], float]  # the greatest representable value that is <= the argument
    nextafter: Callable[[float, float], float]
    extremes: tuple[float, ...]  # ascending
    has_missing: bool = True


def _get_next_float(value: float, direction: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.nextafter(np.float32(value), np.float32(direction)))


def _floor_to_float(value: float) -> float:
    nearest = float(np.float32(min(max(value, -FLOAT_MAX), FLOAT_MAX)))
    return nearest if nearest <= value else _get_next_float(nearest, -math.inf)


def _build_integer_type(lowest: float, highest: float, has_missing: bool = False) -> NumberType:
    return NumberType(
        lambda value: float(math.floor(value)),
        lambda value, direction: value + math.copysign(1, direction),
        (float(lowest), float(highest)),
        has_missing,
    )


NUMBER_TYPES = frozendict(
    double=NumberType(
        float, math.nextafter, (-math.inf, -sys.float_info.max, sys.float_info.max, math.inf)
    ),
    float=NumberType(
        _floor_to_float, _get_next_float, (-math.inf, -FLOAT_MAX, FLOAT_MAX, math.inf)
    ),
    int16=_build_integer_type(-(2**15), 2**15 - 1),
    int32=_build_integer_type(-(2**31), 2**31 - 1),
    uint8=_build_integer_type(0, 2**8 - 1),
    uint16=_build_integer_type(0, 2**16 - 1),
)
DAY_TYPE = _build_integer_type(MIN_DAY, MAX_DAY, has_missing=True)


def get_number_type(feature: Feature, name: str) -> NumberType:
    """A date is a whole day, whichever of `NUMBER_TYPES` the numbers have."""
    return DAY_TYPE if feature.kind is FeatureKind.DATE else NUMBER_TYPES[name]
