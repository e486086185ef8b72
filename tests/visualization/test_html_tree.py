"""The tree of the HTML page, and the SVG diagram, in a real browser."""

import pytest

from tests.support import get_shared_path, train_uci_model
from tests.visualization import pages, trees
from tests.visualization.pages import at_both_widths, is_on_screen
from tree2code.visualization import render_view
from tree2code.visualization.html import compute_importances

TREES = {
    "weather": lambda: trees.train_example("weather"),
    "outing": lambda: trees.train_example("outing"),
    "titanic": lambda: trees.train_tree(get_shared_path("wild/titanic.csv"), target="Survived"),
    "adult": lambda: train_uci_model("adult").tree,
    "table": trees.build_shipping_table,
    "special text": trees.build_special_text_tree,
    "wide letters": lambda: trees.train_tree(
        {"WM@" * 30: ["Ж" * 70, "m" * 20, "OQ&" * 9], "Щ" * 30: ["ÆŒ" * 9, "天" * 70, "bdpq" * 9]}
    ),
}

# No two elements may overlap, unless one is a box that contains the other.
FIND_OVERLAPS_SCRIPT = """([frame, boxes, texts]) => {
    const findAll = selector => [...document.querySelectorAll(selector)];
    const measureElements = (selector, isBox) => findAll(selector).map(element => {
        const range = document.createRange();
        range.selectNodeContents(element);
        const rect = (isBox || element instanceof SVGElement ? element : range)
            .getBoundingClientRect();
        return {isBox, rect, text: element.textContent};
    });
    const contains = (a, b) =>
        a.left <= b.left && a.right >= b.right && a.top <= b.top && a.bottom >= b.bottom;
    const overlaps = (a, b) =>
        Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0 &&
        Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
    const items = [...measureElements(boxes, true), ...measureElements(texts, false)];
    const outer = document.querySelector(frame).getBoundingClientRect();
    const errors = items.filter(item => !contains(outer, item.rect)).map(item => [item.text]);
    items.forEach((a, index) => items.slice(index + 1).forEach(b => {
        const isInside = a.isBox && !b.isBox && contains(a.rect, b.rect);
        if (overlaps(a.rect, b.rect) && !isInside) errors.push([a.text, b.text]);
    }));
    return [items.length, errors];
}"""


def get_zoom(page):
    return page.evaluate("Number(document.getElementById('tree').style.scale)")


def test_splits_collapse_and_expand(open_view):
    page = open_view(render_view(trees.train_example("weather"), "html"))
    page.click("#node-2")
    assert page.locator(".node").count() == 6
    assert page.inner_text("#node-2 .leaf-count") == "2 rules"
    page.keyboard.press("Enter")
    assert page.locator(".node").count() == 8
    page.click("#collapse")
    assert page.locator(".node").count() == 4


@pytest.mark.parametrize("name", TREES)
def test_nothing_overlaps_or_is_clipped(open_view, name):
    tree = TREES[name]()
    page = open_view(render_view(tree, "html"))
    page.evaluate("applyZoom(1)")
    selectors = ["#tree", ".node", ".node b, .support span:not(:empty), .edge, .leaf-count"]
    for _ in ("initial", "expanded"):
        item_count, errors = page.evaluate(FIND_OVERLAPS_SCRIPT, selectors)
        assert item_count > 10 and errors == []
        page.click("#expand")
    if tree.leaf_count < 1000:
        page = open_view(render_view(tree, "svg"), "svg")
        selectors = ["svg", "rect[rx='7']", "text:not(:empty)"]
        item_count, errors = page.evaluate(FIND_OVERLAPS_SCRIPT, selectors)
        assert item_count > 4 * tree.node_count and errors == []


@at_both_widths
def test_the_tree_fits_the_window_and_zooms(open_view, viewport):
    tree = pages.train_titanic()
    page = open_view(render_view(tree, "html"), viewport=viewport)
    assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]
    page.locator("main").scroll_into_view_if_needed()
    assert all(is_on_screen(page, f"#node-{node}") for node in range(tree.node_count))
    fitted = get_zoom(page)
    page.get_by_label("Zoom in").click()
    assert get_zoom(page) > fitted and not is_on_screen(page, f"#node-{tree.node_count - 1}")
    page.get_by_role("button", name="Fit").click()
    assert get_zoom(page) == fitted
    page.get_by_label("Zoom out").click()
    assert get_zoom(page) < fitted


def test_the_wheel_zooms_around_the_pointer_and_full_width_enlarges(open_view):
    page = open_view(render_view(pages.train_titanic(), "html"))
    fitted = get_zoom(page)
    page.click("#zoom-in")
    zoomed, before = get_zoom(page), page.locator("#node-13").bounding_box()
    page.mouse.move(before["x"], before["y"])
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.wait_for_function(f"zoom > {zoomed}")
    assert page.locator("#node-13").bounding_box()["x"] == pytest.approx(before["x"], abs=2)
    page.keyboard.up("Control")
    page.click("#fit")
    page.click("#widen")
    assert get_zoom(page) > 1.5 * fitted


@pytest.mark.parametrize("make_tree", [TREES["adult"], lambda: trees.build_fan(5000, 1000)])
@at_both_widths
def test_any_rule_of_a_large_tree_is_found_and_stays_in_view(open_view, make_tree, viewport):
    tree = make_tree()
    page, last = open_view(render_view(tree, "html"), viewport=viewport), tree.node_count - 1
    assert tree.leaf_count >= 5000
    page.fill("#find", f"#{last}")
    page.locator("main").scroll_into_view_if_needed()
    assert is_on_screen(page, f"#node-{last}")
    assert page.evaluate("highlightedPath") == tree.get_path(last)
    page.click("#expand")
    assert is_on_screen(page, f"#node-{last}")

    page.evaluate("document.getElementById('view').scrollTop = 1e9")
    bottom = 0
    while tree.get_children(bottom):
        bottom = tree.get_children(bottom)[-1]
    page.locator(f"#node-{bottom}").wait_for()
    assert page.locator(".node").count() < 400
    page.click("#collapse")
    assert is_on_screen(page, f"#node-{tree.get_path(bottom)[1]}")


def test_expand_all_keeps_the_clicked_node_in_view(open_view):
    page = open_view(pages.render_adult_page())
    page.click("#node-5")
    page.click("#expand")
    assert is_on_screen(page, "#node-5")


def test_keyboard_focus_survives_scrolling(open_view):
    page = open_view(pages.render_adult_page())
    page.click("#expand")
    page.focus("#node-0")
    height = page.evaluate("view.clientHeight")
    for screen_count in range(1, 16):
        page.keyboard.press("PageDown")
        page.wait_for_function(f"view.scrollTop > {0.8 * height * screen_count}")
    assert page.evaluate("document.activeElement.id") == "node-0"


def test_importances_are_fractions_of_the_information_gain():
    expected = [0.2467 / 0.9403, 0, 5 / 14 * 0.9710 / 0.9403, 5 / 14 * 0.9710 / 0.9403]
    assert compute_importances(trees.train_example("weather")).tolist() == pytest.approx(
        expected, abs=1e-4
    )
