"""Compiled decision tables predict as a row-by-row interpreter does, and stay short."""

import math
import random
from itertools import product

import numpy as np
import pytest

import tree2code
from tests.generators import generate_table_model
from tests.ir.test_lowering import evaluate_condition, interpret_statements
from tree2code.ir.lowering import lower_to_expression, lower_to_statements
from tree2code.ir.merging import Split, get_node_outputs, merge_tree
from tree2code.tree import Feature, FeatureKind, route_rows
from tree2code.tree.arrays import build_table_tree
from tree2code.tree.table_rules import Cell, TableRule
from tree2code.verification.cases import build_cases


def match_cell(cell, feature, value):
    if math.isnan(value) if feature.is_number else value == feature.missing_code:
        return cell.missing
    if feature.is_number:
        return any(
            (low < value or low == -math.inf) and value <= high for low, high in cell.intervals
        )
    return (value in cell.codes) != cell.is_negated


def find_first_hit(tree, row):
    for node, rule in enumerate(tree.table_rules, 1):
        if all(match_cell(c, tree.features[c.column], row[c.column]) for c in rule.cells):
            return node
    raise AssertionError("the last rule has no cell")


def traverse_splits(rule, row):
    while isinstance(rule, Split):
        taken = (child for c, child in rule.branches if evaluate_condition(c, row[c.column]))
        rule = next(taken, rule.default)
    return rule.value


@pytest.mark.parametrize("output", ["label", "rule_id"])
def test_every_compiled_form_agrees_with_the_first_matching_rule(output):
    for seed in range(120):
        tree, rng = generate_table_model(seed).tree, np.random.default_rng(seed)
        cases = build_cases(tree, [output])
        columns = {c: np.append(v, rng.choice(np.unique(v), 100)) for c, v in cases.columns.items()}
        values = zip(*(column.tolist() for column in columns.values()), strict=True)
        rows = [dict(zip(columns, row, strict=True)) for row in values]
        nodes = [find_first_hit(tree, row) for row in rows]
        assert route_rows(tree, columns, len(rows)).tolist() == nodes, seed
        node_outputs = get_node_outputs(tree, output)
        rule, expected = merge_tree(tree, node_outputs), [node_outputs[node] for node in nodes]
        assert [traverse_splits(rule, row) for row in rows] == expected, seed
        for statements in (
            lower_to_statements(rule, 20, has_conjunctions=seed % 2 == 0),
            lower_to_expression(rule, 1 + seed % 3),
        ):
            assert [interpret_statements(statements, row) for row in rows] == expected, seed


def build_model(features, cell_lists):
    rules = [TableRule(n, f"out{n}", tuple(cells)) for n, cells in enumerate(cell_lists, 1)]
    return tree2code.Model(build_table_tree(features, ["y"], [*rules, TableRule(0, None)]))


def count_statements(model):
    rule = merge_tree(model.tree, get_node_outputs(model.tree, "label"))
    return sum(s.kind != "end" for s in lower_to_statements(rule, 20, has_conjunctions=True))


def test_a_sparse_table_does_not_grow_exponentially():
    rng = random.Random(0)
    features = [Feature(f"b{i}", FeatureKind.BOOLEAN, ("no", "yes")) for i in range(20)]
    cells = [
        [Cell(c, codes=(rng.randrange(2),)) for c in rng.sample(range(20), 2)] for _ in range(40)
    ]
    model = build_model(features, cells)
    assert count_statements(model) < 4 * 40
    assert set(build_cases(model.tree).route_rows(model.tree).tolist()) >= set(range(1, 30))


def test_a_grid_becomes_nested_splits():
    features = [Feature(name, FeatureKind.TEXT, tuple("abcdef")) for name in "xyz"]
    grid = product(range(6), repeat=3)
    model = build_model(
        features, [[Cell(c, codes=(v,)) for c, v in enumerate(row)] for row in grid]
    )
    root = merge_tree(model.tree, get_node_outputs(model.tree, "label"))
    assert not root.arms
    assert [len(child.branches) for _, child in root.branches] == [6] * 6
    assert count_statements(model) < 3 * 6**3


def test_a_strict_comparison_stays_as_written():
    below_five = math.nextafter(5, 0)
    cells = [[Cell(0, ((-math.inf, below_five),))], [Cell(0, ((below_five, math.inf),))]]
    model = build_model([Feature("kg", FeatureKind.NUMBER)], cells)
    code = tree2code.emit(model, "python", reasons=True)
    assert 'if kg < 5:\n        return "out1"  # rule 1' in code
    assert '2: "kg >= 5",' in code
    assert model.predict({"kg": [below_five, 5, None]}) == ["out1", "out2", None]
