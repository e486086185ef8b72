"""A parsed decision table, with its rules in the order in which they take precedence."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tree2code.decision_tables.inputs import InputColumn, build_input_column
from tree2code.decision_tables.outputs import ParsedOutput, parse_output_column
from tree2code.decision_tables.raw_table import RawTable
from tree2code.formatting import format_count, format_list, format_option, quote_value
from tree2code.ir.coverage import Box, RuleIndex
from tree2code.options.decision_tables import DecisionTableOptions, HitPolicy
from tree2code.tree import Label

# The index has one bit for each rule and atom.
MAX_INDEX_BITS = 1 << 30


@dataclass(frozen=True)
class DecisionTable:
    raw: RawTable
    policy: HitPolicy
    inputs: list[InputColumn]
    outputs: list[ParsedOutput]
    order: list[int]  # from a rule's index here to its index in `raw`, `inputs` and `outputs`

    @cached_property
    def boxes(self) -> list[Box]:
        return [tuple(column.cells[index] for column in self.inputs) for index in self.order]

    @cached_property
    def labels(self) -> list[Label]:
        return [self._build_label([o.values[i] for o in self.outputs], i) for i in self.order]

    @cached_property
    def default(self) -> Label:
        return self._build_label([output.default for output in self.outputs], None)

    @cached_property
    def index(self) -> RuleIndex:
        return RuleIndex(self.boxes, [column.axis.atom_count for column in self.inputs])

    def is_covered(self, box: Box, rules: int) -> bool:
        """Return whether each input in `box` matches one of `rules`.

        A missing value matches the fewest rules, so it is tried first. Where it matches only
        wildcards, no other value needs to be tried.
        """
        missing = tuple(
            atoms & column.axis.missing or atoms
            for column, atoms in zip(self.inputs, box, strict=True)
        )
        reduced = tuple(
            atoms if column.tests_missing else probe
            for column, atoms, probe in zip(self.inputs, box, missing, strict=True)
        )
        parts = dict.fromkeys([missing, reduced])
        return all(self.index.find_uncovered(part, rules) is None for part in parts)

    def _build_label(self, values: list[Any], rule: int | None) -> Label:
        if None not in values:
            return tuple(values) if len(values) > 1 else values[0]
        if values.count(None) < len(values):
            location = "the default" if rule is None else self.raw.describe_rules([rule])
            name = quote_value(self.outputs[values.index(None)].name)
            message = f"the output {name} has no value; give every output a value, or none of them"
            raise self.raw.build_error(message, location)
        return None


def parse_table(raw: RawTable, options: DecisionTableOptions) -> DecisionTable:
    policy = raw.resolve_hit_policy(options.hit_policy)
    if not raw.rules:
        raise raw.build_error("the table has no rules")
    for name, name_count in Counter(column.name for column in raw.inputs).most_common(1):
        if name_count > 1:
            raise raw.build_error(f"two inputs are named {quote_value(name)}; merge or rename them")
    if len({column.name for column in raw.outputs}) < len(raw.outputs):
        raise raw.build_error("two outputs have the same name; rename one")
    integer_names = {_resolve_input_name(raw, name) for name in options.integer}
    inputs = [
        build_input_column(
            raw,
            column,
            is_integer=column.name in integer_names,
            is_case_sensitive=options.case_sensitive,
        )
        for column in raw.inputs
    ]
    atom_count = sum(column.axis.atom_count for column in inputs)
    if atom_count * len(raw.rules) > MAX_INDEX_BITS:
        raise raw.build_error(
            f"{len(raw.rules):,} rules times {atom_count:,} distinct values and intervals "
            f"is over the limit of {MAX_INDEX_BITS:,}; divide the table"
        )
    if options.default and len(options.default) != len(raw.outputs):
        names = format_list([quote_value(column.name) for column in raw.outputs])
        raise raw.build_error(
            f"{format_option('default')} needs {format_count(len(raw.outputs), 'value')}, "
            f"one for each output ({names})"
        )
    defaults = options.default or [None] * len(raw.outputs)
    outputs = [parse_output_column(raw, *pair) for pair in zip(raw.outputs, defaults, strict=True)]
    order = _sort_by_priority(raw, outputs) if policy == "priority" else range(len(raw.rules))
    return DecisionTable(raw, policy, inputs, outputs, list(order))


def _resolve_input_name(raw: RawTable, name: str) -> str:
    names = [column.name for column in raw.inputs]
    matches = [name] if name in names else [n for n in names if n.casefold() == name.casefold()]
    if not matches:
        raise raw.build_error(
            f"no input {quote_value(name)} for {format_option('integer')}; "
            f"the inputs are {format_list(list(map(quote_value, names)))}"
        )
    return matches[0]


def _sort_by_priority(raw: RawTable, outputs: list[ParsedOutput]) -> list[int]:
    """Compare the outputs that list their values, from left to right. A tie keeps the order."""
    keys = []
    for column, output in zip(raw.outputs, outputs, strict=True):
        if not output.listed_values:
            continue
        ranks = {value: rank for rank, value in enumerate([*output.listed_values, None])}
        for text, value in zip(column.cells, output.values, strict=True):
            if value not in ranks:
                raise raw.build_cell_error(column, text, "has no priority among the allowed values")
        keys.append([ranks[value] for value in output.values])
    if not keys:
        raise raw.build_error(
            "the hit policy 'priority' needs an output's allowed values, highest priority first; "
            "list them in a row below the header (in DMN, as outputValues)"
        )
    return sorted(range(len(raw.rules)), key=lambda index: [key[index] for key in keys])
