import math
import sys
from dataclasses import replace

import numpy as np
import pytest

from tests.training.datasets import build_dataset
from tests.training.test_trainer import train_and_reload
from tree2code.training.thresholds import select_threshold
from tree2code.tree import Feature, FeatureKind


@pytest.mark.parametrize(
    ("lower", "upper", "threshold"),
    [
        (2, 6, "4.0"),
        (75, 80, "77.5"),
        (1.9, 3.0, "2.45"),
        (0.1, 0.2, "0.15"),
        (1234567.1, 1234567.3, "1234567.2"),
        (0.123456, 0.876543, "0.5"),
        (-1, 1, "0.0"),
        (-1.001, 1, "0.0"),
        (-5e-324, 0.0, "-5e-324"),
        (-0.0, 5e-324, "0.0"),
        (-0.5, math.inf, "0.0"),
        (-math.inf, 1, "0.0"),
        (-math.inf, math.inf, "0.0"),
    ],
)
def test_threshold_is_short_and_near_the_midpoint(lower, upper, threshold):
    assert repr(select_threshold(float(lower), float(upper))) == threshold


def test_threshold_is_finite_and_inside_any_interval():
    values = np.random.default_rng(0).integers(-(2**63), 2**63, 2000).view(np.float64)
    largest = sys.float_info.max
    values = [*values[np.isfinite(values)].tolist(), largest, math.nextafter(largest, 0), 0.0]
    for value, other in zip(values, reversed(values), strict=True):
        for neighbor in (other, math.nextafter(value, math.inf), value * 1.01, math.inf, -math.inf):
            lower, upper = sorted((value, neighbor))
            if lower < upper:
                threshold = select_threshold(lower, upper)
                assert math.isfinite(threshold)
                assert lower <= threshold < upper


@pytest.mark.parametrize("options", [{}, {"max_leaves": 2}])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2, 3, 4], 2),
        ([70, 75, 80, math.nan], 77),
        ([-9, -3, -2, math.inf], -3),
        ([1, 2, 3, 4.5], 2.5),
        ([0, 2.0**53, 2.0**53 + 2, 2.0**60], 2.0**53),
    ],
)
def test_threshold_on_integers_is_an_integer(values, expected, options):
    assert train_and_reload(build_dataset("aabb", x=values), **options).threshold[0] == expected


def test_threshold_on_dates_is_a_day():
    data = build_dataset("ab", day=[19000, 19003])
    data = replace(data, features=(Feature("day", FeatureKind.DATE),))
    tree = train_and_reload(data)
    assert (tree.threshold[0], tree.features[0].narrow_types) == (19001, ())
