"""Operations on the HTML page that several test modules use."""

from functools import cache

import pytest

from tests.support import get_shared_path, train_uci_model
from tests.visualization import trees
from tree2code.visualization import render_view

DESKTOP, PHONE = {"width": 1400, "height": 850}, {"width": 375, "height": 667}
at_both_widths = pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])

# Whether all of an element is inside the window and inside its scrolling ancestors.
IS_ON_SCREEN_SCRIPT = """element => new Promise(resolve => new IntersectionObserver(
    ([entry]) => resolve(entry.intersectionRatio > 0.97)).observe(element))"""


@cache
def train_titanic():
    return trees.train_tree(get_shared_path("wild/titanic.csv"), target="Survived", max_leaves=16)


@cache
def render_adult_page():
    return render_view(train_uci_model("adult").tree, "html")


def is_on_screen(page, selector):
    return page.locator(selector).evaluate(IS_ON_SCREEN_SCRIPT)


def get_highlighted_titles(page):
    return page.locator(".node.highlighted b").all_inner_texts()


def list_rule_ids(page):
    return [int(text[1:]) for text in page.locator("#rule-list .rule-id").all_inner_texts()]
