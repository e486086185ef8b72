"""Reindex a tree's features, categories and classes without changing any prediction."""

from dataclasses import replace

import numpy as np

from tree2code.tree.arrays import LEAF, ClassCounts, RaggedArray, Tree
from tree2code.tree.features import Feature, FeatureKind, Label


def reindex_tree(tree: Tree, features: tuple[Feature, ...], classes: tuple[Label, ...]) -> Tree:
    """`features` and `classes` must contain every name, category and label of `tree`."""
    feature_indices = {feature.name: index for index, feature in enumerate(features)}
    feature_map = np.array([*(feature_indices[feature.name] for feature in tree.features), LEAF])
    class_indices = {label: index for index, label in enumerate(classes)}
    class_map = np.array([class_indices[label] for label in tree.classes])

    code_map = [
        code if old.kind is FeatureKind.BOOLEAN else features[index].codes[category]
        for old, index in zip(tree.features, feature_map, strict=False)
        for code, category in enumerate(old.categories)
    ]
    code_offsets = np.cumsum([0, *(len(feature.categories) for feature in tree.features)])
    nodes = tree.category_codes.segment_indices
    old_codes = code_offsets[tree.feature[tree.parent[nodes]]] + tree.category_codes.values
    codes = np.array(code_map, np.int64)[old_codes]

    counts = tree.counts
    count_classes = class_map[counts.classes.values]
    order = np.lexsort((count_classes, counts.classes.segment_indices))
    return replace(
        tree,
        features=features,
        classes=classes,
        feature=feature_map[tree.feature],
        category_codes=RaggedArray(tree.category_codes.sizes, codes[np.lexsort((codes, nodes))]),
        counts=ClassCounts(
            RaggedArray(counts.classes.sizes, count_classes[order]), counts.weights[order]
        ),
        label=class_map[tree.label],
        unseen_label=None if tree.unseen_label is None else int(class_map[tree.unseen_label]),
    )


def extend_feature(old: Feature, new: Feature) -> Feature:
    """Return `new` with the categories of `old` first, so that their stable codes are preserved."""
    if old.kind is not new.kind or new.is_number:
        return new
    if new.kind is FeatureKind.BOOLEAN:
        return replace(new, categories=old.categories)
    kept_codes: dict[int, None] = {}
    retired_codes = list(old.retired_codes)
    for category, stable_code in zip(old.categories, old.stable_codes, strict=True):
        code = int(new.encode_value(category))
        if code < new.missing_code and code not in kept_codes:
            kept_codes[code] = None
        elif new.kind is FeatureKind.TEXT:
            retired_codes.append(stable_code)
    codes = kept_codes | dict.fromkeys(range(new.missing_code))
    categories = tuple(new.categories[code] for code in codes)
    return replace(new, categories=categories, retired_codes=tuple(sorted(retired_codes)))
