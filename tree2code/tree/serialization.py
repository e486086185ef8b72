"""Convert a tree to and from its JSON model file."""

import hashlib
import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import astuple, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import numpy.typing as npt

from tree2code.errors import InputError
from tree2code.formatting import escape_text
from tree2code.limits import MAX_MODEL_BYTES
from tree2code.tree.arrays import ClassCounts, RaggedArray, Tree, build_table_tree
from tree2code.tree.features import (
    MAX_EXACT_INTEGER,
    Feature,
    FeatureKind,
    Label,
    TextNormalization,
)
from tree2code.tree.schema import CellRecord, FeatureRecord, ModelDocument, NodeArrays, RuleRecord
from tree2code.tree.table_rules import Cell, TableRule
from tree2code.tree.validation import require_invariant, validate_tree

FORMAT_NAME = "tree2code"
FORMAT_VERSION = 2


@lru_cache(maxsize=1)  # every output of one run needs the hash
def serialize_tree(tree: Tree) -> str:
    """Write one line per feature, rule and array, so that the file is compact and readable."""
    scalars = {
        "format": FORMAT_NAME,
        "version": 1 if _fits_version_1(tree) else FORMAT_VERSION,
        "target": tree.target,
        "classes": tree.classes,
        "unseen_label": tree.unseen_label,
        "options": dict(sorted(tree.options.items())),
    }
    optional = {"outputs": tree.output_names, "identifiers": sorted(tree.identifiers.items())}
    scalars |= {key: value for key, value in optional.items() if value}
    lines = [f'  "{key}": {_dump_json(value)}' for key, value in scalars.items()]
    lines.append(_dump_records("features", map(_build_feature_record, tree.features)))
    if tree.table_rules:
        rules = map(_build_rule_record, tree.table_rules, tree.label[1:].tolist(), strict=True)
        lines.append(_dump_records("rules", rules))
    else:
        lines.append(_dump_nodes(tree))
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _fits_version_1(tree: Tree) -> bool:
    """The oldest sufficient version is written, so that a saved model's hash never changes."""
    has_new_feature = any(
        f.kind is FeatureKind.DATE
        or f.ignore_case
        or f.retired_codes
        or any(name.startswith("uint") for name in f.narrow_types)
        for f in tree.features
    )
    has_list = any(isinstance(value, tuple | list) for value in tree.options.values())
    return not (has_new_feature or has_list or tree.table_rules or tree.identifiers)


def _dump_records(key: str, records: Iterable[object]) -> str:
    lines = ",".join(f"\n    {_dump_json(msgspec.to_builtins(record))}" for record in records)
    return f'  "{key}": [{lines}\n  ]'


def _dump_nodes(tree: Tree) -> str:
    weights = tree.counts.weights
    is_integral = bool(np.all((weights == np.floor(weights)) & (weights < MAX_EXACT_INTEGER)))
    arrays = {
        "parent": tree.parent,
        "feature": tree.feature,
        "cut": np.where(np.isfinite(tree.threshold), tree.threshold, np.array(None)),
        "missing": tree.missing_branch,
        "unseen": tree.unseen_branch,
        "gaps": tree.has_missing.astype(np.int8),
        "label": tree.label,
        "member_sizes": tree.category_codes.sizes,
        "members": tree.category_codes.values,
        "count_sizes": tree.counts.classes.sizes,
        "count_classes": tree.counts.classes.values,
        "count_rows": weights.astype(np.int64) if is_integral else weights,
    }
    lines = ",".join(f'\n    "{key}": {_dump_json(a.tolist(), ",")}' for key, a in arrays.items())
    return f'  "nodes": {{{lines}\n  }}'


def is_model_text(prefix: str) -> bool:
    """Return whether a file that starts with `prefix` is a model, even a reformatted one."""
    pattern = rf'\s*{{.*?"format"\s*:\s*"{FORMAT_NAME}"\s*[,}}]'
    return re.match(pattern, prefix, re.DOTALL) is not None


def compute_model_hash(tree: Tree) -> str:
    """Return the content hash by which generated files identify their model."""
    return hashlib.sha256(serialize_tree(tree).encode()).hexdigest()[:16]


def read_model(path: Path) -> Tree:
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise InputError(f"a model file may have at most {MAX_MODEL_BYTES:,} bytes")
        return deserialize_tree(path.read_bytes())
    except OSError as error:
        raise InputError(f"{escape_text(path)}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{escape_text(path)}: {error}") from None


def deserialize_tree(content: str | bytes) -> Tree:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not a model file, or a damaged one: invalid JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT_NAME:
        raise InputError("not a tree2code model; `train -o MODEL.json` writes one")
    if type(version := document.get("version")) is int and version > FORMAT_VERSION:
        raise InputError(
            f"the model has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade tree2code"
        )
    try:
        tree = _build_model(msgspec.convert(document, ModelDocument))
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"damaged model: wrong type or value: {escape_text(error)}") from None
    validate_tree(tree)
    return tree


def _dump_json(value: object, comma: str = ", ") -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(comma, ": "))


def _build_feature_record(feature: Feature) -> FeatureRecord:
    name, kind, categories, cleaning, *others = (getattr(feature, f.name) for f in fields(feature))
    return FeatureRecord(name, kind, categories, *astuple(cleaning), *others)


def _build_feature(record: FeatureRecord) -> Feature:
    name, kind, categories, trim, drop, decimal, *others = msgspec.structs.astuple(record)
    return Feature(name, kind, categories, TextNormalization(trim, drop, decimal), *others)


def _build_rule_record(rule: TableRule, class_index: int) -> RuleRecord:
    cells = []
    for column, intervals, codes, is_negated, missing in rule.cells:
        bounds: Any = [[b if math.isfinite(b) else None for b in pair] for pair in intervals]
        cells.append(CellRecord(column, tuple(bounds), codes, is_negated, missing))
    return RuleRecord(rule.number, class_index, tuple(cells), rule.description)


def _build_rule(record: RuleRecord, classes: Sequence[Label]) -> TableRule:
    require_invariant(record.label < len(classes), "a class index is out of range")
    cells = []
    for cell in record.cells:
        intervals = tuple(
            (-math.inf if low is None else low, math.inf if high is None else high)
            for low, high in cell.intervals
        )
        cells.append(Cell(cell.feature, intervals, cell.codes, cell.negated, cell.missing))
    return TableRule(record.number, classes[record.label], tuple(cells), record.description)


def _build_model(document: ModelDocument) -> Tree:
    features, classes = tuple(map(_build_feature, document.features)), document.classes
    require_invariant(bool(document.rules) != bool(document.nodes), "it needs 'nodes' or 'rules'")
    if document.nodes:
        tree = _build_tree(document, document.nodes, features)
    else:
        rules = [_build_rule(record, classes) for record in document.rules]
        output_names = document.outputs or [document.target]
        tree = build_table_tree(features, output_names, rules, document.options, classes)
    return replace(tree, identifiers=frozendict(document.identifiers))


def _build_tree(document: ModelDocument, nodes: NodeArrays, features: tuple[Feature, ...]) -> Tree:
    def read_array(key: str, size: int, dtype: type = np.int32) -> npt.NDArray[Any]:
        values = getattr(nodes, key)
        require_invariant(len(values) == size, f"'{key}' has {len(values):,} entries, not {size:,}")
        return np.array(values, dtype)

    def read_ragged_array(sizes_key: str, values_key: str) -> RaggedArray:
        sizes = read_array(sizes_key, node_count)
        return RaggedArray(sizes, read_array(values_key, int(sizes.sum())))

    node_count = len(nodes.parent)
    feature = read_array("feature", node_count)
    require_invariant(feature.max() < len(features), "a feature index is out of range")
    is_numeric = np.array([*(f.is_number for f in features), False])[feature]
    threshold = read_array("cut", node_count, float)
    classes = read_ragged_array("count_sizes", "count_classes")
    return Tree(
        features,
        document.target,
        document.classes,
        parent=read_array("parent", node_count),
        feature=feature,
        threshold=np.where(is_numeric & np.isnan(threshold), np.inf, threshold),
        missing_branch=read_array("missing", node_count),
        unseen_branch=read_array("unseen", node_count),
        has_missing=read_array("gaps", node_count, bool),
        category_codes=read_ragged_array("member_sizes", "members"),
        counts=ClassCounts(classes, read_array("count_rows", len(classes.values), float)),
        label=read_array("label", node_count),
        unseen_label=document.unseen_label,
        options=document.options,
    )
