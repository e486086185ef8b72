"""The form of the HTML page, in a real browser."""

import csv
import math
import random
from dataclasses import replace

import pytest

import tree2code
from tests.generators import generate_random_model, generate_table_model
from tests.visualization import pages, trees
from tests.visualization.pages import at_both_widths, get_highlighted_titles, is_on_screen
from tests.visualization.trees import SplitSpec, build_tree
from tree2code.tree import Feature, FeatureKind
from tree2code.tree.features import PADDING
from tree2code.visualization import render_view

# Enters each row in the form, and returns the page's prediction and terminal node.
FILL_FORM_SCRIPT = """rows => rows.map(row => {
    const inputs = document.querySelectorAll("#values input");
    row.forEach((cell, column) => (inputs[column].value = cell));
    inputs[0].dispatchEvent(new Event("input", {bubbles: true}));
    const terminal = [...document.querySelectorAll(".node.highlighted")].at(-1);
    return [document.getElementById("prediction").textContent, terminal?.id ?? null];
})"""
NUMERALS = (
    *("0.1", "0.10000000000000002", "0,1", "1.000,5", "1 2", " 12 ", "\u300012", "12.", ".5"),
    *("1e1", "1E400", "+inf", "-Infinity", "-nan", "N/A", " NULL ", "#REF!", "-", "007", "１３"),
    *("٣", "𝟙𝟚", "0x10", "1_0", "1e", ".", "abc", "12px", "infinit", "--1", "\ufeff1", "²", "$5"),
)
DATES = (
    *("2026-03-31", "2026-04-01", " 2026-04-01 ", "2026-03-31T23:59:59-08:00", "2026-04-01 x"),
    *("2024-02-29", "2026-02-29", "2026-13-01", "0000-01-01", "0001-01-01", "9999-12-31"),
    *("1969-12-31", "2026-4-1", "20260401", "2026-04-01x", "２０２６-04-01", "20544"),
)


def fill_form(page, tree, rows):
    return page.evaluate(FILL_FORM_SCRIPT, [[row[f.name] for f in tree.features] for row in rows])


def encode_cell(feature, text):
    """`Feature.encode_value`, after which an unseen category is retried without padding."""
    try:
        value = feature.encode_value(text)
    except tree2code.InputError:
        return "invalid"
    if feature.is_number:
        return "missing" if value != value else value
    if value == feature.unseen_code and feature.kind is not FeatureKind.INTEGER:
        value = feature.encode_value(text.strip(PADDING))
    return {feature.missing_code: "missing", feature.unseen_code: "unseen"}.get(value, value)


def list_cells(feature):
    texts = [str(c) for c in feature.categories if not {"\n", "\r"} & set(str(c))]
    variants = [*(t, t.upper(), t.lower(), t.swapcase(), f"{t} ", f"\u00a0{t}") for t in texts]
    return [*variants, *trees.CELLS, *NUMERALS, *DATES, "\u212aIWI", "Zu\u0308rich", "TRUE", "5"]


def test_typing_highlights_the_path(open_view):
    page = open_view(render_view(trees.train_example("weather"), "html"))
    assert (page.inner_text("#prediction"), get_highlighted_titles(page)) == ("", [])
    page.get_by_label("outlook").fill("sunny")
    page.get_by_label("humidity").fill("high")
    assert get_highlighted_titles(page) == ["outlook", "humidity", "no"]
    assert page.inner_text("#prediction") == "play is no"
    assert page.inner_text("#reason").split("\n\n") == [
        "Rule #6. Correct for 3 of 3 training rows (100%).",
        "If outlook is sunny and humidity is high, then play is no.",
    ]
    page.get_by_label("outlook").fill("foggy")
    assert "Rule #0. Fallback" in page.inner_text("#reason")
    assert "most common outcome at this point of the tree: 9 of 14" in page.inner_text("#reason")
    page.get_by_label("outlook").fill("")
    assert "Taken as missing: outlook." in page.inner_text("#reason")
    page.get_by_role("button", name="Clear").click()
    page.get_by_text("Enter values").wait_for()
    assert (page.inner_text("#prediction"), get_highlighted_titles(page)) == ("", [])


def test_the_form_encodes_text_as_the_feature_does(open_view):
    features = [*generate_random_model(seed, extended=True).tree.features for seed in range(40)]
    features = [replace(feature, name=f"x{index}") for index, feature in enumerate(features)]
    assert {feature.kind for feature in features} == set(FeatureKind)
    assert any(feature.ignore_case for feature in features)
    page = open_view(render_view(build_tree(0, features), "html"))
    for column, feature in enumerate(features):
        cells = list_cells(feature)
        actual = page.evaluate(f"cells => cells.map(cell => encodeValue({column}, cell))", cells)
        expected = [encode_cell(feature, cell) for cell in cells]
        assert dict(zip(cells, actual, strict=True)) == dict(zip(cells, expected, strict=True))


def test_the_form_ignores_padding_as_predict_does_in_a_file(open_view, tmp_path):
    tree = pages.train_titanic()
    cells = ["female", "female ", " female", "\u00a0female\t", "Female", "male ", "fe male", " "]
    rows = [dict.fromkeys((f.name for f in tree.features), "1") | {"Sex": cell} for cell in cells]
    with (path := tmp_path / "rows.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    actual = fill_form(open_view(render_view(tree, "html")), tree, rows)
    assert [node for _, node in actual] == [
        f"node-{n}" for n in tree2code.Model(tree).rule_ids(path)
    ]
    assert [prediction for prediction, _ in actual[:4]] == ["Survived is 1"] * 4


@pytest.mark.parametrize("seed", range(2, 10))
def test_the_form_routes_rows_as_the_model_does(open_view, seed):
    rng = random.Random(seed)
    if seed < 4:
        tree = trees.generate_tree(
            rng, [trees.generate_feature(rng, k.value, k) for k in FeatureKind], 4
        )
    else:
        tree = (generate_table_model(seed) if seed % 2 else generate_random_model(seed, True)).tree
    cells = {}
    for column, feature in enumerate(tree.features):
        bounds = [t for t in tree.feature_thresholds.get(column, ()) if math.isfinite(t)]
        texts = [*map(str, feature.categories), *map(feature.format_value, bounds)]
        candidates = [*texts * 3, "", "?", "9", "yes", "2026-04-01", "-inf"]
        cells[feature.name] = [
            c for c in candidates if trees.can_encode(feature, c) and c.isprintable()
        ]
    rows = [{name: rng.choice(choices) for name, choices in cells.items()} for _ in range(80)]
    rows = [row for row in rows if any(row.values())]
    actual = fill_form(open_view(render_view(tree, "html")), tree, rows)
    assert [node for _, node in actual] == [f"node-{n}" for n in trees.route_records(tree, rows)]


def test_a_decision_table_gives_every_output_or_no_match(open_view):
    page = open_view(render_view(trees.build_shipping_table(), "html"))
    rows = [
        ["4.99", "de", ""],
        ["5", "DE", ""],
        ["1", "US", "2026-04-01"],
        ["1", "US", "2026-03-31"],
    ]
    assert [prediction for prediction, _ in page.evaluate(FILL_FORM_SCRIPT, rows)] == [
        "carrier is post and fee is 4.9",
        "carrier is truck and fee is 12.0",
        "carrier is air and fee is 30.0",
        "there is no match",
    ]
    page.get_by_label("day", exact=True).fill("1 April")
    assert page.inner_text("#reason") == "day needs a date as YYYY-MM-DD."


def test_an_invalid_value_gives_no_prediction_even_off_the_path(open_view):
    features = [Feature(name, FeatureKind.NUMBER) for name in ("x", "y", "unused")]
    tree = build_tree(SplitSpec(0, [0, SplitSpec(1, [0, 1], 1, missing=0)], 1, missing=0), features)
    page = open_view(render_view(tree, "html"))
    rows = [["0", "0", "abc"], ["0", "abc", ""]]
    assert page.evaluate(FILL_FORM_SCRIPT, rows) == [["label is no", "node-1"], ["", None]]
    assert page.inner_text("#reason") == "y needs a number."


@at_both_widths
def test_the_result_and_any_error_are_on_screen_while_typing(open_view, viewport):
    page = open_view(pages.render_adult_page(), viewport=viewport)
    for name in ("hours-per-week", "age"):
        field = page.get_by_label(name, exact=True)
        field.click()
        page.keyboard.type("4")
        assert page.inner_text("#prediction") and is_on_screen(page, "#prediction")
        page.keyboard.type("x")
        assert is_on_screen(page, "#reason .error") and is_on_screen(page, "input:focus")
        field.fill("")


def test_a_category_with_a_line_break_can_be_chosen(open_view):
    tree = trees.train_tree({"x": ["a", "a", "B\nc"], "y": ["p", "p", "q"]})
    page = open_view(render_view(tree, "html"))
    page.get_by_label("x", exact=True).fill(page.locator("option").first.get_attribute("value"))
    assert page.inner_text("#prediction") == "y is q"


def test_special_characters_stay_text(open_view):
    tree = trees.build_special_text_tree()
    page = open_view(render_view(tree, "html"))
    assert page.title() == "</script>: decision tree"
    selectors = "#legend li", ".field label", "#importances th", ".node b", ".edge", ".sentence b"
    for selector in selectors:
        assert set(trees.SPECIAL_TEXTS) <= set(page.locator(selector).all_text_contents()), selector
    rows = [dict.fromkeys(trees.SPECIAL_TEXTS, "plain") | {n: n} for n in trees.SPECIAL_TEXTS]
    predictions = [prediction for prediction, _ in fill_form(page, tree, rows)]
    assert predictions == [f"</script> is {label}" for label in trees.predict_records(tree, rows)]
    for text in trees.SPECIAL_TEXTS:
        page.fill("#find", text)
        assert pages.list_rule_ids(page), text
    assert page.locator("img").count() == 0


def test_a_deep_tree_predicts(open_view):
    tree, rows = trees.build_chain(1200), [{"n": cell} for cell in ("3", "1100", "?")]
    actual = fill_form(open_view(render_view(tree, "html")), tree, rows)
    assert [node for _, node in actual] == [f"node-{n}" for n in trees.route_records(tree, rows)]
