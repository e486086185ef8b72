"""The introduction, the rule list and the printed record of the HTML page, in a real browser."""

import math
import re
from dataclasses import replace

import pytest

from tests.support import find_program, run_program, train_uci_model
from tests.visualization import pages, trees
from tests.visualization.pages import at_both_widths, get_highlighted_titles, list_rule_ids
from tests.visualization.trees import SplitSpec, build_tree
from tree2code.tree import Feature, FeatureKind
from tree2code.tree.serialization import compute_model_hash
from tree2code.tree.table_rules import Cell
from tree2code.visualization import render_view


def list_texts(page, selector):
    return page.locator(f"#rule-list {selector}").all_inner_texts()


def assert_complete_record(page, tree, path):
    page.fill("#find", "#1")
    page.pdf(path=path)
    text = run_program(find_program("pdftotext"), "-layout", path, "-")
    expected = re.findall(r"^#(\d+):", render_view(tree, "rules"), re.MULTILINE)
    assert len(expected) >= tree.leaf_count
    assert re.findall(r"^\W*#(\d+) +If ", text, re.MULTILINE) == expected
    assert compute_model_hash(tree) in text
    assert "Try values" not in text


@at_both_widths
def test_the_page_opens_with_what_is_predicted(open_view, viewport):
    page = open_view(render_view(pages.train_titanic(), "html"), viewport=viewport)
    assert page.inner_text("body").startswith("Predicts Survived")
    assert "says whether Survived is 0 or 1, from Pclass, Sex," in page.inner_text("header")
    assert "learned from 891 training rows" in page.inner_text("header")
    assert pages.is_on_screen(page, "header") and pages.is_on_screen(page, "#result")
    assert page.locator("#legend li").all_inner_texts() == ["Survived = 0", "Survived = 1"]
    assert re.search(r"“(\d+) of (\d+) rows” .* correct for \1 of the \2", page.inner_text("nav"))


def test_rules_are_sentences_with_their_accuracy_and_missing_routes(open_view):
    features = [
        Feature("age", FeatureKind.NUMBER),
        Feature("city", FeatureKind.TEXT, tuple("abcd")),
    ]
    by_city = SplitSpec(1, [0, 1], codes=[[0, 1], [2]])
    tree = build_tree(
        SplitSpec(0, [0, SplitSpec(0, [by_city, 1], 65, missing=0)], 18, missing=1), features
    )
    page = open_view(render_view(tree, "html"))
    assert list_texts(page, ".sentence") == [
        "If age is at most 18, then label is no.",
        "If age is more than 18 but at most 65 and city is either a or b, then label is no.",
        "If age is more than 18 but at most 65 and city is c, then label is yes.",
        "If age is more than 65, then label is yes.",
        "If age is more than 18 but at most 65 and city is none of a, b or c, then label is no.",
    ]
    assert list_texts(page, ".detail")[2::2] == [
        "Correct for 1 of 1 training row (100%). "
        "Still applies if age is missing. Does not apply if city is missing.",
        "Fallback: no training row matched this rule. This is the most common outcome at this "
        "point of the tree: 1 of 2 training rows (50%). Still applies if age or city is missing.",
    ]
    page = open_view(render_view(replace(tree, unseen_label=1), "html"))
    assert "chosen for such values when the model was trained" in list_texts(page, ".detail")[-1]


def test_a_decision_table_keeps_its_rule_numbers_and_comparisons(open_view):
    page = open_view(render_view(trees.build_shipping_table(), "html"))
    assert "The first rule that matches applies." in page.inner_text("header")
    assert "training" not in page.inner_text("body")
    assert list_rule_ids(page) == [1, 2, 3, 0]
    assert list_texts(page, ".sentence") == [
        "If kg is less than 5 and country is either DE or FR, then carrier is post and fee is 4.9.",
        "If country is US and day is on or after 2026-04-01, then carrier is air and fee is 30.0.",
        "If kg is at least 5 and country is not US, then carrier is truck and fee is 12.0.",
        "If no earlier rule matches, then there is no match.",
    ]
    page.fill("#find", "parcels")
    assert list_rule_ids(page) == [1]
    page.fill("#find", "#0")
    assert get_highlighted_titles(page) == ["first matching rule", "no match"]


def test_points_unions_and_missing_values_are_worded(open_view):
    cells = [
        Cell(0, ((math.nextafter(2, 0), 2), (7, math.inf))),
        Cell(0, missing=True),
        Cell(0, ((-math.inf, math.inf),)),
    ]
    table = trees.build_table([Feature("n", FeatureKind.NUMBER)], [("a", [cell]) for cell in cells])
    assert list_texts(open_view(render_view(table, "html")), ".sentence")[:3] == [
        "If n is either 2, or more than 7, then label is a.",
        "If n is missing, then label is a.",
        "If n is not missing, then label is a.",
    ]


def test_rules_are_found_by_column_value_and_id(open_view):
    page = open_view(render_view(trees.train_example("weather"), "html"))
    for query, expected in {
        "wind": [4, 5, 2],
        "Sunny": [6, 7, 3],
        "humidity = high": [6],
        "sunny yes": [7],
        "ain": [],
        "#5": [5],
        "5": [5],
        "": [1, 4, 5, 6, 7, 0, 2, 3],
    }.items():
        page.fill("#find", query)
        assert list_rule_ids(page) == expected, query
    page.evaluate("location.hash = '#7'")
    page.get_by_text("Found 1 of 8 rules").wait_for()
    assert get_highlighted_titles(page) == ["outlook", "humidity", "yes"]
    page.click("#node-4")
    assert list_rule_ids(page) == [4]


@at_both_widths
def test_a_search_never_changes_the_forms_result(open_view, viewport):
    page = open_view(render_view(trees.train_example("weather"), "html"), viewport=viewport)
    page.fill("#find", "#5")
    assert get_highlighted_titles(page) == ["outlook", "wind", "no"]
    assert page.inner_text("#prediction") == ""
    page.get_by_label("outlook").fill("overcast")
    result = page.inner_text("#result")
    for query in ("#5", "#99", "#6", "snow"):
        page.fill("#find", query)
        assert page.inner_text("#result") == result
        assert bool(get_highlighted_titles(page)) == (query in ("#5", "#6"))
    assert page.inner_text("#search-status") == "No rule matches “snow”."
    assert pages.is_on_screen(page, "#search-status")
    page.fill("#find", "")
    assert get_highlighted_titles(page) == ["outlook", "yes"]
    page.get_by_role("button", name="#4", exact=True).click()
    assert get_highlighted_titles(page) == ["outlook", "wind", "yes"]
    assert page.inner_text("#result") == result


def test_a_long_list_is_paged_and_searched_in_full(open_view):
    page = open_view(render_view(trees.build_fan(5000, 1000), "html"))
    assert len(list_rule_ids(page)) == 100
    page.click("#more")
    assert list_rule_ids(page) == list(range(1, 201))
    page.fill("#find", "c04998")
    assert list_rule_ids(page) == [4999]


@pytest.mark.parametrize(
    "make_tree", [pages.train_titanic, trees.build_shipping_table, lambda: trees.build_chain(150)]
)
@at_both_widths
def test_the_printed_page_has_every_rule_and_the_hash(open_view, tmp_path, make_tree, viewport):
    tree = make_tree()
    page = open_view(render_view(tree, "html"), viewport=viewport)
    assert_complete_record(page, tree, tmp_path / "record.pdf")


@pytest.mark.long
def test_the_printed_page_of_a_large_tree_has_every_rule(open_view, tmp_path):
    tree = train_uci_model("adult").tree
    assert tree.leaf_count > 9000
    assert_complete_record(open_view(pages.render_adult_page()), tree, tmp_path / "record.pdf")
