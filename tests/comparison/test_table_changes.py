"""Comparisons that involve a decision table. test_diff.py checks random ones by brute force."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest

import tree2code
from tests.generators import generate_table_model
from tests.visualization import trees
from tree2code.comparison import table_changes
from tree2code.comparison.diff import compare_trees
from tree2code.ir import coverage
from tree2code.pipeline.inspection import compare_models
from tree2code.tree import Feature, FeatureKind
from tree2code.tree.arrays import build_table_tree
from tree2code.tree.dates import MAX_DAY
from tree2code.tree.table_rules import Cell
from tree2code.verification.cases import build_cases

BOOLEANS = [Feature(f"b{i}", FeatureKind.BOOLEAN, ("no", "yes")) for i in range(20)]


def generate_sparse_rules(seed):
    """Return 40 rules of two conditions, whose plain tree is exponentially large."""
    rng = random.Random(seed)
    return [
        (f"out{n}", [Cell(c, codes=(rng.randrange(2),)) for c in sorted(rng.sample(range(20), 2))])
        for n in range(40)
    ]


def test_an_edited_table_is_reported_in_its_own_terms():
    old, new = trees.build_shipping_table(), trees.build_shipping_table(13.5, first_day=20574)
    rows = {"kg": [9, 9, 1], "country": ["fr", "US", "DE"], "day": ["", "2026-04-30", ""]}
    assert str(compare_models(old, new, rows)).splitlines() == [
        "The interface is the same.",
        "",
        "Rows that move: 2 of 3 ((air, 30.0) -> no match: 1, (truck, 12.0) -> (truck, 13.5): 1).",
        "The prediction changed in 2 regions, largest first:",
        "  (truck, 12.0) -> (truck, 13.5) if kg >= 5 and country != US "
        "(1 row, 33.3% of possible inputs)",
        "  (air, 30.0) -> no match if country = US and 2026-04-01 <= day <= 2026-04-30 "
        "(1 row, 11.1% of possible inputs)",
    ]


def test_labels_are_compared_by_value_and_outputs_by_name():
    def build_table(label, default=None, names=("label",)):
        return trees.build_table(BOOLEANS[:1], [(label, [Cell(0, codes=(1,))])], default, names)

    assert compare_models(build_table(12.0), build_table(12)).changes == []
    assert compare_models(build_table("a"), build_table("a", default="no match")).changes
    first, swapped = build_table((1, 2), names="xy"), build_table((2, 1), names="yx")
    assert compare_models(first, swapped).changes == []
    assert compare_models(first, build_table((2, 1), names="xy")).changes


def test_a_bound_at_the_last_date_is_no_bound():
    bounded, unbounded = (
        trees.build_table([Feature("day", FeatureKind.DATE)], [("a", [Cell(0, ((0, high),))])])
        for high in (MAX_DAY, math.inf)
    )
    assert compare_models(bounded, unbounded).equal


@pytest.mark.parametrize("seed", range(30))
def test_regions_contain_exactly_the_generated_cases_that_change(seed):
    old, rng = generate_table_model(seed).tree, random.Random(seed)
    *rules, default = old.table_rules
    rules = [*rng.sample(rules, len(rules)), default]
    new = build_table_tree(old.features, old.output_names or [old.target], rules)
    cases = build_cases(old)
    result = compare_trees(old, new, (cases.columns, cases.columns, cases.row_count), [])
    old_labels, new_labels = (tree.predictions[cases.route_rows(tree)] for tree in (old, new))
    assert result.complete
    assert sum(c.rows for c in result.changes) == np.count_nonzero(old_labels != new_labels)


def test_equal_tables_need_no_search(monkeypatch):
    monkeypatch.setattr(coverage, "MAX_ANALYSIS_STEPS", 0)
    for table in (
        trees.build_table(BOOLEANS, generate_sparse_rules(0)),
        generate_table_model(1).tree,
    ):
        assert compare_models(table, replace(table)).equal


def test_an_edit_of_an_exponential_table_is_found_completely():
    rules = generate_sparse_rules(0)
    edited = [rules[0], ("new", rules[1][1]), *rules[2:]]
    result = compare_models(trees.build_table(BOOLEANS, rules), trees.build_table(BOOLEANS, edited))
    assert result.complete
    assert {(change.old, change.new) for change in result.changes} == {("out1", "new")}


def test_unrelated_exponential_tables_stop_at_the_limit_with_exact_row_counts(monkeypatch):
    monkeypatch.setattr(table_changes, "MAX_TABLE_REGIONS", 2000)
    old, new = (
        tree2code.Model(trees.build_table(BOOLEANS, generate_sparse_rules(s))) for s in (0, 1)
    )
    rng = random.Random(0)
    rows = [{feature.name: rng.random() < 0.5 for feature in BOOLEANS} for _ in range(200)]
    result = tree2code.diff(old, new, rows)
    assert not result.complete and not result.equal
    assert "The search stopped at its limit of 2,000 regions." in str(result)
    pairs = zip(old.predict(rows), new.predict(rows), strict=True)
    moved = [(before, after) for before, after in pairs if before != after]
    assert result.rows_moved == len(moved)
    assert set(moved) <= {(change.old, change.new) for change in result.changes}


def test_an_undecided_comparison_is_an_error_and_not_equal(monkeypatch):
    monkeypatch.setattr(coverage, "MAX_ANALYSIS_STEPS", 0)
    old, new = (trees.build_table(BOOLEANS, generate_sparse_rules(seed)) for seed in (0, 1))
    with pytest.raises(tree2code.InputError, match="limit of 0 steps, before it could decide"):
        compare_models(old, new)
