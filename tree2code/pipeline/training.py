"""Read a table, train a tree, and apply the `unseen`, `like` and `cv` options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tree2code.data.training_data import TrainingData, read_training_data
from tree2code.database.detection import is_database_source
from tree2code.database.scan_summary import ScanSummary
from tree2code.errors import InputError
from tree2code.formatting import format_label, format_option, is_valid_text
from tree2code.options import ResetOptions, build_option_error, get_inherited_values
from tree2code.options.data import ColumnOptions, ReadOptions
from tree2code.options.database_source import SourceOptions
from tree2code.options.training import TrainingOptions, TrainingRunOptions
from tree2code.pipeline.identifiers import pin_identifiers
from tree2code.training.trainer import fit_tree
from tree2code.training.tuning import TradeOffPoint
from tree2code.tree import LEAF, Dataset, Label, Tree
from tree2code.tree.features import MAX_EXACT_INTEGER
from tree2code.tree.reindexing import extend_feature, reindex_tree
from tree2code.tree.serialization import read_model
lazy from tree2code.pipeline.database_training import train_on_source
lazy from tree2code.training.diagnostics import diagnose_labels, diagnose_tree
lazy from tree2code.training.evaluation import CrossValidationScore, cross_validate

TRAINING_GROUPS = (
    ReadOptions,
    ColumnOptions,
    TrainingOptions,
    TrainingRunOptions,
    ResetOptions,
    SourceOptions,
)
TUNABLE_OPTIONS = (
    "criterion",
    "splits",
    "min_leaf",
    "max_leaves",
    "search",
    "prune",
    "prune_strength",
)


@dataclass(frozen=True)
class TrainingResult:
    tree: Tree
    data: TrainingData
    cross_validation: CrossValidationScore | None
    fitted_tree: Tree  # indexed as `data` is, whereas `tree` may be reindexed for `like`
    trade_off: list[TradeOffPoint]  # empty unless this run tuned
    scan: ScanSummary | None  # None for data that is read into memory directly

    @property
    def accuracy(self) -> float:
        """The accuracy on the training rows."""
        tree = self.fitted_tree
        errors = tree.counts.totals - tree.counts.get_class_weights(tree.label)
        return float(1 - errors[tree.feature == LEAF].sum() / tree.counts.totals[0])

    def list_label_diagnostics(self) -> list[str]:
        return diagnose_labels(self.fitted_tree, self.data.dataset)

    def list_diagnostics(self) -> list[str]:
        return diagnose_tree(self.fitted_tree, self.data.dataset)


def run_training(data: Any, values: Mapping[str, Any]) -> TrainingResult:
    """`values` holds the options that the caller passed; the `like` model supplies the others."""
    run = TrainingRunOptions.from_values(values)
    like = run.like if isinstance(run.like, Tree | None) else read_model(Path(run.like))
    if like is not None:
        like = _apply_reset(like, values)
    explicit = TrainingOptions.select_values(values)
    inherited = _inherit_options(like, explicit) if like else {}
    options = TrainingOptions(**(inherited | explicit), explicit_names=frozenset(explicit))
    read_options = ReadOptions.from_values(values)
    scan = None
    if is_database_source(data, values):
        table, fitted, scan = train_on_source(data, values, options, like)
    else:
        table = read_training_data(data, read_options, ColumnOptions.from_values(values), like)
    dataset = table.dataset
    unseen = _resolve_unseen_label(run.unseen, like, dataset)
    if unseen is not None and options.monotonic:
        raise InputError(
            f"{format_option('monotonic')} cannot be combined with {format_option('unseen')}, "
            "because a fixed label for unseen categories would break the constraint"
        )
    fitted_tree, trade_off = fitted if scan else fit_tree(dataset, options)
    score = None if run.cv is None else cross_validate(dataset, options, run.cv, unseen)

    tree, stored = fitted_tree, {**fitted_tree.options, **table.options}
    if options.tune:
        stored["tuned"] = tuple(
            n for n in TUNABLE_OPTIONS if n in stored and n not in inherited | explicit
        )
    elif like and like.options.get("tune"):
        stored |= {
            "tune": True,
            "tuned": tuple(n for n in _list_tuned_options(like) if n not in explicit),
        }
    if like is not None:
        tree = _reindex_like(tree, like)
    tree = pin_identifiers(replace(tree.with_unseen_label(unseen), options=stored), like)
    return TrainingResult(tree, table, score, fitted_tree, trade_off if options.tune else [], scan)


def get_hyperparameters(tree: Tree) -> dict[str, Any]:
    """Return the non-default options that reproduce `tree` without tuning."""
    return TrainingOptions.from_values({**tree.options, "tune": False}).get_non_defaults()


def _apply_reset(like: Tree, values: Mapping[str, Any]) -> Tree:
    """Return `like` without the options that `values` resets."""
    recorded = {"unseen": like.unseen_label, **like.options}
    if "max_leaves" in recorded:
        recorded.setdefault("search", "greedy")  # a version 1 model does not record it
    options = get_inherited_values(recorded, values)
    return replace(like, unseen_label=options.pop("unseen", None), options=options)


def _list_tuned_options(like: Tree) -> Sequence[str]:
    """In a version 1 model, tuning may have chosen any option but `max_leaves`."""
    return tuple(like.options.get("tuned", [n for n in TUNABLE_OPTIONS if n != "max_leaves"]))


def _inherit_options(like: Tree, explicit: dict[str, Any]) -> dict[str, Any]:
    """Tuned values are inherited, so that the rules change only as much as the data did.

    An option is dropped if it belongs to another one that is replaced or reset.
    """
    options = TrainingOptions.select_values(like.options)
    dropped = {"tune"}
    if explicit.get("tune") and like.options.get("tune"):
        dropped.update(_list_tuned_options(like))
    prune = explicit.get("prune", options.get("prune"))
    if prune is None or prune != options.get("prune"):
        dropped.add("prune_strength")  # each pruning method has its own scale
    if options.get("search") == "lookahead" and (
        "criterion" in explicit
        or explicit.get("splits") == "multiway"
        or not explicit.get("max_leaves", options.get("max_leaves"))
    ):
        dropped |= {"search", "splits"}
    if "metric" in explicit or explicit.get("balanced"):
        dropped |= {"metric", "balanced"}
    return {name: value for name, value in options.items() if name not in dropped}


def _resolve_unseen_label(label: Label, like: Tree | None, dataset: Dataset) -> Label:
    if label is None and like and like.target == dataset.target and like.unseen_label is not None:
        label = like.classes[like.unseen_label]
    return None if label is None else _convert_label(label, dataset.classes[0])


def _reindex_like(tree: Tree, like: Tree) -> Tree:
    """Existing features, categories and classes keep their indices; new ones follow them."""
    old_features = {feature.name: feature for feature in like.features}
    indices = {name: index for index, name in enumerate(old_features)}
    ordered = sorted(tree.features, key=lambda feature: indices.get(feature.name, len(indices)))
    features = tuple(extend_feature(old_features.get(f.name, f), f) for f in ordered)
    is_compatible = tree.target == like.target and type(tree.classes[0]) is type(like.classes[0])
    classes = tuple(dict.fromkeys((*(like.classes if is_compatible else ()), *tree.classes)))
    return reindex_tree(tree, features, classes)


def _convert_label(label: Label, example: Label) -> Label:
    """Convert the value of `unseen` to the type of `example`."""
    text = format_label(label).strip()
    if isinstance(example, bool):
        if text.lower() not in ("true", "false"):
            raise build_option_error("unseen", "true or false, as the labels are", text)
        return text.lower() == "true"
    if isinstance(example, int):
        digits = text.removeprefix("-")
        if not (digits.isdecimal() and len(digits) < 17 and int(digits) <= MAX_EXACT_INTEGER):
            raise build_option_error("unseen", "an integer, as the labels are", text)
        return int(text)
    if not text or not is_valid_text(text):
        raise build_option_error("unseen", "a non-empty label", text)
    return text
