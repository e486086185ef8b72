"""Trees for the visualization and comparison tests, and an interpreter of printed rules."""

import math
import operator
import re
from dataclasses import dataclass, replace

import numpy as np

import tree2code
from tests.support import ROOT
from tree2code.tree import (
    LEAF,
    NO_BRANCH,
    ClassCounts,
    Feature,
    FeatureKind,
    RaggedArray,
    TextNormalization,
    Tree,
    route_rows,
)
from tree2code.tree.arrays import build_table_tree
from tree2code.tree.serialization import deserialize_tree, serialize_tree
from tree2code.tree.table_rules import DEFAULT_RULE_NUMBER, Cell, TableRule

SPECIAL_TEXTS = (
    *("</script>", '"', "-->", "{{ x }}", "]", "<img src=x onerror=alert(1)>", "<!--", "]]>"),
    *("dir\\", "\\N", "&amp;", "#35;", "`*a*`", "a|b", "direction TB", "$$x$$", "晴朗"),
)


@dataclass
class SplitSpec:
    """A split. Each branch is another SplitSpec or a class index."""

    column: int
    branches: list
    threshold: float = math.nan
    codes: list | None = None
    missing: int = NO_BRANCH
    unseen: int = NO_BRANCH
    has_missing: bool = False


def build_tree(root, features, classes=("no", "yes"), unseen_label=None):
    """Every leaf has one training row. The result has passed the model file's validation."""
    queue, nodes = [(root, -1, [])], []
    for index, (node, parent, _) in enumerate(queue):
        if isinstance(node, SplitSpec):
            nodes.append(
                (parent, node.column, node.threshold, node.missing, node.unseen, node.has_missing)
            )
            branch_codes = node.codes or [[]] * len(node.branches)
            queue += zip(node.branches, [index] * len(branch_codes), branch_codes, strict=True)
        else:
            nodes.append((parent, LEAF, math.nan, NO_BRANCH, NO_BRANCH, False))
    counts = np.zeros((len(queue), len(classes)), np.float32)
    for index, (node, parent, _) in reversed(list(enumerate(queue))):
        if not isinstance(node, SplitSpec):
            counts[index, node] = 1
        if index:
            counts[parent] += counts[index]
    codes = [branch_codes for _, _, branch_codes in queue]
    tree = Tree(
        tuple(features),
        "label",
        tuple(classes),
        *map(np.array, zip(*nodes, strict=True)),
        RaggedArray(np.array(list(map(len, codes))), np.array([c for m in codes for c in m], int)),
        ClassCounts.from_dense(counts),
        counts.argmax(1),
        unseen_label,
    )
    return deserialize_tree(serialize_tree(tree))


def build_table(features, rules, default=None, output_names=("label",)):
    """`rules` holds (label, cells) pairs, or triples that add a description."""
    table_rules = [
        TableRule(number, label, tuple(cells), *description)
        for number, (label, cells, *description) in enumerate(rules, 1)
    ]
    table_rules.append(TableRule(DEFAULT_RULE_NUMBER, default))
    return deserialize_tree(serialize_tree(build_table_tree(features, output_names, table_rules)))


def build_shipping_table(heavy_fee=12.0, first_day=20544):
    """Has a strict comparison, a date, a negation, two outputs and no default."""
    features = [
        Feature("kg", FeatureKind.NUMBER),
        Feature("country", FeatureKind.TEXT, ("DE", "FR", "US"), ignore_case=True),
        Feature("day", FeatureKind.DATE),
    ]
    below_five, before_day = (math.nextafter(bound, 0) for bound in (5, first_day))
    light, heavy = Cell(0, ((-math.inf, below_five),)), Cell(0, ((below_five, math.inf),))
    rules = [
        (("post", 4.9), [light, Cell(1, codes=(0, 1))], 'small "EU" parcels'),
        (("air", 30.0), [Cell(1, codes=(2,)), Cell(2, ((before_day, math.inf),))]),
        (("truck", heavy_fee), [heavy, Cell(1, codes=(2,), is_negated=True)]),
    ]
    return build_table(features, rules, output_names=("carrier", "fee"))


def train_tree(table, **options):
    return tree2code.train(table, **options).tree


def train_example(name):
    return train_tree(ROOT / "examples" / f"{name}.csv")


def build_special_text_tree():
    """Each special text is a feature name, a category and a label, and one is the target."""
    features = [Feature(name, FeatureKind.TEXT, (name, "plain")) for name in SPECIAL_TEXTS]
    root = 0
    for index in range(len(SPECIAL_TEXTS)):
        root = SplitSpec(index, [index, root], codes=[[0], [1]])
    return replace(build_tree(root, features, SPECIAL_TEXTS), target=SPECIAL_TEXTS[0])


def build_chain(depth, flipped=None):
    """One numeric feature, split at every level, with alternating labels."""
    root = depth % 2
    for level in reversed(range(depth)):
        root = SplitSpec(0, [(level + (level == flipped)) % 2, root], level + 0.5, missing=1)
    return build_tree(root, [Feature("n", FeatureKind.NUMBER)])


def build_fan(category_count, class_count, shift=0):
    feature = Feature("code", FeatureKind.TEXT, tuple(f"c{i:05}" for i in range(category_count)))
    labels = [(code + shift) % class_count for code in range(category_count)]
    root = SplitSpec(0, labels, codes=[[code] for code in range(category_count)])
    return build_tree(root, [feature], [f"k{i:04}" for i in range(class_count)])


def build_balanced(depth, rng, prefix="x"):
    """Each level splits on its own numeric feature."""
    level = [rng.randrange(2) for _ in range(2**depth)]
    for column in reversed(range(depth)):
        pairs = range(0, len(level), 2)
        level = [
            SplitSpec(column, level[i : i + 2], rng.randrange(9) + 0.5, missing=0) for i in pairs
        ]
    return build_tree(level[0], [Feature(f"{prefix}{i}", FeatureKind.NUMBER) for i in range(depth)])


# Cells that reach every node of any tree from `generate_tree`, however it parses the column.
CELLS = (
    *("", "?", "red", "blue", "pink", "new", " red", "red ", " blue", " pink", " ", "yes", "no"),
    *("YES", "N", " yes", " no", " y", " n", "-inf", "0", "1", "2", "3", "1.25", "1.75", "2.25"),
    *("0.75", "9", "00", "01", "02", "03", " 0", " 1", " 2", " 3", " 01"),
    *("RED", "Blue", "PINK", " RED", "BLUE ", " Pink", " YES", "0.5", "1.5", "2.5"),
)


def generate_feature(rng, name, kind=None):
    kind = kind or rng.choice([k for k in FeatureKind if k is not FeatureKind.DATE])
    trim = TextNormalization(trim=rng.choice(["", "", " "]))
    if kind is FeatureKind.TEXT:
        categories = rng.sample(["red", "blue", "pink", "1", "2", "01", "yes"], rng.randint(2, 4))
        return Feature(name, kind, tuple(categories), trim, ignore_case=rng.random() < 0.4)
    if kind is FeatureKind.BOOLEAN:
        return Feature(name, kind, rng.choice([("no", "yes"), ("F", "T")]), trim)
    if kind is FeatureKind.INTEGER:
        return Feature(name, kind, tuple(rng.sample(range(4), rng.randint(2, 4))))
    return Feature(name, kind)


def generate_tree(rng, features, depth=3):
    """Return any valid tree, including one with unreachable nodes."""
    classes = rng.sample(["low", "mid", "top"], rng.randint(2, 3))

    def generate_node(remaining_depth):
        if remaining_depth == 0 or rng.random() < 0.15:
            return rng.randrange(len(classes))
        column, has_missing = rng.randrange(len(features)), rng.random() < 0.4
        if features[column].is_number:
            threshold = rng.choice([0.5, 1.0, 1.5, 2.0, 2.5, math.inf])
            missing = 1 if threshold == math.inf else rng.randrange(2)
            return SplitSpec(
                column,
                [generate_node(remaining_depth - 1), generate_node(remaining_depth - 1)],
                threshold,
                missing=missing,
                has_missing=has_missing,
            )
        size = len(features[column].categories)
        codes = rng.sample(range(size), rng.randint(2, size))
        width = rng.randint(2, len(codes))
        branch_codes = [sorted(codes[branch::width]) for branch in range(width)]
        missing, unseen = (rng.choice([NO_BRANCH, rng.randrange(width)]) for _ in range(2))
        if has_missing and missing == NO_BRANCH:
            branch_codes, missing = [*branch_codes, []], width
        branches = [generate_node(remaining_depth - 1) for _ in branch_codes]
        return SplitSpec(column, branches, math.nan, branch_codes, missing, unseen, has_missing)

    return build_tree(generate_node(depth), features, classes, rng.choice([None, None, 0]))


def generate_table(rng, features):
    """Return a first-hit table whose boundaries CELLS covers."""

    def generate_cell(column):
        feature, missing = features[column], rng.random() < 0.3
        if not feature.is_number:
            codes = sorted(rng.sample(range(feature.missing_code), rng.randint(1, 2)))
            return Cell(column, (), tuple(codes), rng.random() < 0.3, missing)
        bounds = rng.sample([0.5, 1.0, 1.5, 2.0, 2.5], rng.randint(1, 3))
        bounds = sorted(math.nextafter(b, 0) if rng.random() < 0.4 else b for b in bounds)
        bounds = [-math.inf] * rng.randrange(2) + bounds + [math.inf]
        return Cell(column, tuple(zip(bounds[::2], bounds[1::2], strict=False)), missing=missing)

    rules = []
    for _ in range(rng.randint(1, 6)):
        columns = sorted(rng.sample(range(len(features)), rng.randint(1, len(features))))
        rules.append((rng.choice(["low", "mid", "top"]), map(generate_cell, columns)))
    return build_table(features, rules, rng.choice([None, "low"]))


def can_encode(feature, cell):
    try:
        feature.encode_value(cell)
    except tree2code.InputError:
        return False
    return True


def encode_records(tree, rows):
    """Return the columns of `rows`, each of which is a dict of cells."""
    features = {index: tree.features[index] for index in tree.used_features}
    return {i: np.array([f.encode_value(row[f.name]) for row in rows]) for i, f in features.items()}


def route_records(tree, rows):
    return route_rows(tree, encode_records(tree, rows), len(rows))


def predict_records(tree, rows):
    return [tree.classes[index] for index in tree.predictions[route_records(tree, rows)]]


_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CLAUSE = re.compile(
    r"\(?(?:(?P<low>\S+) (?P<low_op><=?) )?(?P<name>\w+(?: \[\w+\])?) "
    r"(?P<op>is|has|<=?|>=?|=|!=|in|not in) "
    r"\{?(?P<operand>.+?)\}?(?P<has_missing> or missing)?\)?"
)


def matches_rule(sentence, features, row):
    """Evaluate a printed rule on a row, using only its text."""
    for text in [] if sentence == "always" else sentence.split(" and "):
        clause = _CLAUSE.fullmatch(text)
        if not _matches_clause(clause, features[clause["name"]], row[clause["name"].split()[0]]):
            return False
    return True


def _matches_clause(clause, feature, cell):
    value, op, operand = feature.encode_value(cell), clause["op"], clause["operand"]
    if math.isnan(value) if feature.is_number else value == feature.missing_code:
        return bool(clause["has_missing"]) or (op, operand) == ("is", "missing")
    if op in ("is", "has"):
        return operand == "present" or (operand == "unseen" and value == feature.unseen_code)
    if clause["low"] and not _COMPARISONS[clause["low_op"]](float(clause["low"]), value):
        return False
    if op in _COMPARISONS:
        return _COMPARISONS[op](value, float(operand))
    return (value in map(feature.encode_value, operand.split(", "))) == (op in ("=", "in"))
