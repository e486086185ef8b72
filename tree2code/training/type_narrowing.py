"""Find the narrow number types that hold a feature's training values."""

from dataclasses import replace

import numpy as np

from tree2code.training.thresholds import has_only_integers, round_to_float32
from tree2code.tree import EncodedColumn, Feature, FeatureKind

INTEGER_TYPES = ("int16", "int32", "uint8", "uint16")


def annotate_feature(
    feature: Feature, column: EncodedColumn, has_float32_conflict: bool
) -> Feature:
    """Return `feature` with `narrow_types` and `has_infinity` set."""
    if feature.kind is not FeatureKind.NUMBER:
        return feature
    extremes = np.array([column.min(), column.max()])
    is_finite = bool(np.isfinite(extremes).all())
    if not is_finite:
        finite = column[np.isfinite(column)]
        extremes = np.array([finite.min(initial=0), finite.max(initial=0)])
    fits_float = not has_float32_conflict and np.isfinite(round_to_float32(extremes)).all()
    types = ["float"] if fits_float else []
    if is_finite and has_only_integers(column):
        low, high = extremes
        types += [t for t in INTEGER_TYPES if np.iinfo(t).min <= low and high <= np.iinfo(t).max]
    has_infinity = not is_finite and bool(np.isinf(column).any())
    return replace(feature, narrow_types=tuple(types), has_infinity=has_infinity)
