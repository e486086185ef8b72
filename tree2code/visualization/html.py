"""The model as one offline page: a form, a tree that zooms, and its rules as sentences."""

import math
from typing import Any

import numpy as np

from tree2code.formatting import escape_text
from tree2code.ir.descriptions import describe_value
from tree2code.tree import LEAF, Feature, FeatureKind, FloatArray, Tree
from tree2code.tree.features import MISSING_MARKERS, PADDING, fold_case
from tree2code.tree.table_rules import Cell
from tree2code.visualization import colors, layout
from tree2code.visualization.layout import Sizes, truncate_text
from tree2code.visualization.markup import ENVIRONMENT
from tree2code.visualization.node_summary import NodeSummaries
from tree2code.visualization.sentences import serialize_rules
from tree2code.visualization.svg import render_diagram


def render_html(tree: Tree) -> str:
    nodes = NodeSummaries(tree, names_target=True)
    importances = [] if nodes.is_table else compute_importances(tree).tolist()
    leaves = np.flatnonzero(tree.feature == LEAF).tolist()
    has_diagram = tree.leaf_count <= layout.SMALL_TREE_LEAVES and not nodes.is_table
    return ENVIRONMENT.get_template("page.html.j2").render(
        tree=tree,
        nodes=nodes,
        labels=[describe_value(label) for label in tree.classes if label is not None],
        legend=colors.select_legend_classes(tree),
        used_features={column: nodes.feature_names[column] for column in tree.used_features},
        importances={column: importances[column] for column in tree.used_features if importances},
        correct_rows=math.fsum(nodes.correct_rows[leaf] for leaf in leaves),
        is_weighted="weight" in tree.options or bool((tree.counts.weights % 1).any()),
        example_leaf=max(leaves, key=lambda leaf: nodes.rows[leaf] - nodes.correct_rows[leaf]),
        diagram=render_diagram(nodes, tree.depth, tree.leaf_count) if has_diagram else None,
        model={
            "features": [_serialize_feature(feature) for feature in tree.features],
            "featureNames": nodes.feature_names,
            "missingMarkers": MISSING_MARKERS,
            "padding": PADDING,
            "classes": [
                {
                    "name": nodes.class_names[index],
                    "outcome": nodes.describe_outcome(label),
                    "color": colors.get_color(index),
                    "tint": colors.get_tint(index),
                }
                for index, label in enumerate(tree.classes)
            ],
            "initialDepth": layout.select_initial_depth(tree),
            "sizes": {
                "row": Sizes.row_height,
                "box": Sizes.box_height,
                "connector": Sizes.connector,
            },
            "nodes": _serialize_nodes(nodes),
            "table": _serialize_table(nodes) if nodes.is_table else None,
            **serialize_rules(nodes),
        },
    )


def compute_importances(tree: Tree) -> FloatArray:
    """Return each feature's fraction of the total information gain on the training rows."""
    counts = tree.counts
    bits = counts.weights * np.log2(counts.totals[counts.classes.segment_indices] / counts.weights)
    entropy = np.add.reduceat(bits, counts.classes.offsets[:-1])
    node_gains = entropy - np.bincount(tree.parent[1:], entropy[1:], tree.node_count)
    is_split = tree.feature != LEAF
    gains = np.bincount(tree.feature[is_split], node_gains[is_split].clip(0), len(tree.features))
    return np.asarray(gains / (gains.sum() or 1), np.float64)


def _serialize_feature(feature: Feature) -> dict[str, Any]:
    """Return what the form needs to reproduce `Feature.encode_value`."""
    codes: dict[str | float, int] = {}
    suggestions = []
    for code, category in enumerate(feature.categories):
        # An input element cannot hold a line break, so the form accepts the escaped spelling.
        if feature.kind is FeatureKind.TEXT and {"\n", "\r"} & set(str(category)):
            category = escape_text(category)
            codes[fold_case(category) if feature.ignore_case else category] = code
        suggestions.append(category)
    return {
        **vars(feature.cleaning),
        "kind": feature.kind.name.lower(),
        "ignoreCase": feature.ignore_case,
        "suggestions": suggestions,
        "codes": list((codes | feature.spellings).items()),
    }


def _serialize_nodes(nodes: NodeSummaries) -> dict[str, Any]:
    tree = nodes.tree
    boxes = [box for _, box in sorted(layout.compute_layout(nodes, tree.depth).items())]
    texts = sorted({*(box.title, box.support, box.edge) for box in boxes})
    return {
        "parent": nodes.parent,
        "firstChild": nodes.first_child,
        "feature": nodes.feature,
        "threshold": list(map(_serialize_bound, tree.threshold.tolist())),
        "missingBranch": tree.missing_branch.tolist(),
        "unseenBranch": tree.unseen_branch.tolist(),
        "categoryCodes": tree.category_codes.to_tuples(),
        "prediction": tree.predictions.tolist(),
        "leafCount": nodes.leaf_counts,
        "classBar": [] if nodes.is_table else colors.compute_class_bars(tree),
        "truncatedTexts": [(t, truncate_text(t)) for t in texts if t != truncate_text(t)],
        **{key: [getattr(b, key) for b in boxes] for key in ("left", "width", "support", "edge")},
    }


def _serialize_table(nodes: NodeSummaries) -> dict[str, Any]:
    return {
        "title": nodes.get_title(0),
        "ruleIds": [None, *nodes.rule_ids[1:]],
        "cells": [list(map(_serialize_cell, rule.cells)) for rule in nodes.tree.table_rules[:-1]],
    }


def _serialize_cell(cell: Cell) -> Cell:
    intervals: Any = [list(map(_serialize_bound, bounds)) for bounds in cell.intervals]
    return cell._replace(intervals=intervals)


def _serialize_bound(bound: float) -> float | None:
    """JSON has no infinity."""
    return bound if math.isfinite(bound) else None
