"""Seeded random decision tables. Each cell has its own predicate, so no parser defines it."""

import csv
import datetime
import json
import operator
import random
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

CATEGORIES = ("red", "green", "blue", "gray")
LABELS = ("high", "medium", "low")  # in descending priority
FIRST_DAY = datetime.date(2026, 3, 29)
MAX_POINT = 4
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
# Every value on which some cell can differ from another. None is missing.
DOMAINS = {
    "number": [*(half / 2 for half in range(-1, 2 * MAX_POINT + 2)), None],
    "date": [*(FIRST_DAY + datetime.timedelta(day) for day in range(-1, MAX_POINT + 2)), None],
    "text": [*CATEGORIES, "purple", None],
    "boolean": [False, True, None],
}


class RandomCell(NamedTuple):
    text: str
    zen_text: str
    matches_present: Callable
    matches_missing: bool = False

    def match_value(self, value):
        return self.matches_missing if value is None else self.matches_present(value)


WILDCARD = RandomCell("-", "", lambda value: True, True)


@dataclass
class RandomTable:
    kinds: dict  # by input name
    rules: list  # (cells, label)
    policy: str

    def list_inputs(self):
        domains = (DOMAINS[kind] for kind in self.kinds.values())
        return [dict(zip(self.kinds, values, strict=True)) for values in product(*domains)]

    def list_matches(self, row):
        """Return the numbers of the rules that match, in the order of precedence."""
        numbers = [
            number
            for number, (cells, _) in enumerate(self.rules, 1)
            if all(map(RandomCell.match_value, cells, row.values(), strict=True))
        ]
        if self.policy == "priority":
            numbers.sort(key=lambda number: LABELS.index(self.get_label(number)))
        return numbers

    def get_label(self, number):
        return self.rules[number - 1][1] if number else None

    def find_rule_id(self, row):
        return next(iter(self.list_matches(row)), 0)

    def write_csv(self, path):
        """Rule n is on line n + 2."""
        listed = ", ".join(LABELS) if self.policy == "priority" else "text"
        declarations = {"text": f"text: {', '.join(CATEGORIES)}, ..."}
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(
                [
                    [self.policy[0].upper(), *self.kinds, "result"],
                    ["", *(declarations.get(kind, kind) for kind in self.kinds.values()), listed],
                    *(
                        [number, *(cell.text for cell in cells), label]
                        for number, (cells, label) in enumerate(self.rules, 1)
                    ),
                ]
            )
        return path

    def build_zen_model(self):
        """Return the table in the JSON format of zen-engine, with the hit policy `first`."""
        content = {
            "hitPolicy": "first",
            "inputs": [{"id": name, "name": name, "field": name} for name in self.kinds],
            "outputs": [{"id": "result", "name": "result", "field": "result"}],
            "rules": [
                {"_id": str(index), "result": json.dumps(label)}
                | {name: cell.zen_text for name, cell in zip(self.kinds, cells, strict=True)}
                for index, (cells, label) in enumerate(self.rules)
            ],
        }
        nodes = [
            {"id": "input", "name": "input", "type": "inputNode"},
            {"id": "table", "name": "table", "type": "decisionTableNode", "content": content},
            {"id": "output", "name": "output", "type": "outputNode"},
        ]
        edges = [
            {"id": source, "type": "edge", "sourceId": source, "targetId": target}
            for source, target in (("input", "table"), ("table", "output"))
        ]
        return json.dumps({"nodes": nodes, "edges": edges})


def generate_table(seed, policy, *, kinds=tuple(DOMAINS), allows_conflicts=False):
    generator = random.Random(seed)
    columns = {f"x{i}": generator.choice(kinds) for i in range(generator.randint(1, 3))}
    table = RandomTable(columns, [], policy)
    wildcard_rate = generator.choice([0.1, 0.3, 0.5])
    for _ in range(generator.randint(2, 14)):
        cells = [
            WILDCARD if generator.random() < wildcard_rate else _generate_cell(generator, kind)
            for kind in columns.values()
        ]
        rule = cells, generator.choice(LABELS)
        if allows_conflicts or not any(_is_conflict(table, rule, other) for other in table.rules):
            table.rules.append(rule)
    return table


def _is_conflict(table, first, second):
    if table.policy != "unique" and (table.policy != "any" or first[1] == second[1]):
        return False
    return all(
        any(a.match_value(value) and b.match_value(value) for value in DOMAINS[kind])
        for a, b, kind in zip(first[0], second[0], table.kinds.values(), strict=True)
    )


def _generate_cell(generator, kind):
    if kind == "boolean":
        flag = generator.random() < 0.5
        cell = RandomCell(json.dumps(flag), json.dumps(flag), lambda value: value == flag)
    elif kind == "text":
        cell = build_list_cell(generator.sample(CATEGORIES, generator.randint(1, 2)))
    else:
        cell = _generate_range_cell(generator, kind)
    _, zen_text, matches, _ = cell
    match generator.choices(["plain", "not", "or missing", "missing"], [14, 3, 2, 1])[0]:
        case "not":
            return RandomCell(
                f"not({cell.text})", _negate_zen_text(zen_text), lambda v: not matches(v)
            )
        case "or missing":
            return RandomCell(f"{cell.text}, is missing", zen_text, matches, True)
        case "missing":
            return RandomCell("is missing", "null", lambda value: False, True)
    return cell


def _negate_zen_text(zen_text):
    return f"not ({zen_text})" if "$" in zen_text else f"$ != {zen_text}"


def build_list_cell(values):
    return RandomCell(", ".join(values), f"$ in {json.dumps(values)}", values.__contains__)


def build_interval_cell(low, high):
    return RandomCell(f"[{low}..{high})", f"[{low}..{high})", lambda value: low <= value < high)


def _generate_range_cell(generator, kind):
    low, high = sorted(generator.sample(range(MAX_POINT + 1), 2))
    if kind == "date":
        low, high = (FIRST_DAY + datetime.timedelta(day) for day in (low, high))
    symbol = generator.choice(list(COMPARISONS))
    return generator.choice(
        [
            RandomCell(
                f"{symbol}{low}", f"$ {symbol} {low}", lambda v: COMPARISONS[symbol](v, low)
            ),
            RandomCell(f"[{low}..{high})", f"$ in [{low}..{high})", lambda v: low <= v < high),
            RandomCell(f"({low}..{high}]", f"$ in ({low}..{high}]", lambda v: low < v <= high),
            RandomCell(f"({low}..{high})", f"$ in ({low}..{high})", lambda v: low < v < high),
            RandomCell(f"{low} - {high}", f"$ in [{low}..{high}]", lambda v: low <= v <= high),
            RandomCell(f"{high}+", f"$ >= {high}", lambda v: v >= high),
            RandomCell(f"{low}, {high}", f"$ in [{low}, {high}]", lambda v: v in (low, high)),
            RandomCell(
                f"<{low}, >{high}", f"$ not in [{low}..{high}]", lambda v: not low <= v <= high
            ),
        ]
    )


LARGE_KINDS = {f"x{i}": "number" if i % 2 == 0 else "text" for i in range(7)}
LARGE_CATEGORIES = [f"c{code}" for code in range(12)]
SHAPES = ("partition", "dense", "medium", "sparse")


def generate_large_table(seed, rule_count, shape):
    """A `partition` has disjoint rules. In the other shapes, random rules overlap."""
    generator = random.Random(seed)
    if shape == "partition":
        rows = _partition_inputs(generator, rule_count)
    else:
        tested_count = {"dense": 7, "medium": 4, "sparse": 2}[shape]
        rows = [_generate_large_cells(generator, tested_count) for _ in range(rule_count)]
    rules = [(cells, f"result{generator.randrange(20)}") for cells in rows]
    return RandomTable(LARGE_KINDS, rules, "unique" if shape == "partition" else "first")


def generate_large_inputs(seed, row_count):
    generator = random.Random(seed)
    return [
        {
            name: generator.randrange(1000)
            if kind == "number"
            else generator.choice(LARGE_CATEGORIES)
            for name, kind in LARGE_KINDS.items()
        }
        for _ in range(row_count)
    ]


def _generate_large_cells(generator, tested_count):
    cells = [WILDCARD] * len(LARGE_KINDS)
    for column in generator.sample(range(len(cells)), tested_count):
        width = generator.randint(1, tested_count)  # more conditions, each of them wider
        low = generator.randrange(1000 - 60 * width)
        if column % 2 == 0:
            cells[column] = build_interval_cell(low, low + 60 * width)
        else:
            cells[column] = build_list_cell(generator.sample(LARGE_CATEGORIES, width))
    return cells


def _partition_inputs(generator, rule_count):
    boxes = [
        [range(1000) if kind == "number" else LARGE_CATEGORIES for kind in LARGE_KINDS.values()]
    ]
    while len(boxes) < rule_count:
        box, column = generator.choice(boxes), generator.randrange(len(LARGE_KINDS))
        if len(values := box[column]) > 1:
            middle = generator.randrange(1, len(values))
            box[column] = values[:middle]
            boxes.append([*box[:column], values[middle:], *box[column + 1 :]])
    generator.shuffle(boxes)
    return [
        [
            build_interval_cell(v.start, v.stop) if isinstance(v, range) else build_list_cell(v)
            for v in box
        ]
        for box in boxes
    ]
