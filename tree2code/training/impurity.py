"""Entropy and Gini impurity.

The cost of a set of rows is its weight times its impurity. Both measures need only that weight and
the sum of one term per class, so a cost can be updated without a histogram of all classes.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tree2code.tree import FloatArray, IntArray

TOLERANCE = 1e-10  # gains that differ by at most this are tied


def _compute_n_log_n(weights: IntArray) -> FloatArray:
    terms: FloatArray = np.maximum(weights, 1.0)
    np.log2(terms, out=terms)
    terms *= weights
    return terms


_SMALL_TERMS = _compute_n_log_n(np.arange(1 << 15))


def compute_entropy_terms(weights: IntArray) -> FloatArray:
    if weights.size and weights.max() < len(_SMALL_TERMS):
        return _SMALL_TERMS.take(weights, mode="clip")
    return _compute_n_log_n(weights)


@dataclass(frozen=True)
class Impurity:
    compute_terms: Callable[[IntArray], FloatArray]
    compute_costs: Callable[[IntArray, FloatArray], FloatArray]  # from weights and sums of terms

    def reduce_segments(self, weights: IntArray, starts: IntArray) -> tuple[IntArray, FloatArray]:
        """Return the weight and the cost of each segment of class weights."""
        totals = np.add.reduceat(weights, starts)
        term_sums = np.add.reduceat(self.compute_terms(weights), starts)
        return totals, self.compute_costs(totals, term_sums)


ENTROPY = Impurity(compute_entropy_terms, lambda total, terms: compute_entropy_terms(total) - terms)
GINI = Impurity(
    lambda weights: np.square(weights, dtype=np.float64),
    lambda total, terms: total - terms / np.maximum(total, 1),
)
IMPURITIES = frozendict({"entropy": ENTROPY, "gain-ratio": ENTROPY, "gini": GINI})
