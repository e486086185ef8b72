"""Reindex two models to one list of features, so that a region means the same for both."""

import math
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import starmap
from typing import NamedTuple

import numpy as np

from tree2code.comparison.linked_features import LinkedFeatures
from tree2code.ir.regions import Interval, Region, ValueSet
from tree2code.tree import (
    LEAF,
    EncodedColumn,
    Feature,
    FeatureKind,
    RaggedArray,
    TextNormalization,
    Tree,
)
from tree2code.tree.dates import MAX_DAY, MIN_DAY
from tree2code.tree.table_rules import Cell

type EncodedColumns = Mapping[int, EncodedColumn]


class _FeatureMapping(NamedTuple):
    column: int  # the index of the aligned feature
    codes: list[int]  # the aligned code of each category, then of missing and unseen


class AlignedTrees:
    """`features` are those that either model uses; `old` and `new` are reindexed to them.

    A column that the models parse differently, such as text and number, becomes two features.
    """

    def __init__(self, old: Tree, new: Tree) -> None:
        by_name = [{tree.features[i].name: i for i in tree.used_features} for tree in (old, new)]
        features: list[Feature] = []
        linked_columns = []
        # For each model, by its own feature index.
        self._mappings: tuple[dict[int, _FeatureMapping], ...] = {}, {}
        for name in by_name[0] | by_name[1]:
            owners = [
                (side, indices[name]) for side, indices in enumerate(by_name) if name in indices
            ]
            versions = [(old, new)[side].features[index] for side, index in owners]
            if all(feature.kind.is_numeric for feature in versions):
                # 1,5 in one file and 1.5 in another are the same number.
                versions = [replace(feature, cleaning=TextNormalization()) for feature in versions]
            if shared := _unify_features(versions[0], versions[-1]):
                for (side, index), codes in zip(owners, shared[1], strict=False):
                    self._mappings[side][index] = _FeatureMapping(len(features), codes)
                features.append(shared[0])
                continue
            linked_columns.append(len(features))
            for (side, index), feature in zip(owners, versions, strict=True):
                codes = list(range(feature.unseen_code + 1))
                self._mappings[side][index] = _FeatureMapping(len(features), codes)
                features.append(replace(feature, name=f"{name} [{'new' if side else 'old'}]"))
        self.features = tuple(features)
        self.old, self.new = map(self._align_tree, (old, new), self._mappings, strict=True)
        self.thresholds = [self._list_thresholds(column) for column in range(len(features))]
        self._columns_with_missing = {*_list_columns_with_missing(t) for t in (self.old, self.new)}
        self._get_fraction = cache(self._compute_fraction)
        self.linked_features: dict[int, LinkedFeatures] = {}
        for column in linked_columns:
            linked = LinkedFeatures(self.features, self.thresholds, column)
            self.linked_features |= {column: linked, column + 1: linked}
        self._joint_columns = sorted(
            {f.columns for f in self.linked_features.values() if f.has_one_kind}
        )

    def align_columns(self, old: EncodedColumns, new: EncodedColumns) -> dict[int, EncodedColumn]:
        """Combine the two models' encodings of the same rows."""
        aligned: dict[int, EncodedColumn] = {}
        for columns, mappings in zip((old, new), self._mappings, strict=True):
            for index, (column, codes) in mappings.items():
                if self.features[column].is_number:
                    aligned[column] = columns[index]
                else:  # a category may be unseen, which has the highest code, in only one model
                    values = np.take(codes, columns[index])
                    aligned[column] = np.minimum(values, aligned.get(column, values))
        return aligned

    def compute_size(self, region: Region) -> float:
        """Return the region's fraction of all combinations of known values (see docs/review.md)."""
        if self._joint_columns:  # the two bitsets of such a column count as one constraint
            region = dict(region)
            for old, new in self._joint_columns:
                region[old] = region.get(old, -1), region.pop(new, -1)
        fractions = list(starmap(self._get_fraction, region.items()))
        size = math.prod(fractions, start=1.0)
        return math.ulp(0) if size == 0 and all(fractions) else size  # the product can underflow

    def _compute_fraction(self, column: int, values: ValueSet) -> float:
        has_missing = column in self._columns_with_missing
        if type(values) is tuple:
            has_missing |= column + 1 in self._columns_with_missing
            return self.linked_features[column].compute_fraction(values[0], values[1], has_missing)
        if isinstance(values, Interval):
            thresholds = self.thresholds[column]
            count = bisect_right(thresholds, values.high) - bisect_right(thresholds, values.low)
            count = count + (values.high == math.inf) if values.has_numbers else 0
            return (count + (has_missing and values.missing)) / (len(thresholds) + 1 + has_missing)
        known_count = self.features[column].missing_code + has_missing
        return int(values & (1 << known_count) - 1).bit_count() / max(known_count, 1)

    def _list_thresholds(self, column: int) -> list[float]:
        values = {*tree.feature_thresholds.get(column, ()) for tree in (self.old, self.new)}
        return sorted(values - {math.inf})

    def _align_tree(self, tree: Tree, mappings: dict[int, _FeatureMapping]) -> Tree:
        """Date thresholds are rounded down, so that every interval contains a day."""
        if tree.table_rules:
            rules = [
                rule._replace(
                    cells=tuple(self._align_cell(c, *mappings[c.column]) for c in rule.cells)
                )
                for rule in tree.table_rules
            ]
            return replace(tree, features=self.features, table_rules=tuple(rules))
        columns = np.full(len(tree.features) + 1, LEAF)
        nodes, codes = tree.category_codes.segment_indices, tree.category_codes.values.astype(int)
        code_features, thresholds = tree.feature[tree.parent[nodes]], tree.threshold.copy()
        for index, mapping in mappings.items():
            columns[index] = mapping.column
            if tree.features[index].kind is FeatureKind.DATE:
                np.floor(thresholds, out=thresholds, where=tree.feature == index)
            elif not tree.features[index].is_number:
                codes[code_features == index] = np.take(
                    mapping.codes, codes[code_features == index]
                )
        return replace(
            tree,
            features=self.features,
            feature=columns[tree.feature],
            threshold=thresholds,
            category_codes=RaggedArray(
                tree.category_codes.sizes, codes[np.lexsort((codes, nodes))]
            ),
        )

    def _align_cell(self, cell: Cell, column: int, codes: list[int]) -> Cell:
        intervals = cell.intervals
        if self.features[column].kind is FeatureKind.DATE:
            days = ((_round_to_day(low), _round_to_day(high)) for low, high in intervals)
            intervals = tuple((low, high) for low, high in days if low < high)
        aligned_codes = tuple(sorted(codes[code] for code in cell.codes))
        return cell._replace(column=column, intervals=intervals, codes=aligned_codes)


def _round_to_day(bound: float) -> float:
    return -math.inf if bound < MIN_DAY else math.inf if bound >= MAX_DAY else bound // 1


def _list_columns_with_missing(tree: Tree) -> list[int]:
    cells = (cell.column for rule in tree.table_rules for cell in rule.cells if cell.missing)
    return [*cells, *tree.feature[tree.has_missing].tolist()]


def _unify_features(old: Feature, new: Feature) -> tuple[Feature, list[list[int]]] | None:
    """Return one feature with the categories of both, and the new codes of each, if one exists."""
    if (old.kind, old.cleaning, old.ignore_case) != (new.kind, new.cleaning, new.ignore_case):
        return None
    pairs = sorted(
        {
            (old.spellings.get(text, old.unseen_code), new.spellings.get(text, new.unseen_code))
            for text in old.spellings | new.spellings
        }
    )
    code_lists = []
    for side, feature in enumerate((old, new)):
        known = sorted((p[side], c) for c, p in enumerate(pairs) if p[side] != feature.unseen_code)
        if len(known) != feature.missing_code:
            return None  # the other model distinguishes two spellings of one category
        code_lists.append([*(code for _, code in known), len(pairs), len(pairs) + 1])
    categories = (
        old.categories[a] if a < old.missing_code else new.categories[b] for a, b in pairs
    )
    return replace(new, categories=tuple(categories), retired_codes=()), code_lists
