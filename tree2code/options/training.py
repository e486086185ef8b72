"""The options of the learner."""

import math
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from msgspec import Meta

from tree2code.errors import InputError
from tree2code.formatting import format_choices, format_label, format_option
from tree2code.options import ColumnName, Options, PositiveInt, build_option_error, declare_option

Criterion = Literal["entropy", "gain-ratio", "gini"]
SplitKind = Literal["multiway", "binary"]
PruneMethod = Literal["error", "cost"]

MAX_DEFAULT_LOOKAHEAD_LEAVES = 256
MAX_LOOKAHEAD_LEAVES = 4096
MAX_LOOKAHEAD_CLASSES = 256
COST_LIMITS = (1e-6, 1e6)


@dataclass(frozen=True, kw_only=True)
class TrainingOptions(Options):
    """Hyperparameters. The defaults are plain ID3."""

    title = "Training"

    criterion: Criterion = declare_option("entropy", "The split criterion.", "NAME")
    splits: SplitKind = declare_option(
        "multiway", "One branch per category, or two subsets.", "KIND"
    )
    max_depth: Annotated[int, Meta(ge=0)] | None = declare_option(
        None, "At most N splits on any path.", "N"
    )
    min_leaf: PositiveInt = declare_option(1, "At least N rows in each leaf.", "N")
    max_leaves: PositiveInt | None = declare_option(None, "At most N leaves.", "N")
    search: Literal["greedy", "lookahead"] | None = declare_option(
        None, "How splits are chosen; lookahead is the default under a leaf budget.", "METHOD"
    )
    prune: PruneMethod | None = declare_option(
        None, "Error-based or cost-complexity pruning.", "METHOD"
    )
    prune_strength: Annotated[float, Meta(ge=0, le=sys.float_info.max)] | None = declare_option(
        None, "A higher value gives a smaller tree.", "X"
    )
    balanced: bool = declare_option(False, "Give every class the same total weight.")
    positive: str | int | bool | None = declare_option(
        None, "The class to detect. Implies the metric f1 unless another is set.", "LABEL"
    )
    metric: Literal["accuracy", "balanced-accuracy", "f1"] | None = declare_option(
        None, "The score to maximize.", "NAME"
    )
    cost: tuple[str, ...] = declare_option(
        (), "Misclassifying a row of LABEL costs N, and any other row 1.", "LABEL=N"
    )
    root: ColumnName | None = declare_option(None, "Split on FEATURE first.", "FEATURE")
    monotonic: tuple[str, ...] = declare_option(
        (), "A higher FEATURE never loses LABEL; with :-LABEL, never gains it.", "FEATURE:+LABEL"
    )
    tune: bool = declare_option(False, "Find the smallest accurate tree by cross-validation.")
    # The options that the caller passed. Tuning keeps them fixed, even at their default values.
    explicit_names: frozenset[str] = field(default=frozenset(), compare=False)

    def __post_init__(self) -> None:
        if isinstance(costs := getattr(self, "cost", None), Mapping):
            pairs = tuple(f"{format_label(label)}={cost}" for label, cost in costs.items())
            object.__setattr__(self, "cost", pairs)
        super().__post_init__()
        if self.prune_strength is not None and self.prune is None:
            methods = [format_option("prune", method) for method in ("error", "cost")]
            raise InputError(f"{format_option('prune_strength')} needs {format_choices(methods)}")
        for text in self.monotonic:
            if not re.search(r".:[+-].", text, re.DOTALL):
                raise build_option_error("monotonic", "FEATURE:+LABEL or FEATURE:-LABEL", text)
        if len(self.costs) < len(self.cost):
            raise InputError(f"{format_option('cost')} gives a label two costs")
        is_lookahead = self.search == "lookahead"
        if (
            is_lookahead
            and not self.tune
            and not 0 < (self.max_leaves or 0) <= MAX_LOOKAHEAD_LEAVES
        ):
            raise InputError(
                f"{format_option('search', 'lookahead')} needs {format_option('tune', True)}, or "
                f"{format_option('max_leaves')} of at most {MAX_LOOKAHEAD_LEAVES:,}"
            )
        for first, second, is_conflict in (
            ("search", "splits", is_lookahead and self.has_explicit_multiway),
            ("metric", "balanced", self.balanced and self.metric in ("accuracy", "f1")),
            ("metric", "cost", self.cost and self.metric == "f1"),
            ("root", "max_depth", self.root is not None and self.max_depth == 0),
            ("root", "max_leaves", self.root is not None and self.max_leaves == 1),
        ):
            if is_conflict:
                names = [format_option(name, getattr(self, name)) for name in (first, second)]
                raise InputError(f"{names[0]} cannot be combined with {names[1]}")

    @property
    def has_explicit_multiway(self) -> bool:
        return self.splits == "multiway" and "splits" in self.explicit_names

    @property
    def resolved_metric(self) -> str:
        if self.balanced:
            return "balanced-accuracy"
        return self.metric or ("accuracy" if self.positive is None or self.cost else "f1")

    @property
    def costs(self) -> dict[str, float]:
        """`cost`, parsed."""
        costs, (low, high) = {}, COST_LIMITS
        for text in self.cost:
            label, _, number = text.rpartition("=")
            try:
                costs[label] = float(number)
            except ValueError:
                costs[label] = math.nan
            if not (label and low <= costs[label] <= high):
                raise build_option_error("cost", f"LABEL=N with N from {low:g} to {high:g}", text)
        return costs

    def select_search(self, class_count: int) -> Literal["greedy", "lookahead"]:
        """By default, an option that only greedy growth honors selects it."""
        if self.search == "lookahead" and class_count > MAX_LOOKAHEAD_CLASSES:
            raise InputError(
                f"{format_option('search', 'lookahead')} allows {MAX_LOOKAHEAD_CLASSES} classes, "
                f"and the table has {class_count:,}"
            )
        has_criterion = self.criterion != "entropy" or "criterion" in self.explicit_names
        has_budget = (
            self.tune
            if self.max_leaves is None
            else self.max_leaves <= MAX_DEFAULT_LOOKAHEAD_LEAVES
        )
        is_supported = (
            not has_criterion
            and not self.has_explicit_multiway
            and class_count <= MAX_LOOKAHEAD_CLASSES
        )
        return self.search or ("lookahead" if has_budget and is_supported else "greedy")


@dataclass(frozen=True, kw_only=True)
class TrainingRunOptions(Options):
    """The steps that surround the learner in one run of `train`."""

    title = "Training"

    unseen: str | int | bool | None = declare_option(
        None, "Predict LABEL for a category that a split did not see in training.", "LABEL"
    )
    like: Any = declare_option(
        None, "Keep this model's options, features, types and category codes.", "OLD.json"
    )
    cv: Annotated[int, Meta(ge=2)] | None = declare_option(
        None, "Report K-fold cross-validated accuracy.", "K"
    )


@dataclass(frozen=True, kw_only=True)
class EvaluationOptions(Options):
    title = "Options"

    by_rule: bool = declare_option(False, "Also give each rule's coverage, precision and lift.")
