"""Convert rules to the node table of `c_batch`, in which every split is one comparison."""

import math
from typing import NamedTuple

from tree2code.ir.merging import Leaf, Rule, Split
from tree2code.targets.c.literals import format_integer, format_threshold
from tree2code.targets.c.symbols import MISSING_DATE, Interface, convert_day
from tree2code.tree import FeatureKind, Tree
from tree2code.tree.number_types import NUMBER_TYPES

MAX_LANES = 10  # about as many rows as a processor has registers for
MAX_COPIED_VALUES = 1024  # bounds the stack memory of the lanes

# The inclusive upper bound of an interval of integer values, and the node that it leads to.
type Segment = tuple[float, int]


class TableNode(NamedTuple):
    """`missing`, `left` and `right` are node indices."""

    column: int
    threshold: float
    missing: int
    left: int
    right: int


class NodeTable(NamedTuple):
    """All-numeric inputs are read in place; others are first copied to an array."""

    value_type: str
    lane_count: int  # the number of rows that are traversed together
    columns: list[int]
    nodes: list[tuple[str, str, int, int, int]]


def build_node_table(tree: Tree, root: Split, interface: Interface) -> NodeTable:
    members, is_in_place, c_type = interface.members, interface.is_numeric, interface.c_type
    nodes = _build_nodes(tree, root, interface)
    columns = sorted({node.column for node in nodes})
    if is_in_place:
        value_type = interface.number_type
    elif any(members[column].is_floating for column in columns):
        value_type = "double"
    else:
        is_wide = any(members[column].underlying_type == "int64_t" for column in columns)
        value_type = "int64_t" if is_wide else "int32_t"

    def format_node_threshold(node: TableNode) -> str:
        if is_in_place:
            return format_threshold(float(node.threshold), c_type)
        if value_type != "double":
            return format_integer(math.floor(node.threshold))
        if members[node.column].is_floating:
            return format_threshold(NUMBER_TYPES[c_type].floor(node.threshold), "double")
        return repr(float(node.threshold))

    offsets = {
        c: f"offsetof({interface.prefix}_input, {members[c].name})" if is_in_place else str(index)
        for index, c in enumerate(columns)
    }
    return NodeTable(
        value_type,
        MAX_LANES if is_in_place else max(min(MAX_LANES, MAX_COPIED_VALUES // len(columns)), 2),
        columns,
        [(format_node_threshold(n), offsets[n.column], n.missing, n.left, n.right) for n in nodes],
    )


def _build_nodes(tree: Tree, root: Split, interface: Interface) -> list[TableNode]:
    """The classes come first, then the root. A categorical split becomes a binary search."""
    class_indices = {label: index for index, label in enumerate(tree.classes)}
    nodes = [TableNode(root.column, 0, i, i, i) for i in range(len(class_indices) + 1)]
    pending = [root]
    node_indices = {root: len(class_indices)}  # the splits of a decision table share children
    lowest, *_, highest = NUMBER_TYPES[interface.c_type].extremes

    def allocate_node() -> int:
        nodes.append(nodes[0])
        return len(nodes) - 1

    def enqueue_rule(rule: Rule) -> int:
        if isinstance(rule, Leaf):
            return class_indices[rule.value]
        if rule not in node_indices:
            node_indices[rule] = allocate_node()
            pending.append(rule)
        return node_indices[rule]

    def build_search(column: int, segments: list[Segment], index: int) -> int:
        middle = len(segments) // 2
        left, right = (
            half[0][1] if len(half) == 1 else build_search(column, half, allocate_node())
            for half in (segments[:middle], segments[middle:])
        )
        nodes[index] = TableNode(column, segments[middle - 1][0], left, left, right)
        return index

    for split in pending:
        index, member = node_indices[split], interface.members[split.column]
        default = enqueue_rule(split.default)
        if not split.is_numeric:
            children: dict[int, int] = {}
            for condition, rule in split.branches:
                codes = (*condition.codes, -2) if condition.missing else condition.codes
                children |= dict.fromkeys((member.values[c] for c in codes), enqueue_rule(rule))
            build_search(split.column, _build_segments(children, default), index)
            continue
        condition, rule = split.branches[0]
        child, threshold = enqueue_rule(rule), condition.cut
        left, right = (child, default) if condition.op == "<=" else (default, child)
        missing = child if condition.missing else default
        if member.feature.kind is FeatureKind.DATE:
            bound = convert_day(math.floor(min(threshold, 2**31)))
            segments = [(MISSING_DATE, missing), (bound, left), (math.inf, right)]
            build_search(split.column, segments, index)
        elif lowest <= threshold < highest:
            nodes[index] = TableNode(split.column, threshold, missing, left, right)
        else:
            present = right if threshold < lowest else left
            nodes[index] = TableNode(split.column, 0, missing, present, present)
    return nodes


def _build_segments(children: dict[int, int], default: int) -> list[Segment]:
    segments: list[Segment] = []
    for value in sorted(children):
        previous = min(value - 1, math.nextafter(value, -math.inf))  # also below it as a double
        if not segments or segments[-1][0] < previous:
            segments.append((previous, default))
        elif segments[-1][1] == children[value]:
            segments.pop()
        segments.append((value, children[value]))
    return [*segments, (math.inf, default)]
