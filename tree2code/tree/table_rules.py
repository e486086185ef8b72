"""The rules of a decision table, and the interpreter that defines their meaning."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tree2code.tree.features import EncodedColumn, Feature, Label
from tree2code.tree.segments import BoolArray, IntArray

DEFAULT_RULE_NUMBER = 0  # of the rule for rows that match none of the table's
BLOCK_BYTES = 1 << 19  # a block of rows fits in the CPU cache


class Cell(NamedTuple):
    """The values of one feature that a rule matches. A wildcard has no cell."""

    column: int  # the feature index
    # Ascending and disjoint, each `low < x <= high`. An infinite bound is no bound.
    intervals: tuple[tuple[float, float], ...] = ()
    codes: tuple[int, ...] = ()  # ascending
    is_negated: bool = False  # every non-missing value outside `codes` matches, unseen included
    missing: bool = False  # a missing value matches

    def match_values(self, feature: Feature, values: EncodedColumn) -> BoolArray:
        is_match = np.zeros(len(values), bool)
        if feature.is_number:
            for low, high in self.intervals:
                is_match |= ((values > low) | (low == -math.inf)) & (values <= high)
            is_match[np.isnan(values)] = self.missing
        else:
            is_match |= np.isin(values, self.codes, invert=self.is_negated)
            is_match[values == feature.missing_code] = self.missing
        return is_match


class TableRule(NamedTuple):
    """The first rule that matches a row applies. The last rule takes every remaining row."""

    number: int  # as in the table, or DEFAULT_RULE_NUMBER
    label: Label
    cells: tuple[Cell, ...] = ()  # a conjunction, with at most one cell per feature
    description: str = ""


def list_thresholds(rules: Sequence[TableRule], column: int) -> list[float]:
    """Return the finite interval bounds of one feature, in ascending order."""
    cells = (cell for rule in rules for cell in rule.cells if cell.column == column)
    return sorted(filter(math.isfinite, {*bounds for cell in cells for bounds in cell.intervals}))


class TableInterpreter:
    """Evaluates each cell as written, once for each range of values that no bound divides."""

    def __init__(self, features: Sequence[Feature], rules: Sequence[TableRule]) -> None:
        self.word_count = math.ceil(len(rules) / 64)
        self.thresholds: dict[int, Any] = {}
        self.bitsets: dict[int, Any] = {}  # per range or code, the rules whose cell it satisfies
        for column, cells in _group_cells(rules[:-1]):
            feature = features[column]
            values: Any = np.arange(feature.unseen_code + 1)
            if feature.is_number:
                values = np.array([*list_thresholds(rules, column), math.inf, math.nan])
                self.thresholds[column] = values
            bitsets = np.full((self.word_count, len(values)), ~np.uint64(0))
            for index, cell in cells:
                bitsets[index // 64, ~cell.match_values(feature, values)] ^= 1 << index % 64
            self.bitsets[column] = np.ascontiguousarray(bitsets.T)

    def match_rows(
        self, columns: Sequence[EncodedColumn] | Mapping[int, EncodedColumn], row_count: int
    ) -> IntArray:
        """Return the index of the first rule that each row matches."""
        indices = np.zeros(row_count, np.intp)
        block_rows = max(BLOCK_BYTES // (8 * self.word_count), 256)
        for start in range(0, row_count if self.bitsets else 0, block_rows):
            matches: Any = ~np.uint64(0)
            for column, bitsets in self.bitsets.items():
                values = columns[column][start : start + block_rows]
                if column in self.thresholds:
                    values = self.thresholds[column].searchsorted(values)
                matches = matches & bitsets[values]
            word_indices = (matches != 0).argmax(axis=1)
            words = matches[np.arange(len(matches)), word_indices]
            trailing_zeros = np.bitwise_count(~words & (words - 1))
            indices[start : start + block_rows] = word_indices * 64 + trailing_zeros
        return indices


def _group_cells(rules: Sequence[TableRule]) -> Iterator[tuple[int, list[tuple[int, Cell]]]]:
    groups: dict[int, list[tuple[int, Cell]]] = {}
    for index, rule in enumerate(rules):
        for cell in rule.cells:
            groups.setdefault(cell.column, []).append((index, cell))
    return iter(groups.items())
