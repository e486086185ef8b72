"""Row weights in fixed point. Integer sums are exact, so no result depends on the row order."""

import math
from dataclasses import dataclass

import numpy as np

from tree2code.errors import InputError
from tree2code.formatting import format_option
from tree2code.tree import FloatArray, IntArray

TOTAL_DIGITS = 15  # a double represents every integer of this length
COUNT_DIGITS = 10  # the significant digits kept in a sum of rounded weights
MAX_EXACT_TOTAL = 1e8  # above this, a class factor rounded on its own would have too few digits
MIN_TOTAL, MAX_TOTAL = 1e-250, 1e250


@dataclass(frozen=True, eq=False)
class RowWeights:
    units: IntArray | None = None  # per row; None if every weight is 1
    scale: float = 1.0  # the number of units in a weight of 1
    class_factors: FloatArray | None = None  # by class: the factor that `units` includes

    def remove_class_weights(self, units: IntArray, labels: IntArray) -> IntArray:
        """`min_leaf` counts rows, regardless of the weight of their class."""
        if self.class_factors is None:
            return units
        return np.asarray(np.rint(units / self.class_factors[labels]), np.int64)

    def convert_units(self, sums: IntArray) -> FloatArray:
        """Convert sums of units to weights, rounded so that three thirds equal one."""
        if self.scale == 1:
            return sums.astype(np.float64)
        step = 10 ** np.maximum(np.log10(sums).astype(np.int64) + 1 - COUNT_DIGITS, 0)
        return np.asarray((sums + step // 2) // step * step / self.scale)

    def compute_min_units(self, min_leaf: int) -> float:
        """Return the lowest sum of units that a branch may have. `min_leaf=1` sets no limit."""
        exact = min(min_leaf, MAX_TOTAL) * self.scale if min_leaf > 1 else 0
        return exact if self.scale == 1 else exact * (1 - 10.0**-COUNT_DIGITS)


def quantize_weights(weights: FloatArray | None) -> RowWeights:
    if weights is None:
        return RowWeights()
    with np.errstate(over="ignore"):
        total = float(np.sort(weights).sum())
    if not MIN_TOTAL <= total <= MAX_TOTAL:
        raise InputError(
            f"the weights sum to {total:.3g}; scale the {format_option('weight')} column so that "
            f"its sum is between {MIN_TOTAL:g} and {MAX_TOTAL:g}"
        )
    if total < 10**TOTAL_DIGITS and np.all(weights == np.rint(weights)):
        return RowWeights(weights.astype(np.int64))
    return RowWeights(_round_units(weights * _select_scale(total)), _select_scale(total))


def apply_class_weights(raw: RowWeights, labels: IntArray, class_weights: FloatArray) -> RowWeights:
    """Multiply each row's weight by that of its class, and keep the total weight."""
    units = np.ones(len(labels), np.int64) if raw.units is None else raw.units
    totals = np.bincount(labels, units, len(class_weights))
    factors = class_weights * (totals.sum() / (class_weights * totals).sum())
    scale = _select_scale(totals.sum() / raw.scale)
    if raw.scale == 1 and totals.sum() <= MAX_EXACT_TOTAL:
        # Rounding only the factor keeps a weight of 3 equal to three copies of the row.
        multipliers = _round_units(factors * scale)
        return RowWeights(units * multipliers[labels], scale, multipliers / scale)
    return RowWeights(_round_units(units * factors[labels] * (scale / raw.scale)), scale, factors)


def _select_scale(total: float) -> float:
    return math.pow(10, math.floor(TOTAL_DIGITS - math.log10(total)))


def _round_units(values: FloatArray) -> IntArray:
    return np.asarray(np.maximum(np.rint(values), 1), np.int64)
