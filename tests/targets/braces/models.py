"""Models that together use every construct of the generated code."""

import math
from datetime import date
from functools import cache
from itertools import pairwise

import tree2code
from tests.generators import NAMES, TEXTS, generate_random_model, generate_table_model
from tree2code.tree import Feature, FeatureKind, TextNormalization
from tree2code.tree.arrays import build_table_tree
from tree2code.tree.dates import encode_date
from tree2code.tree.table_rules import DEFAULT_RULE_NUMBER, Cell, TableRule

# Keywords, inherited members, names that the generated code uses, and comment terminators.
HARD_NAMES = (
    *("__proto__", "constructor", "toString", "valueOf", "hashCode", "Equals", "wait", "parse"),
    *("type", "self", "Self", "fn", "func", "string", "String", "Option", "None", "Some", "Result"),
    *("map", "list", "object", "date", "number", "system", "math", "double", "value", "text"),
    *("model", "part 1", "part1", "unseen", "missing", "parse input", "to integer", "classes"),
    *("c:\\users\\u000a", "\\u002a/ int x; /*", "a''b", "``", "@generated", "</summary>&", "1.5"),
    *("15", "A", "a", "Ёлка", "ǅ", "𝒳", "x" * 300, "x" * 301, "age group", "group a", "-"),
    *("+build", "trim", "parse number", "is missing", "look up", "fold case", "iterator"),
    *("string builder", "long", "error", "display", "copy", "fmt", "list values", "get cell"),
)


def build_table_model(features, rules, default=None, output_names=("result",)):
    """`rules` are pairs of a label and its cells."""
    rules = [TableRule(n, label, tuple(cells)) for n, (label, cells) in enumerate(rules, 1)]
    rules.append(TableRule(DEFAULT_RULE_NUMBER, default))
    return tree2code.Model(build_table_tree(features, output_names, rules))


@cache
def build_hard_name_model():
    """Each hard name is a text column, a category and a label."""
    names = list(dict.fromkeys((*HARD_NAMES, *NAMES)))
    texts = tuple(sorted({*names, *TEXTS}))
    features = [Feature("every text", FeatureKind.TEXT, texts)]
    features += [Feature(name, FeatureKind.TEXT, ("A", "group a", "on")) for name in names]
    rules = [(text, [Cell(0, codes=(code,))]) for code, text in enumerate(texts)]
    rules += [(name, [Cell(column, codes=(1,))]) for column, name in enumerate(names, 1)]
    return build_table_model(features, rules, "other")


@cache
def build_hard_number_model():
    """Each hard name is a numeric column, and some are outputs too."""
    features = [Feature(name, FeatureKind.NUMBER) for name in HARD_NAMES]
    label = ("text", 1, 2.5, True) * 5
    rules = [(label, [Cell(column, ((3.14159, math.inf),))]) for column in range(len(features))]
    return build_table_model(features, rules, None, HARD_NAMES[: len(label)])


@cache
def build_parser_model():
    """Each rule tests one column, so a row with one cell shows how that cell is read."""
    padding = TextNormalization(" \xa0")
    features = [
        Feature("number", FeatureKind.NUMBER),
        Feature("price", FeatureKind.NUMBER, cleaning=TextNormalization("", ".€", ",")),
        Feature("code", FeatureKind.INTEGER, (0, 7, 2**53 - 1)),
        Feature("due", FeatureKind.DATE),
        Feature("member", FeatureKind.BOOLEAN, ("no", "yes"), padding),
        Feature("active", FeatureKind.BOOLEAN, ("no", "yes")),
        Feature("city", FeatureKind.TEXT, ("Kiel", "Zürich"), padding, ignore_case=True),
    ]
    bounds = [-math.inf, -1e300, -1.0, 0.0, 0.1, 1.0, 1000.0, 1950.5, 1e300, math.inf]
    cells = [Cell(column, (interval,)) for column in (0, 1) for interval in pairwise(bounds)]
    days = [-math.inf, encode_date(date(2026, 3, 31)), encode_date(date(2026, 4, 1)), math.inf]
    cells += [Cell(3, (interval,)) for interval in pairwise(days)]
    cells += [Cell(column, codes=(code,)) for column in (2, 4, 5, 6) for code in (0, 1)]
    cells += [Cell(2, codes=(2,)), *(Cell(column, is_negated=True) for column in (2, 5, 6))]
    return build_table_model(features, [(n, [cell]) for n, cell in enumerate(cells, 1)])


def list_sample_models(seeds):
    models = [build_hard_name_model(), build_hard_number_model(), build_parser_model()]
    models.append(tree2code.train({"x": [1, 1], "y": ["only", "only"]}, features=["x"]))
    return models + generate_models(seeds)


def generate_models(seeds):
    models = [generate_random_model(seed, extended=True) for seed in seeds]
    return models + [generate_table_model(seed) for seed in seeds]
