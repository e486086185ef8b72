"""Array operations on segments: consecutive slices of one flat array."""

from typing import Any

import numpy as np
import numpy.typing as npt

type IntArray = npt.NDArray[np.integer[Any]]
type BoolArray = npt.NDArray[np.bool_]
type FloatArray = npt.NDArray[np.float64]

# A histogram is faster than sorting while it has at most this many bins per key.
BINS_PER_KEY = 4
NARROW_BITS = 32  # 32-bit keys sort twice as fast as 64-bit keys


def compute_offsets(sizes: IntArray) -> IntArray:
    """Segment i spans `offsets[i]` to `offsets[i + 1]`."""
    offsets = np.zeros(len(sizes) + 1, np.intp)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def compute_segment_indices(sizes: IntArray) -> IntArray:
    return np.arange(len(sizes)).repeat(sizes)


def broadcast_segments(values: IntArray, sizes: IntArray) -> IntArray:
    """Repeat each segment's value for its elements. A single value relies on broadcasting."""
    return values if len(values) == 1 else values.repeat(sizes)


def concatenate_ranges(starts: IntArray, sizes: IntArray) -> IntArray:
    offsets = compute_offsets(sizes)
    indices: IntArray = (starts - offsets[:-1]).repeat(sizes) + np.arange(offsets[-1])
    return indices


def find_equal_segments(keys: IntArray) -> tuple[IntArray, IntArray]:
    """Return the start and the size of each segment of equal keys."""
    is_boundary = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=is_boundary[1:-1])
    offsets = is_boundary.nonzero()[0]
    return offsets[:-1], offsets[1:] - offsets[:-1]


def select_key_dtype(bit_count: int) -> type[np.integer[Any]]:
    return np.uint32 if bit_count <= NARROW_BITS else np.int64


def argsort_stable(keys: IntArray, key_limit: int) -> IntArray:
    """Pack each index into its key, because NumPy's sort is much faster than its argsort."""
    shift = len(keys).bit_length()
    bit_count = shift + int(key_limit).bit_length()
    if bit_count > 63:
        return keys.argsort(kind="stable")
    packed = keys.astype(select_key_dtype(bit_count))
    packed <<= shift
    packed |= np.arange(len(keys), dtype=packed.dtype)
    packed.sort()
    packed &= (1 << shift) - 1
    return packed


def count_keys(keys: IntArray, key_limit: int, weights: IntArray | None) -> IntArray:
    """Return the total weight of every key below `key_limit`."""
    # Faster than bincount, which also holds the GIL while it validates the keys.
    histogram = np.zeros(key_limit, np.int64)
    np.add.at(histogram, keys, 1 if weights is None else weights)
    return histogram


def count_unique_keys(
    keys: IntArray, key_limit: int, weights: IntArray | None
) -> tuple[IntArray, IntArray]:
    """Return the sorted unique keys and the total weight of each."""
    if key_limit <= BINS_PER_KEY * len(keys):
        histogram = count_keys(keys, key_limit, weights)
        unique_keys = (histogram > 0).nonzero()[0]
        return unique_keys, histogram.take(unique_keys)
    if weights is None:
        keys = np.sort(keys)
        starts, sizes = find_equal_segments(keys)
        return keys.take(starts), sizes
    order = argsort_stable(keys, key_limit)
    keys = keys.take(order)
    starts, _ = find_equal_segments(keys)
    return keys.take(starts), np.add.reduceat(weights.take(order), starts)


def find_key_indices(unique_keys: IntArray, keys: IntArray, key_limit: int) -> IntArray:
    """Return the index of each key in the sorted `unique_keys`, which must contain it."""
    if key_limit > BINS_PER_KEY * len(keys):
        return unique_keys.searchsorted(keys)
    lookup = np.empty(key_limit, np.int32)
    lookup[unique_keys] = np.arange(len(unique_keys))
    return lookup.take(keys)


def argmax_segments(
    segment_indices: IntArray, scores: FloatArray | IntArray, tolerance: float = 0
) -> tuple[IntArray, FloatArray]:
    """Return each segment's first index within `tolerance` of its maximum, and that maximum."""
    starts, sizes = find_equal_segments(segment_indices)
    maxima: FloatArray = np.maximum.reduceat(scores, starts)
    tied = (scores >= (maxima - tolerance).repeat(sizes)).nonzero()[0]
    return tied.take(tied.searchsorted(starts)), maxima
