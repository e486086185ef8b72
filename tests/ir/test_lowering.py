"""Lowered rules predict as the tree does, at any nesting limit."""

import math

import pytest

from tests.generators import generate_random_model
from tree2code.ir.lowering import lower_to_expression, lower_to_statements
from tree2code.ir.merging import Leaf, get_node_outputs, merge_tree
from tree2code.verification.cases import build_cases


def evaluate_condition(condition, value):
    feature = condition.feature
    if math.isnan(value) if feature.is_number else value == feature.missing_code:
        return condition.missing
    return {
        "<=": value <= condition.cut,
        ">": value > condition.cut,
        "in": value in condition.codes,
        "not in": value not in condition.codes,
        "is missing": False,
        "is present": True,
    }[condition.op]


def interpret_statements(statements, row):
    skipped_depth = None
    for statement in statements:
        if skipped_depth is not None and statement.depth > skipped_depth:
            continue
        skipped_depth = None
        if statement.kind == "return":
            return statement.answer.value
        if statement.kind in ("if", "elif") and not all(
            evaluate_condition(c, row[c.column]) for c in statement.conditions
        ):
            skipped_depth = statement.depth
    raise AssertionError("no statement returned")


@pytest.mark.parametrize("output", ["label", "rule_id"])
def test_statements_predict_as_the_tree_does_at_any_depth_limit(output):
    for seed in range(150):
        tree = generate_random_model(seed).tree
        node_outputs, cases = get_node_outputs(tree, output), build_cases(tree, [output])
        rules = merge_tree(tree, node_outputs)
        rows = [{c: v[i] for c, v in cases.columns.items()} for i in range(cases.row_count)]
        expected = [node_outputs[node] for node in cases.route_rows(tree)]
        for limit in (1, 2, 4):
            nested, chained = (
                lower_to_statements(rules, limit, has_switch=seed % 2 == 0),
                lower_to_expression(rules, limit),
            )
            assert [interpret_statements(nested, row) for row in rows] == expected, seed
            assert [interpret_statements(chained, row) for row in rows] == expected, seed
            assert max(statement.depth for statement in chained) <= limit
            assert max(statement.depth for statement in nested) <= max(limit, rules.nesting_depth)


def test_merging_keeps_every_training_row_and_leaves_no_equal_siblings():
    for seed in range(150):
        tree = generate_random_model(seed).tree
        pending, rows = [merge_tree(tree, get_node_outputs(tree, "label"))], 0
        for rule in pending:
            if isinstance(rule, Leaf):
                rows += rule.rows
            else:
                assert len({child.structure_id for child in rule.children}) == len(rule.children)
                pending += rule.children
        assert rows == tree.counts.totals[tree.feature < 0].sum()
