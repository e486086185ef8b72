"""Check the probabilities of many classes in time that is linear in the nonzero ones.

Each test case is repeated once for each class that its node selects, and returns that one column.
"""

from itertools import chain
from typing import Any

import numpy as np

from tree2code.ir.merging import get_node_outputs
from tree2code.tree import IntArray, Tree
from tree2code.verification.runner import Predictions


class SparseProbabilities:
    def __init__(self, tree: Tree, names: list[str]) -> None:
        """A node selects its own classes, its neighbors' labels and one arbitrary class."""
        node_pairs: Any = get_node_outputs(tree, "shares")
        labels, self.names = tree.predictions.tolist(), names
        self.node_classes: list[list[int]] = []
        self.node_outputs: list[list[float]] = []
        for node, is_terminal in enumerate(tree.is_terminal.tolist()):
            others = [*labels[max(node - 1, 0) : node + 2], node % len(names)]
            probabilities = (
                dict.fromkeys(others, 0.0) | dict(node_pairs[node]) if is_terminal else {}
            )
            self.node_classes.append(list(probabilities))
            self.node_outputs.append(list(probabilities.values()))

    def expand_rows(self, nodes: IntArray) -> tuple[IntArray, IntArray]:
        """Return the number of repetitions of each row, and each repetition's class."""
        classes = [self.node_classes[node] for node in nodes.tolist()]
        return np.array(list(map(len, classes))), np.fromiter(chain.from_iterable(classes), int)

    def format_selector(self, index_column: str, start: int = 0, end: int | None = None) -> str:
        """Return a binary search for the probability column that `index_column` selects."""
        end = len(self.names) if end is None else end
        if end - start == 1:
            return self.names[start]
        middle = (start + end) // 2
        lower = self.format_selector(index_column, start, middle)
        upper = self.format_selector(index_column, middle, end)
        return f"CASE WHEN {index_column} < {middle} THEN {lower} ELSE {upper} END"

    def group_values(self, values: list[Any], counts: IntArray) -> Predictions:
        ends = np.cumsum(counts).tolist()
        actual = [values[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        return Predictions("the probability columns", self.node_outputs, actual)
