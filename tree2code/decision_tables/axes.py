"""Divide one input's values into atoms, on which every cell of its column is constant."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import count, pairwise

from tree2code.ir.coverage import iterate_bits, iterate_runs
from tree2code.ir.descriptions import describe_clause, describe_value
from tree2code.tree import Feature, FeatureKind
from tree2code.tree.dates import MAX_DAY, MIN_DAY
from tree2code.tree.table_rules import Cell

type ExampleValue = str | int | float | bool | None


@dataclass(frozen=True)
class Axis(ABC):
    """Every set of values is a bitset of atoms."""

    feature: Feature

    @property
    @abstractmethod
    def atom_count(self) -> int: ...

    @property
    @abstractmethod
    def missing(self) -> int: ...

    @property
    def wildcard(self) -> int:
        return (1 << self.atom_count) - 1

    @property
    def possible(self) -> int:
        """The atoms that a caller can pass."""
        return self.wildcard

    @property
    def valid(self) -> int:
        """The atoms that `lint` considers."""
        return self.possible

    @property
    def named(self) -> int:
        """The atoms that can be a gap."""
        return self.valid & ~self.missing

    @abstractmethod
    def build_cell(self, column: int, atoms: int) -> Cell: ...

    @abstractmethod
    def describe_atoms(self, atoms: int) -> str:
        """Return a condition in English. `atoms` is connected and not missing."""

    @abstractmethod
    def choose_example(self, atoms: int) -> ExampleValue: ...

    def split_connected(self, atoms: int, domain: int) -> list[int]:
        """Divide `atoms` where other values of `domain` lie between them."""
        return [atoms]

    def find_adjacent(self, atoms: int, domain: int) -> int:
        """Return the atoms of `domain` that border on the connected set `atoms`."""
        return domain & ~atoms


@dataclass(frozen=True)
class CategoryAxis(Axis):
    """The atoms are the feature's codes."""

    @property
    def atom_count(self) -> int:
        return self.feature.unseen_code + 1

    @property
    def missing(self) -> int:
        return 1 << self.feature.missing_code

    @property
    def unseen(self) -> int:
        return 1 << self.feature.unseen_code

    @property
    def valid(self) -> int:
        is_boolean = self.feature.kind is FeatureKind.BOOLEAN
        return self.wildcard & ~self.unseen if is_boolean else self.wildcard

    @property
    def named(self) -> int:
        return self.missing - 1 or self.unseen

    def build_cell(self, column: int, atoms: int) -> Cell:
        is_negated = bool(atoms & self.unseen)
        codes = tuple(iterate_bits((~atoms if is_negated else atoms) & self.missing - 1))
        return Cell(column, (), codes, is_negated, bool(atoms & self.missing))

    def describe_atoms(self, atoms: int) -> str:
        return describe_clause(self.feature, atoms)

    def choose_example(self, atoms: int) -> ExampleValue:
        feature = self.feature
        if atoms == self.missing:
            return None
        if (code := next(iterate_bits(atoms))) < feature.missing_code:
            return bool(code) if feature.kind is FeatureKind.BOOLEAN else feature.categories[code]
        is_integer = feature.kind is FeatureKind.INTEGER
        candidates = (n if is_integer else f"other{n or ''}" for n in count())
        return next(c for c in candidates if feature.encode_value(c) == feature.unseen_code)


@dataclass(frozen=True)
class NumberAxis(Axis):
    """Atom 2i + 1 is `points[i]`, even atoms are open intervals, and the last is missing."""

    points: tuple[float, ...]  # ascending
    is_integer: bool

    @property
    def atom_count(self) -> int:
        return 2 * len(self.points) + 2

    @property
    def missing(self) -> int:
        return 1 << self.atom_count - 1

    @cached_property
    def possible(self) -> int:
        return self._select_nonempty(is_integer=self._is_date)

    @cached_property
    def valid(self) -> int:
        return self._select_nonempty(is_integer=self.is_integer or self._is_date)

    @cached_property
    def point_atoms(self) -> dict[float, int]:
        return {point: 2 * index + 1 for index, point in enumerate(self.points)}

    @property
    def _is_date(self) -> bool:
        return self.feature.kind is FeatureKind.DATE

    @cached_property
    def _bounds(self) -> list[float]:
        """Atom i is `_bounds[i] < x <= _bounds[i + 1]`."""
        inner = (*(math.nextafter(point, -math.inf), point) for point in self.points)
        return [-math.inf, *inner, math.inf]

    def build_cell(self, column: int, atoms: int) -> Cell:
        intervals: list[tuple[float, float]] = []
        for start, end in iterate_runs(atoms & ~self.missing):
            low, high = self._bounds[start], self._bounds[end]
            if intervals and intervals[-1][1] == low:  # two points are adjacent doubles
                low = intervals.pop()[0]
            if low < high:
                intervals.append((low, high))
        return Cell(column, tuple(intervals), missing=bool(atoms & self.missing))

    def describe_atoms(self, atoms: int) -> str:
        name, format_value = describe_value(self.feature.name), self.feature.format_value
        first, last = next(iterate_bits(atoms)), atoms.bit_length() - 1
        if first == last and first % 2:
            return f"{name} = {format_value(self.points[first // 2])}"
        low = format_value(self.points[(first - 1) // 2]) if first else None
        if last == 2 * len(self.points):
            return f"{name} {'>=' if first % 2 else '>'} {low}" if low else f"{name} is present"
        text = f"{name} {'<=' if last % 2 else '<'} {format_value(self.points[last // 2])}"
        return f"{low} {'<=' if first % 2 else '<'} {text}" if low else text

    def choose_example(self, atoms: int) -> ExampleValue:
        if atoms == self.missing:
            return None
        atom = next(iterate_bits(atoms))
        if atom % 2 == 0 and atoms >> atom + 1 & 1 and atom < 2 * len(self.points):
            atom += 1  # a value that the table names is the easiest to recognize
        low, high = self._bounds[atom : atom + 2]
        candidates = [*self._list_integers(low, high), round(low / 2 + high / 2, 6)]
        value = next((c for c in candidates if low < c <= high and math.isfinite(c)), high)
        if self._is_date:
            return self.feature.format_value(value)
        return int(value) if value.is_integer() and abs(value) < 1e15 else value

    def split_connected(self, atoms: int, domain: int) -> list[int]:
        runs = iterate_runs((atoms | ~domain) & self.missing - 1)
        return [part for start, end in runs if (part := atoms & (1 << end) - (1 << start))]

    def find_adjacent(self, atoms: int, domain: int) -> int:
        below = domain & (atoms & -atoms) - 1
        above = domain & -(1 << atoms.bit_length())
        return 1 << below.bit_length() >> 1 | above & -above

    def _list_integers(self, low: float, high: float) -> Iterable[float]:
        """Return an integer in `low < x <= high`, if there is one."""
        if low > -math.inf:
            value = max(math.floor(low) + 1.0, math.nextafter(low, math.inf))
        else:
            value = float(math.floor(high)) if high < math.inf else 0.0
        is_in_range = not self._is_date or MIN_DAY <= value <= MAX_DAY
        return [value] if value <= high and is_in_range else []

    def _select_nonempty(self, *, is_integer: bool) -> int:
        return self.missing | sum(
            1 << atom
            for atom, (low, high) in enumerate(pairwise(self._bounds))
            if (self._list_integers(low, high) if is_integer else low < high)
        )
