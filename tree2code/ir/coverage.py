"""Find the rules that overlap a box, and the parts of a box that no rule covers.

Each column's values are divided into atoms, on which every cell is constant. A cell is then a
bitset of atoms, and a box is one such bitset per column. A set of rules is a bitset too.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate

type Box = tuple[int, ...]

# Coverage is NP-hard. A step is one column of one box; it costs more with more rules.
MAX_ANALYSIS_STEPS = 2_000_000
RULES_PER_STEP = 10_000


class AnalysisLimitError(Exception):
    """An analysis used `MAX_ANALYSIS_STEPS`."""


def iterate_bits(bitset: int) -> Iterator[int]:
    while bitset:
        lowest = bitset & -bitset
        yield lowest.bit_length() - 1
        bitset ^= lowest


def iterate_runs(bitset: int) -> Iterator[tuple[int, int]]:
    """Yield the start and the exclusive end of each run of set bits."""
    edges = iterate_bits(bitset ^ bitset << 1)
    return zip(edges, edges, strict=False)


def intersect_boxes(first: Box, second: Box) -> Box:
    return tuple(map(operator.and_, first, second, strict=True))


def replace_atoms(box: Box, column: int, atoms: int) -> Box:
    return (*box[:column], atoms, *box[column + 1 :])


class RuleIndex:
    def __init__(self, boxes: Sequence[Box], atom_counts: Sequence[int]) -> None:
        self.boxes = boxes
        self.all_rules = (1 << len(boxes)) - 1
        self.step_count = 0
        self._step_cost = len(atom_counts) * (1 + len(boxes) // RULES_PER_STEP)
        # Per column, from a bitset of atoms to the rules that match some of them, or all of them.
        self.find_touching: list[Callable[[int], int]] = []
        self._find_containing: list[Callable[[int], int]] = []
        for column, atom_count in enumerate(atom_counts):
            rules = _transpose_cells([box[column] for box in boxes], atom_count)
            self.find_touching.append(_build_reducer(rules, operator.or_, 0))
            self._find_containing.append(_build_reducer(rules, operator.and_, self.all_rules))

    def find_overlapping(self, box: Box) -> int:
        rules = self.all_rules
        for find_touching, atoms in zip(self.find_touching, box, strict=True):
            rules &= find_touching(atoms)
        return rules

    def find_containing(self, box: Box, max_exceptions: int = 0) -> list[int]:
        """Item n is the rules that contain `box` in all but at most n columns."""
        levels = [self.all_rules] * (max_exceptions + 1)
        for find_containing, atoms in zip(self._find_containing, box, strict=True):
            containing, previous = find_containing(atoms), 0
            for level, rules in enumerate(levels):
                levels[level], previous = rules & containing | previous, rules
        return levels

    def iterate_uncovered(self, box: Box, rules: int) -> Iterator[Box]:
        """Yield disjoint boxes whose union is the part of `box` that none of `rules` matches."""
        stack = [(box, rules & self.find_overlapping(box))] if all(box) else []
        while stack:
            box, rules = stack.pop()
            self.count_steps()
            if not rules:
                yield box
                continue
            # Like unit propagation: a rule that fails to contain the box in only one column
            # shrinks it without branching.
            levels = self.find_containing(box, 2)
            if rules & levels[0]:
                continue
            candidates = rules & levels[1] or rules & levels[2] or rules
            cells = self.boxes[next(iterate_bits(candidates))]
            # Splitting the column that most rules test copies the fewest into both parts.
            column = min(
                (c for c, atoms in enumerate(box) if atoms & ~cells[c]),
                key=lambda c: (rules & self._find_containing[c](box[c])).bit_count(),
            )
            parts = [box[column] & cells[column], box[column] & ~cells[column]]
            for atoms in parts[bool(rules & levels[1]) :]:
                part = replace_atoms(box, column, atoms)
                stack.append((part, rules & self.find_touching[column](atoms)))

    def find_uncovered(self, box: Box, rules: int) -> Box | None:
        return next(self.iterate_uncovered(box, rules), None)

    def count_steps(self, box_count: int = 1) -> None:
        self.step_count += box_count * self._step_cost
        if self.step_count > MAX_ANALYSIS_STEPS:
            raise AnalysisLimitError


def _transpose_cells(cells: list[int], atom_count: int) -> list[int]:
    """Return the bitset of rules that match each atom."""
    rules_by_cell: dict[int, int] = {}
    for index, cell in enumerate(cells):
        rules_by_cell[cell] = rules_by_cell.get(cell, 0) | 1 << index
    toggles = [0] * (atom_count + 1)
    for cell, rules in rules_by_cell.items():
        for edge in iterate_bits(cell ^ cell << 1):
            toggles[edge] ^= rules
    return list(accumulate(toggles[:-1], operator.xor))


def _build_reducer(
    leaves: list[int], combine: Callable[[int, int], int], identity: int
) -> Callable[[int], int]:
    """Return a function that combines the leaves which a bitset selects, by a segment tree."""
    size = len(leaves)
    nodes = [identity] * size + leaves
    for node in range(size - 1, 0, -1):
        nodes[node] = combine(nodes[2 * node], nodes[2 * node + 1])

    @lru_cache(maxsize=1 << 14)
    def reduce_leaves(bitset: int) -> int:
        result = identity
        for start, end in iterate_runs(bitset):
            start, end = start + size, end + size
            while start < end:
                if start & 1:
                    result = combine(result, nodes[start])
                if end & 1:
                    result = combine(result, nodes[end - 1])
                start, end = (start + 1) >> 1, end >> 1
        return result

    return reduce_leaves
