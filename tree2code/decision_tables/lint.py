"""Find a decision table's conflicts, unreachable rules, gaps and mergeable rules."""

import operator
from collections.abc import Iterator
from functools import reduce
from itertools import islice, product

from tree2code.decision_tables.findings import Finding, FindingKind
from tree2code.decision_tables.table import DecisionTable
from tree2code.ir import coverage
from tree2code.ir.coverage import (
    AnalysisLimitError,
    Box,
    intersect_boxes,
    iterate_bits,
    replace_atoms,
)
from tree2code.ir.descriptions import describe_value, join_clauses
from tree2code.tree import FeatureKind, Label

MAX_FINDINGS: dict[FindingKind, int] = {
    "conflict": 1_000,
    "unreachable": 1_000,
    "gap": 100,
    "mergeable": 1_000,
}
MAX_CITED_RULES = 8
_SEARCH_SUBJECTS = frozendict(
    conflict="conflicts", unreachable="unreachable rules", gap="gaps", mergeable="mergeable rules"
)


def lint_decision_table(table: DecisionTable, *kinds: FindingKind) -> list[Finding]:
    """Return the findings of `kinds`, by default of every kind."""
    linter = TableLinter(table)
    searches = {
        "conflict": linter.iterate_conflicts,
        "unreachable": linter.iterate_unreachable_rules,
        "gap": linter.iterate_gaps,
        "mergeable": linter.iterate_mergeable_rules,
    }
    findings = []
    for kind in kinds or MAX_FINDINGS:
        subject, limit = _SEARCH_SUBJECTS[kind], MAX_FINDINGS[kind]
        table.index.step_count = 0
        try:
            for count, finding in enumerate(searches[kind]()):
                if count == limit:
                    findings.append(
                        Finding("limit", f"only the first {limit:,} {subject} are listed")
                    )
                    break
                findings.append(finding)
        except AnalysisLimitError:
            steps = f"its limit of {coverage.MAX_ANALYSIS_STEPS:,} steps"
            message = f"the search for {subject} stopped at {steps}, so some may not be listed"
            findings.append(Finding("limit", message))
    return findings


class TableLinter:
    def __init__(self, table: DecisionTable) -> None:
        self.table, self.index = table, table.index
        self.axes = [column.axis for column in table.inputs]
        allowed = tuple(column.allowed for column in table.inputs)
        self.boxes = [intersect_boxes(box, allowed) for box in table.boxes]
        self.gap_domain = tuple(column.allowed & column.axis.named for column in table.inputs)
        self.rules_by_label: dict[Label, int] = {}
        for rule, label in enumerate(table.labels):
            self.rules_by_label[label] = self.rules_by_label.get(label, 0) | 1 << rule
        self.unreachable_rules = 0

    def iterate_conflicts(self) -> Iterator[Finding]:
        if self.table.policy not in ("any", "unique"):
            return
        for rule, box in enumerate(self.boxes):
            others = self.index.find_overlapping(box) & -(2 << rule)
            if self.table.policy == "any":
                others &= ~self._get_agreeing_rules(rule)
            for other in iterate_bits(others):
                yield self.describe_conflict(rule, other)

    def iterate_case_conflicts(self) -> Iterator[tuple[Finding, str, str]]:
        """Yield the conflicts between rules that spell a category in two letter cases."""
        order = self.table.order
        for position, column in enumerate(self.table.inputs):
            rules_by_spelling: dict[str, int] = {}
            spellings = [column.spellings[index] for index in order if column.spellings]
            rules_by_code: dict[int, int] = {}
            for rule, texts in enumerate(spellings):
                box = self.boxes[rule]
                for code, text in texts.items():
                    others = rules_by_code.get(code, 0) & ~rules_by_spelling.get(text, 0)
                    if others & ~self._get_agreeing_rules(rule):
                        part = replace_atoms(box, position, box[position] & 1 << code)
                        others &= self.index.find_overlapping(part) & ~self._get_agreeing_rules(
                            rule
                        )
                        for other in iterate_bits(others):
                            yield self.describe_conflict(other, rule), spellings[other][code], text
                    rules_by_code[code] = rules_by_code.get(code, 0) | 1 << rule
                    rules_by_spelling[text] = rules_by_spelling.get(text, 0) | 1 << rule

    def describe_conflict(self, first: int, second: int) -> Finding:
        rules = sorted([first, second], key=self.table.order.__getitem__)
        labels = [self._describe_label(rule) for rule in rules]
        outputs = " and ".join(dict.fromkeys(labels))
        box = intersect_boxes(self.boxes[first], self.boxes[second])
        message = f"{self._describe_rules(rules)} overlap, and return {outputs}"
        return self._build_finding("conflict", message, rules, box)

    def iterate_unreachable_rules(self) -> Iterator[Finding]:
        for rule, box in enumerate(self.boxes):
            if not all(box):
                axis, cell = self.axes[box.index(0)], self.table.boxes[rule][box.index(0)]
                if axis.feature.kind is FeatureKind.BOOLEAN and cell & ~axis.valid:
                    continue  # `not(true, false)` is meant for invalid values
                name, column = self._describe_rules([rule]), describe_value(axis.feature.name)
                self.unreachable_rules |= 1 << rule
                message = f"{name} can never match: no value of {column} satisfies its cell"
                yield self._build_finding("unreachable", message, [rule], None)
                continue
            earlier = (1 << rule) - 1 & ~self.unreachable_rules
            if self.table.policy in ("any", "unique"):
                earlier &= self._get_agreeing_rules(rule)  # the others are conflicts
            if self.table.is_covered(box, earlier):
                self.unreachable_rules |= 1 << rule
                covering = self._list_covering_rules(box, earlier)
                name = self._describe_rules([rule])
                verb = "takes" if len(covering) == 1 else "take"
                message = (
                    f"{name} never decides: {self._describe_rules(covering)} {verb} all its inputs"
                )
                yield self._build_finding("unreachable", message, [rule, *covering], box)

    def iterate_gaps(self) -> Iterator[Finding]:
        """Each gap is maximal in every column, so two gaps may overlap."""
        if self.table.default is not None:
            return
        gaps: list[Box] = []
        for box in self._iterate_uncovered_boxes():
            for part in self._split_connected(box):
                self.index.count_steps(1 + len(gaps) // 8)
                if not any(_contains_box(gap, part) for gap in reversed(gaps)):
                    gaps.append(self._expand_gap(part))
                    yield self._describe_gap(gaps[-1])

    def iterate_mergeable_rules(self) -> Iterator[Finding]:
        """Each rule is in at most one pair. Merging one pair changes no result."""
        available = self.index.all_rules & ~self.unreachable_rules
        for rule, box in enumerate(self.boxes):
            if not (available >> rule & 1 and all(box)):
                continue
            self.index.count_steps()
            candidates = available & self._get_agreeing_rules(rule) & -(2 << rule)
            if candidates:
                candidates &= self.index.find_containing(box, 1)[1]
            for other in iterate_bits(candidates):
                self.index.count_steps()
                if message := self._describe_merge(rule, other):
                    available &= ~(1 << other)
                    yield self._build_finding("mergeable", message, [rule, other], box)
                    break

    def _get_agreeing_rules(self, rule: int) -> int:
        return self.rules_by_label[self.table.labels[rule]]

    def _list_covering_rules(self, box: Box, rules: int) -> list[int]:
        if containing := rules & self.index.find_containing(box)[0]:
            return [next(iterate_bits(containing))]
        return list(iterate_bits(rules & self.index.find_overlapping(box)))

    def _iterate_uncovered_boxes(self) -> Iterator[Box]:
        """Values that no rule matches come first, or they would be found beside each rule."""
        domain, rules = self.gap_domain, self.index.find_overlapping(self.gap_domain)
        boxes = [self.boxes[rule] for rule in iterate_bits(rules)]
        for column, atoms in enumerate(self.gap_domain):
            matched = atoms & reduce(operator.or_, (box[column] for box in boxes), 0)
            if matched != atoms and all(self.gap_domain):
                yield replace_atoms(self.gap_domain, column, atoms & ~matched)
                domain = replace_atoms(domain, column, matched)
        yield from self.index.iterate_uncovered(domain, rules)

    def _split_connected(self, box: Box) -> Iterator[Box]:
        columns = zip(self.axes, box, self.gap_domain, strict=True)
        return product(*(axis.split_connected(atoms, domain) for axis, atoms, domain in columns))

    def _expand_gap(self, gap: Box) -> Box:
        for column, (axis, domain) in enumerate(zip(self.axes, self.gap_domain, strict=True)):
            free = domain
            for rule in iterate_bits(
                self.index.find_overlapping(replace_atoms(gap, column, domain))
            ):
                free &= ~self.boxes[rule][column]
            atoms = next(part for part in axis.split_connected(free, domain) if part & gap[column])
            gap = replace_atoms(gap, column, atoms)
        return gap

    def _describe_gap(self, gap: Box) -> Finding:
        clauses, neighbors = [], 0
        for column, (axis, domain) in enumerate(zip(self.axes, self.gap_domain, strict=True)):
            if gap[column] != domain:
                clauses.append(axis.describe_atoms(gap[column]))
                adjacent = axis.find_adjacent(gap[column], domain)
                neighbors |= self.index.find_overlapping(replace_atoms(gap, column, adjacent))
        rules = list(islice(iterate_bits(neighbors), MAX_CITED_RULES))
        message = f"no rule matches {join_clauses(clauses) if clauses else 'any input'}"
        if rules:
            message += f", next to {self._describe_rules(rules)}"
        shown = [column for column, atoms in enumerate(gap) if atoms != self.gap_domain[column]]
        return self._build_finding("gap", message, rules, gap, shown)

    def _describe_merge(self, first: int, second: int) -> str | None:
        first_box, second_box = self.boxes[first], self.boxes[second]
        between = (1 << second) - (2 << first) & ~self._get_agreeing_rules(first)
        can_move_first = not between & self.index.find_overlapping(first_box)
        subject = f"{self._describe_rules([first, second])} return {self._describe_label(first)}"
        if can_move_first and _contains_box(second_box, first_box):
            return f"{subject}, and {self._describe_rules([first])} is redundant"
        columns = [c for c, atoms in enumerate(first_box) if atoms != second_box[c]]
        if len(columns) != 1 or not all(second_box):
            return None
        (column,) = columns
        axis, domain = self.axes[column], self.table.inputs[column].allowed
        if len(axis.split_connected(first_box[column] | second_box[column], domain)) > 1:
            return None
        if not can_move_first and between & self.index.find_overlapping(second_box):
            return None
        return f"{subject}, and differ only in {describe_value(axis.feature.name)}"

    def _describe_rules(self, rules: list[int]) -> str:
        indices = sorted(self.table.order[rule] for rule in rules)
        return self.table.raw.describe_rules(indices, MAX_CITED_RULES)

    def _describe_label(self, rule: int) -> str:
        label = self.table.labels[rule]
        if isinstance(label, tuple):
            return f"({', '.join(map(describe_value, label))})"
        return "null" if label is None else describe_value(label)

    def _build_finding(
        self,
        kind: FindingKind,
        message: str,
        rules: list[int],
        box: Box | None,
        shown_columns: list[int] | None = None,
    ) -> Finding:
        headers = [self.table.raw.rules[self.table.order[rule]] for rule in rules]
        rows, numbers = tuple(h.row for h in headers), tuple(h.number for h in headers)
        if box is None:
            return Finding(kind, message, rows, numbers)
        values = [axis.choose_example(atoms) for axis, atoms in zip(self.axes, box, strict=True)]
        names = [axis.feature.name for axis in self.axes]
        if shown_columns is None:
            shown_columns = [
                c for c, atoms in enumerate(box) if atoms != self.table.inputs[c].allowed
            ]
        assignments = [
            describe_value(names[column])
            + (" is missing" if values[column] is None else f" = {describe_value(values[column])}")
            for column in shown_columns
        ]
        if assignments:
            message += f"; for example {', '.join(assignments)}"
        return Finding(kind, message, rows, numbers, dict(zip(names, values, strict=True)))


def _contains_box(outer: Box, inner: Box) -> bool:
    return intersect_boxes(outer, inner) == inner
