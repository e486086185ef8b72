"""Merge regions that differ in one feature only, if the union there is one value set."""

from collections import defaultdict
from dataclasses import dataclass

from tree2code.ir.regions import ONLY_MISSING, Interval, Region, ValueSet, get_domain
from tree2code.tree import Feature

MAX_PASSES = 4  # each merge can enable another, but few remain after this many passes


@dataclass(slots=True, eq=False)
class _MergeCandidate:
    region: Region
    row_count: int
    checksum: int  # a sum over the features, so that one of them can be subtracted cheaply
    is_merged: bool = False


def merge_regions(
    regions: list[tuple[Region, int]], features: tuple[Feature, ...]
) -> list[tuple[Region, int]]:
    """Return fewer disjoint regions that cover the same inputs, with their summed row counts."""
    candidates = []
    for region, row_count in regions:
        region = {
            column: ONLY_MISSING if type(values) is Interval and not values.has_numbers else values
            for column, values in region.items()
        }
        candidates.append(_MergeCandidate(region, row_count, sum(map(hash, region.items()))))
    for _ in range(MAX_PASSES):
        by_column = defaultdict(list)
        for candidate in candidates:
            for column in candidate.region:
                by_column[column].append(candidate)
        for column in sorted(by_column):
            _merge_along_column(column, get_domain(features[column]), by_column[column])
        if not any(candidate.is_merged for candidate in candidates):
            break
        candidates = [candidate for candidate in candidates if not candidate.is_merged]
    return [(candidate.region, candidate.row_count) for candidate in candidates]


def _merge_along_column(column: int, domain: ValueSet, candidates: list[_MergeCandidate]) -> None:
    groups = defaultdict(list)
    for candidate in candidates:
        if not candidate.is_merged:
            groups[candidate.checksum - hash((column, candidate.region[column]))].append(candidate)
    for checksum, group in groups.items():
        if len(group) == 1:
            continue
        current, *others = sorted(group, key=lambda candidate: candidate.region[column])
        for other in others:
            union = _compute_union(current.region[column], other.region[column])
            region = {**current.region, column: union}
            if union is None or region != {**other.region, column: union}:
                current = other
                continue
            current.region, current.checksum = region, checksum + hash((column, union))
            current.row_count, other.is_merged = current.row_count + other.row_count, True
        if current.region[column] == domain:
            del current.region[column]
            current.checksum = checksum


def _compute_union(lower: ValueSet, upper: ValueSet) -> ValueSet | None:
    if not isinstance(lower, Interval):
        return lower | upper
    if upper == ONLY_MISSING:
        return lower._replace(missing=True)
    is_adjacent = lower.high == upper.low
    return Interval(lower.low, upper.high, lower.missing or upper.missing) if is_adjacent else None
