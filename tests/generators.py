"""Seeded tables and trees with edge cases for a code generator."""

import math
import random

import numpy as np

import tree2code
from tree2code.tree import (
    LEAF,
    NO_BRANCH,
    ClassCounts,
    Feature,
    FeatureKind,
    RaggedArray,
    TextNormalization,
    Tree,
)
from tree2code.tree.serialization import deserialize_tree, serialize_tree

TEXTS = (
    *('12" pan', "o'clock", "dir\\", "c\\temp", "*/", "/*", "??/", "???", "{{ x }}", "{% y %}"),
    *("{#", "${x}", "100%", "%s", "晴朗", "two\nlines", "cr\rhere", "tab\there", "😀", "😁"),
    *("rose", "Rose", "rosé", "rose ", " rose", "NA", "None", "?", "null", "--", "; drop", "\\'"),
    *("</script>", "-->", "]", '"""', "# noqa", "type: int", "\x1b[31m", "\u202eabc", "\u2028"),
    *("missing", "unseen", "MISSING", "007", "7", "1_0", "ß", "ss", "µ", "μ", "`", ":x", "$1"),
)
NAMES = (
    *("unit price", "unit-price", "Unit_Price", "2nd", "class", "int", "order", "errno", "label"),
    *("input", "größe", "天气", "row", "math", "float", "select", "linux", "I", "PI", "x²", "ﬁ"),
    *("fi", 'a"b', "a'b", "a`b", "a\\b", "*/", "??/", "100%", "predict", "parse_age", "age", "t"),
    *("age_group", "n", "_", "__debug__", "coding: rot13", "a.b", "rule_id", "prediction", "[x]"),
)
DOUBLES = (
    *(0.0, 0.1, 0.2, 0.1 + 0.2, 0.3, -0.1, 1.0, 2.5, -7.0, 578.453913, 1234567.1, 1234567.3),
    *(1700000001.0, 1700000003.0, 2.0**53, 2.0**53 + 2, 1e-300, 5e-324, 1e300, 1e22, 1e23, -1e120),
    *(math.nextafter(1.0, 2), 1.7976931348623157e308, -1.7976931348623157e308, 16777217.0, 1e-90),
)


def _draw_double(rng):
    if rng.random() < 0.5:
        return rng.choice(DOUBLES)
    return float(f"{rng.gauss(0, 1) * 10 ** rng.randint(-6, 9):.{rng.randint(1, 17)}g}")


def _draw_labels(rng):
    kind = rng.random()
    if kind < 0.15:
        return [False, True]
    if kind < 0.35:
        return rng.sample([-3, 0, 1, 2, 5, 40000, 2**40], rng.randint(2, 4))
    return [
        "plain",
        *rng.sample([text for text in TEXTS if text == text.strip()], rng.randint(1, 3)),
    ]


def generate_table(seed):
    """Return a dict of typed columns; the last is the target."""
    rng = random.Random(seed)
    row_count = rng.randint(4, 40)
    table = {}
    for name in rng.sample(NAMES, rng.randint(1, 5)):
        kind = rng.random()
        if kind < 0.45:
            values = [_draw_double(rng) for _ in range(rng.randint(2, 12))]
            values += [math.inf, -math.inf] if rng.random() < 0.15 else []
        elif kind < 0.85:
            values = ["plain", *rng.sample(TEXTS, rng.randint(1, 6))]
        else:
            values = rng.choice([[False, True], ["no", "yes"], ["F", "T"]])
        cells = values + [None] * (rng.random() < 0.4)
        table[name] = [values[0], *rng.choices(cells, k=row_count - 1)]
    labels = _draw_labels(rng)
    table["what {{ to }} */ say"] = [labels[0], *rng.choices(labels, k=row_count - 1)]
    return table


def train_random_model(seed):
    """Return a model learned from `generate_table`, under options that vary with the seed."""
    rng, table = random.Random(-seed), generate_table(seed)
    *names, target = table
    options = rng.choice([{}, {}, {"splits": "binary"}, {"max_depth": 2}, {"balanced": True}])
    if rng.random() < 0.25 and isinstance(table[target][0], str):
        options["unseen"] = "review"
    texts = [name for name in names if isinstance(table[name][0], str)]
    return tree2code.train(table, features=names, categorical=texts, **options)


def _draw_feature(name, rng):
    kind = rng.choice(
        [
            FeatureKind.NUMBER,
            FeatureKind.NUMBER,
            FeatureKind.TEXT,
            FeatureKind.TEXT,
            FeatureKind.INTEGER,
            FeatureKind.BOOLEAN,
        ]
    )
    if kind in (FeatureKind.NUMBER, FeatureKind.INTEGER):
        cleaning = rng.choice(
            [TextNormalization()] * 4
            + [TextNormalization("", ".", ","), TextNormalization("", ",$")]
        )
        pool = [-5, 0, 1, 2, 3, 7, 70000, *([2**40] if rng.random() < 0.2 else [])]
        categories = (
            () if kind is FeatureKind.NUMBER else sorted(rng.sample(pool, rng.randint(2, 5)))
        )
        return Feature(name, kind, tuple(categories), cleaning, ("float",), rng.random() < 0.2)
    trim = rng.choice(["", "", "", " ", " \t\u00a0"])
    if kind is FeatureKind.BOOLEAN:
        return Feature(name, kind, rng.choice([("no", "yes"), ("F", "T")]), TextNormalization(trim))
    texts = [text for text in TEXTS if text == text.strip(trim)]
    return Feature(
        name, kind, tuple(sorted(rng.sample(texts, rng.randint(2, 7)))), TextNormalization(trim)
    )


def _draw_split(feature, rng):
    """Return a threshold, the routes of missing and unseen values, and each branch's categories."""
    if feature.is_number:
        if rng.random() < 0.1:
            return math.inf, 1, NO_BRANCH, [[], []]
        threshold = _draw_double(rng)
        return (
            math.copysign(min(abs(threshold), 1e308), threshold) + 0.0,
            rng.randrange(2),
            NO_BRANCH,
            [[], []],
        )
    codes = rng.sample(range(len(feature.categories)), rng.randint(2, len(feature.categories)))
    width = rng.randint(2, len(codes))
    category_codes = [sorted(codes[branch::width]) for branch in range(width)]
    missing, unseen = (rng.choice([NO_BRANCH, NO_BRANCH, rng.randrange(width)]) for _ in range(2))
    if rng.random() < 0.2:
        missing, category_codes = width, [*category_codes, []]
    return math.nan, missing, unseen, category_codes


def generate_random_model(seed):
    """Return a tree with arbitrary routes, dead branches and every kind of text normalization."""
    rng = random.Random(seed)
    features = tuple(_draw_feature(name, rng) for name in rng.sample(NAMES, rng.randint(1, 4)))
    classes = tuple(sorted(_draw_labels(rng)))
    parent, category_codes, nodes = [-1], [[]], []
    max_nodes = rng.randint(1, 60)
    for node, _ in enumerate(parent):
        if len(parent) > max_nodes or (node and rng.random() < 0.3):
            nodes.append((LEAF, math.nan, NO_BRANCH, NO_BRANCH))
            continue
        column = rng.randrange(len(features))
        *routes, branches = _draw_split(features[column], rng)
        nodes.append((column, *routes))
        parent += [node] * len(branches)
        category_codes += branches
    counts = np.array([[rng.choice([0, 0, 1, 2, 7.5]) for _ in classes] for _ in parent])
    counts[counts.sum(axis=1) == 0, 0] = 1
    feature, threshold, missing, unseen = map(np.array, zip(*nodes, strict=True))
    tree = Tree(
        features,
        rng.choice(TEXTS),
        classes,
        np.array(parent),
        feature,
        threshold,
        missing,
        unseen,
        has_missing=missing != NO_BRANCH,
        category_codes=RaggedArray(
            np.array([*map(len, category_codes)]),
            np.array([c for m in category_codes for c in m], int),
        ),
        counts=ClassCounts.from_dense(counts),
        label=counts.argmax(axis=1),
        unseen_label=0 if rng.random() < 0.2 else None,
    )
    return tree2code.Model(deserialize_tree(serialize_tree(tree)))
