"""The result columns of a query: their values at each node, and their literals."""

import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, NamedTuple

from tree2code.database.dialect import Dialect, StorageType
from tree2code.database.values_clause import format_value
from tree2code.formatting import format_number
from tree2code.ir.merging import get_node_outputs
from tree2code.ir.program import Program
from tree2code.targets.sql.options import SqlOptions
from tree2code.targets.sql.symbols import SqlSymbols

VALUE_TYPES: dict[type, StorageType] = {
    str: "text", float: "double", int: "integer", bool: "boolean",
}  # fmt: skip
MAX_LITERAL_LENGTH = 90
MAX_DIVIDED_LENGTH = 4000  # SQL Server truncates a longer concatenation


class NodeProbabilities(dict[int, float]):
    """One class's nonzero probabilities, by node."""

    def __missing__(self, node: int) -> float:
        return 0.0


class ResultColumn(NamedTuple):
    name: str
    storage_type: StorageType
    node_values: Any  # indexed by node: a sequence, or NodeProbabilities


def list_result_columns(program: Program[SqlOptions], symbols: SqlSymbols) -> list[ResultColumn]:
    """Return one column for each of `symbols.results`."""
    tree, columns = program.tree, []
    if program.options.rule_id:
        columns.append(ResultColumn(symbols.rule_id, "integer", get_node_outputs(tree, "rule_id")))
    if symbols.probabilities:
        by_class: dict[int, NodeProbabilities] = defaultdict(NodeProbabilities)
        node_pairs: Any = get_node_outputs(tree, "shares")
        for node in tree.is_terminal.nonzero()[0].tolist():
            for class_index, probability in node_pairs[node]:
                by_class[class_index][node] = probability
        names = enumerate(symbols.probabilities)
        columns += (ResultColumn(name, "double", by_class[index]) for index, name in names)
    if program.options.reasons:
        columns.append(ResultColumn(symbols.reason, "text", get_node_outputs(tree, "reason")))
    labels: Any = get_node_outputs(tree, "label")
    for index, (name, output) in enumerate(zip(symbols.predictions, tree.outputs, strict=True)):
        values = [label and label[index] for label in labels] if tree.output_names else labels
        columns.append(ResultColumn(name, VALUE_TYPES[output.type], values))
    return columns


def build_formatter(
    dialect: Dialect, column: ResultColumn, symbols: SqlSymbols
) -> Callable[[Any], str]:
    """Return a function that gives a value's literal. A double still needs `to_double`."""
    if column.name == symbols.reason:
        return partial(_format_sentence, dialect)
    is_probability = isinstance(column.node_values, NodeProbabilities)
    if column.storage_type == "double" and (is_probability or _fit_decimal(column.node_values)):
        return cache(lambda value: "NULL" if value is None else dialect.format_double(value))
    return cache(partial(format_value, dialect))


def _fit_decimal(values: Iterable[float | None]) -> bool:
    """Whether the DECIMAL type that the literals have in common converts exactly to a double."""
    parts = [format_number(abs(value)).partition(".") for value in {*values} if value is not None]
    return sum(max(len(part[index]) for part in parts) for index in (0, 2)) <= 15


def _format_sentence(dialect: Dialect, text: str) -> str:
    """A long sentence is a concatenation, so that its line can be wrapped."""
    if not MAX_LITERAL_LENGTH < len(text) <= MAX_DIVIDED_LENGTH:
        return dialect.format_string(text)
    pieces = textwrap.wrap(
        text,
        MAX_LITERAL_LENGTH - 20,
        expand_tabs=False,
        replace_whitespace=False,
        drop_whitespace=False,
    )
    opening, separator, closing = dialect.concatenation
    return opening + separator.join(map(dialect.format_string, pieces)) + closing
