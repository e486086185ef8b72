"""Choose a threshold in the interval between two adjacent training values."""

import math
import sys
from contextlib import suppress

import numpy as np

from tree2code.tree import EncodedColumn, FloatArray


def select_threshold(lower: float, upper: float, is_integer: bool = False) -> float:
    """Return the shortest finite `t` near the midpoint with `lower <= t < upper`.

    If the feature's values are integers, `t` is rounded down, which moves no integer across it.
    """
    if is_integer:
        return float(math.floor(select_threshold(lower, upper)))
    is_lowest = lower <= -sys.float_info.max  # the lowest double counts as -inf
    if math.isinf(upper):
        return 0.0 if is_lowest else float(math.ceil(lower))
    if is_lowest:
        return min(float(math.ceil(upper) - 1), math.nextafter(upper, lower)) + 0.0
    # Halving first avoids overflow. The tolerance is 1% of the interval.
    midpoint, tolerance = lower / 2 + upper / 2, (upper / 2 - lower / 2) / 50
    if tolerance > 0:
        min_digits = math.ceil(-math.log10(2 * tolerance)) - 1
        for digits in (min_digits, min_digits + 1):
            with suppress(OverflowError):
                threshold = round(midpoint, digits)
                if abs(threshold - midpoint) <= tolerance and lower <= threshold < upper:
                    return threshold + 0.0
    return (midpoint if lower <= midpoint < upper else lower) + 0.0


def has_only_integers(column: EncodedColumn) -> bool:
    """Missing values and infinities are ignored."""
    # Most columns of fractions are recognized from their first rows.
    return not any(np.any(part > np.floor(part)) for part in (column[:100], column))


@np.errstate(over="ignore")
def round_to_float32(values: FloatArray) -> FloatArray:
    return values.astype(np.float32).astype(np.float64)
