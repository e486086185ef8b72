"""The public `Model` class."""

from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tree2code.formatting import format_count, quote_value
from tree2code.tree import FloatArray, IntArray, Label, Tree
from tree2code.tree.routing import Router
from tree2code.tree.serialization import read_model
lazy from tree2code.pipeline.evaluation import evaluate_tree
lazy from tree2code.pipeline.file_ownership import save_model
lazy from tree2code.pipeline.inspection import show_tree
lazy from tree2code.pipeline.prediction import read_rows
lazy from tree2code.training.evaluation import CrossValidationScore, Evaluation
lazy from tree2code.visualization.notebook import render_notebook_html

type StrPath = str | PathLike[str]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained tree. `data` is a path, a data frame, a dict of columns or a list of dicts.

    Methods that take `data` also take the reader's options, such as `sheet` or `delimiter`.
    """

    tree: Tree
    left_out: dict[str, str] = field(default_factory=dict)  # excluded column -> reason
    held_out: "CrossValidationScore | None" = None  # noqa: UP037  # `dataclass` would import it
    # The dialect, table and column types of the database on which the model was trained.
    _source_defaults: frozendict[str, Any] = frozendict()

    @property
    def target(self) -> str:
        return self.tree.target

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.tree.features)

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.tree.classes

    @property
    def n_leaves(self) -> int:
        return self.tree.leaf_count

    @property
    def depth(self) -> int:
        return self.tree.depth

    def predict(self, data: Any, **options: Any) -> list[Label]:
        """Return one label per row: a tuple for several outputs, and None if no rule matches."""
        class_indices = self.tree.predictions[self._route_rows(data, options)]
        labels: list[Label] = np.fromiter(self.classes, object)[class_indices].tolist()
        return labels

    def predict_proba(self, data: Any, **options: Any) -> FloatArray:
        """Return the class probabilities, with one column for each of `classes`."""
        return self.tree.probabilities.to_dense(self._route_rows(data, options), len(self.classes))

    def rule_ids(self, data: Any, **options: Any) -> IntArray:
        """Return the id of the rule that matches each row."""
        return self.tree.rule_ids.take(self._route_rows(data, options))

    def evaluate(self, data: Any, **options: Any) -> Evaluation:
        """Return accuracy, the confusion matrix, precision and recall on labeled rows."""
        return evaluate_tree(self.tree, data, options)

    def show(self, format: str = "text", data: Any = None, **options: Any) -> str:
        """Render as text, rules, dict, gains (which needs `data`), dot, mermaid, svg or html."""
        return show_tree(self.tree, format, data, options)

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Write the JSON model file. `force` replaces a file that tree2code did not write."""
        save_model(self.tree, Path(path), force=force)

    def _route_rows(self, data: Any, options: dict[str, Any]) -> IntArray:
        rows = read_rows(self.tree, data, options)
        return self._router(rows.columns, rows.row_count)

    @cached_property
    def _router(self) -> Router:
        return Router(self.tree)

    def __repr__(self) -> str:
        size = f"{format_count(self.n_leaves, 'leaf', 'leaves')}, depth {self.depth}"
        size = self.tree.summary if self.tree.table_rules else size
        return f"<tree2code.Model of {quote_value(self.target)}: {size}>"

    def _repr_html_(self) -> str:
        return render_notebook_html(self.tree)


def load_tree(model: Model | StrPath) -> Tree:
    return model.tree if isinstance(model, Model) else read_model(Path(model))
