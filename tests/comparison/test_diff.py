import math
import random
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import tree2code
from tests.support import get_uci_path
from tests.visualization import trees
from tests.visualization.trees import SplitSpec, build_tree
from tree2code.comparison import tree_changes
from tree2code.comparison.diff import compare_trees
from tree2code.formatting import use_flag_names
from tree2code.pipeline.inspection import compare_models
from tree2code.tree import Feature, FeatureKind, TextNormalization, route_rows
from tree2code.verification.cases import build_cases

X, Y = Feature("x", FeatureKind.NUMBER), Feature("y", FeatureKind.NUMBER)
COLOR = Feature("color", FeatureKind.TEXT, ("blue", "green", "red"))


def split_at(column, threshold, low, high):
    return SplitSpec(column, [low, high], threshold, missing=0)


def split_by_category(*branches):
    return SplitSpec(0, list(branches), codes=[[code] for code in range(len(branches))])


def compare_on_records(old, new, rows):
    columns = trees.encode_records(old, rows), trees.encode_records(new, rows)
    return compare_trees(old, new, (*columns, len(rows)), [])


def get_labels(tree, nodes):
    return [tree.classes[index] for index in tree.predictions[nodes]]


def generate_model_pair(rng, generate_old, generate_new):
    old = [trees.generate_feature(rng, name) for name in "ab"]
    new = [
        rng.choice(
            [f, trees.generate_feature(rng, f.name, f.kind), trees.generate_feature(rng, f.name)]
        )
        for f in old
    ]
    new = rng.sample(new, rng.choice([1, 2, 2, 2]))
    return generate_old(rng, old), generate_new(rng, new)


def list_distinct_cells(features):
    """Return one cell for each distinct combination of the features' encodings."""
    cells = [cell for cell in trees.CELLS if all(trees.can_encode(f, cell) for f in features)]
    return list({str([f.encode_value(cell) for f in features]): cell for cell in cells}.values())


@pytest.mark.parametrize("seed", range(440))
def test_the_printed_rules_agree_with_brute_force(seed):
    tree, table = trees.generate_tree, trees.generate_table
    kinds = (tree, tree) if seed < 200 else [(table, table), (tree, table), (table, tree)][seed % 3]
    old, new = generate_model_pair(random.Random(seed), *kinds)
    both = old.features + new.features
    cells = [list_distinct_cells([f for f in both if f.name == name]) for name in "ab"]
    rows = [dict(zip("ab", pair, strict=True)) for pair in product(*cells)]
    nodes = trees.route_records(old, rows), trees.route_records(new, rows)
    result = compare_on_records(old, new, rows)

    rules = [(c, c.conditions, {f.name: f for f in c.features}) for c in result.changes]
    matched = dict.fromkeys(result.changes, 0)
    for row, old_label, new_label in zip(
        rows, get_labels(old, nodes[0]), get_labels(new, nodes[1]), strict=True
    ):
        hits = [
            change for change, text, features in rules if trees.matches_rule(text, features, row)
        ]
        assert [(hit.old, hit.new) for hit in hits] == [(old_label, new_label)] * (
            old_label != new_label
        ), row
        for hit in hits:
            matched[hit] += 1
    assert [change.rows for change in result.changes] == list(matched.values())
    assert list(matched.values()) == sorted(matched.values(), reverse=True)
    without_data = compare_trees(old, new, None, []).changes
    assert sorted(c.conditions for c in without_data) == sorted(text for _, text, _ in rules)
    if len({(f.name, f.kind) for f in both}) == 2:  # otherwise one model rejects some cells
        assert all(matched.values()), "a region that no input reaches"


@pytest.mark.parametrize("seed", range(60))
def test_rows_moved_agree_with_the_generated_cases(seed):
    rng = random.Random(seed)
    features = [trees.generate_feature(rng, name) for name in "abcd"]
    old, new = (trees.generate_tree(rng, features, depth=4) for _ in range(2))
    for cases in map(build_cases, (old, new)):
        columns = dict.fromkeys(range(4), np.zeros(cases.row_count, int)) | cases.columns
        nodes = tuple(route_rows(tree, columns, cases.row_count) for tree in (old, new))
        moved = sum(
            map(str.__ne__, get_labels(old, nodes[0]), get_labels(new, nodes[1]), strict=True)
        )
        result = compare_trees(old, new, (columns, columns, cases.row_count), [])
        assert result.rows_moved == moved
        assert len(result.changes) == len(compare_trees(old, new, None, []).changes)


def test_different_shapes_with_the_same_predictions_are_equal():
    x_first = build_tree(split_at(0, 1, 0, split_at(1, 2, 0, 1)), [X, Y])
    y_first = build_tree(split_at(1, 2, split_at(0, 7, 0, 0), split_at(0, 1, 0, 1)), [X, Y])
    result = compare_models(x_first, y_first)
    assert result.equal
    assert str(result).startswith("The models are equal")


def test_a_changed_threshold_is_reported_with_its_rows():
    old, new = (build_tree(split_at(0, threshold, 0, 1), [X]) for threshold in (77.5, 80))
    rows = [{"x": x} for x in (70, 78, 80, 81)]
    assert str(compare_models(old, new, rows)) == (
        "The interface is the same.\n\n"
        "Rows that move: 2 of 4 (yes -> no: 2).\n"
        "The prediction changed in 1 region:\n"
        "  yes -> no if 77.5 < x <= 80 (2 rows, 33.3% of possible inputs)"
    )


def test_a_change_for_missing_values_alone_is_found_and_comes_last():
    old = build_tree(split_at(0, 1, 0, split_at(0, 5, 1, 0)), [X])
    new = build_tree(SplitSpec(0, [0, 1], 1, missing=1), [X])
    assert list(map(str, compare_models(old, new).changes)) == [
        "no -> yes if x > 5 or missing (33.3% of possible inputs)"
    ]
    assert list(map(str, compare_models(build_tree(split_at(0, 1, 0, 1), [X]), new).changes)) == [
        "no -> yes if x is missing (unseen or missing values)"
    ]


def test_the_label_for_unseen_values_is_a_change():
    old = build_tree(split_by_category(0, 0, 1), [COLOR], ("no", "yes", "review"))
    (change,) = compare_models(old, replace(old, unseen_label=2)).changes
    assert (change.old, change.new) == ("no", "review")
    assert change.conditions == "color is unseen or missing"


def test_adjacent_regions_are_merged():
    old = build_tree(split_at(1, 0, 0, split_at(0, 1, 0, 2)), [X, Y], "abc")
    new = build_tree(split_at(0, 1, 1, 2), [X, Y], "abc")
    assert [(c.old, c.new, c.conditions) for c in compare_models(old, new).changes] == [
        ("a", "b", "x <= 1 or missing"),
        ("a", "c", "(y <= 0 or missing) and x > 1"),
    ]


def test_a_change_of_kind_names_both_features():
    old = build_tree(split_by_category(0, 1), [Feature("x", FeatureKind.INTEGER, (1, 2))])
    result = compare_models(old, build_tree(split_at(0, 1.5, 0, 1), [X]))
    assert result.interface == ["feature 'x': it was an integer category and is now a number"]
    assert [change.conditions for change in result.changes] == [
        "(x [old] != 2 or missing) and x [new] > 1.5"
    ]


def test_labels_and_numbers_are_compared_by_value():
    old = build_tree(split_at(0, 1.5, 0, 1), [X], (0, 1))
    new = build_tree(
        split_at(0, 1.5, 0, 1), [replace(X, cleaning=TextNormalization(decimal=","))], ("0", "1")
    )
    result = compare_models(old, new)
    assert (result.changes, result.equal) == ([], False)
    assert result.interface == [
        "feature 'x': its text was read verbatim and is now read with a decimal comma",
        "the classes were integers and are now text",
    ]


def test_control_characters_do_not_reach_the_terminal():
    feature = Feature("a\x1b[2J", FeatureKind.TEXT, ("b\r", "c\x9b"))
    report = str(
        compare_models(
            build_tree(split_by_category(0, 1), [feature], ("\x07", "y\n")), build_tree(0, [])
        )
    )
    assert "a\\x1b[2J = c\\x9b" in report
    assert all(line.isprintable() for line in report.split("\n"))


def test_deep_and_wide_trees_are_compared():
    (change,) = compare_models(
        trees.build_chain(3000), trees.build_chain(3000, flipped=2500)
    ).changes
    assert change.conditions == "2499.5 < n <= 2500.5"
    result = compare_models(trees.build_fan(5000, 1000), trees.build_fan(5000, 1000, shift=1))
    assert len(result.changes) == 1000
    assert len(str(result).splitlines()) == 24
    assert str(result).endswith("and 980 more, which report(most=None) lists")
    with use_flag_names():
        assert str(result).endswith("and 980 more, which --all lists")
    assert len(result.report(most=None).splitlines()) == 1003


def test_past_the_limit_the_largest_regions_and_all_rows_are_kept(monkeypatch):
    monkeypatch.setattr("tree2code.comparison.diff.merge_regions", lambda regions, _: regions)
    rng = random.Random(0)
    old, new = trees.build_balanced(6, rng), trees.build_balanced(6, rng, prefix="y")
    rows = [{f.name: rng.randrange(10) for f in old.features + new.features} for _ in range(300)]
    complete, moved = compare_models(old, new), compare_on_records(old, new, rows).rows_moved

    monkeypatch.setattr(tree_changes, "MAX_REGIONS", 100)
    monkeypatch.setattr(tree_changes, "RETAINED_REGIONS", 20)
    truncated = compare_models(old, new)
    assert complete.complete and not truncated.complete
    assert [c.size for c in truncated.changes[:20]] == [c.size for c in complete.changes[:20]]
    assert "stopped at its limit of 100 regions" in str(truncated)
    assert sum(change.rows for change in compare_on_records(old, new, rows).changes) == moved > 0


def test_large_trees_from_real_data_are_compared_completely():
    old, new = (
        tree2code.train(get_uci_path("adult"), ignore=name) for name in ("race", "workclass")
    )
    assert min(old.n_leaves, new.n_leaves) > 5000
    result = tree2code.diff(old, new, get_uci_path("adult"))
    predictions = zip(
        old.predict(get_uci_path("adult")), new.predict(get_uci_path("adult")), strict=True
    )
    assert result.complete
    assert result.rows_moved == sum(old_label != new_label for old_label, new_label in predictions)


def test_ignoring_letter_case_changes_only_the_other_spellings():
    old = build_tree(split_by_category(0, 0, 1), [COLOR])
    new = replace(old, features=(replace(COLOR, ignore_case=True),))
    result = compare_on_records(old, new, [{"color": "red"}, {"color": "RED"}])
    assert result.interface == [
        "feature 'color': its text was read verbatim and is now read with letter case ignored"
    ]
    assert [(c.conditions, c.rows, c.size) for c in result.changes] == [
        ("(color [old] != red or missing) and color [new] = red", 1, 0)
    ]


def test_a_respelled_category_is_the_same_if_letter_case_is_ignored():
    old = build_tree(split_by_category(0, 0, 1), [replace(COLOR, ignore_case=True)])
    respelled = replace(old.features[0], categories=("BLUE", "Green", "RED"))
    assert compare_models(old, replace(old, features=(respelled,))).changes == []


def test_an_implied_constraint_on_the_other_reading_is_omitted():
    old = build_tree(split_by_category(0, 1, 1), [COLOR])
    new = build_tree(split_by_category(1, 1, 1), [replace(COLOR, ignore_case=True)])
    assert list(map(str, compare_models(old, new).changes)) == [
        "no -> yes if color [old] = blue (33.3% of possible inputs)"
    ]


def test_dates_are_compared_as_calendar_days():
    day = Feature("day", FeatureKind.DATE)
    old, strict, later = (
        build_tree(split_at(0, threshold, 0, 1), [day])
        for threshold in (20543, math.nextafter(20544, 0), 20573)
    )
    assert compare_models(old, strict).equal
    (change,) = compare_models(old, later).changes
    assert change.conditions == "2026-04-01 <= day <= 2026-04-30"


def test_a_text_column_that_becomes_a_date_is_compared_on_both_readings():
    text = Feature("day", FeatureKind.TEXT, ("2026-03-01", "2026-05-01"))
    old = build_tree(split_by_category(0, 1), [text])
    new = build_tree(split_at(0, 20543, 0, 1), [Feature("day", FeatureKind.DATE)])
    result = compare_models(old, new)
    assert result.interface == ["feature 'day': it was text and is now a date"]
    assert [change.conditions for change in result.changes] == [
        "(day [old] != 2026-05-01 or missing) and day [new] >= 2026-04-01"
    ]
