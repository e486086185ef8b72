"""SVG, the notebook's display, Graphviz and Mermaid."""

import random
import re
import subprocess
from xml.etree import ElementTree

import pytest

from tests.support import ROOT, find_program
from tests.visualization import trees
from tree2code.errors import InputError
from tree2code.targets.provenance import parse_provenance
from tree2code.tree.serialization import compute_model_hash
from tree2code.visualization import render_view, svg
from tree2code.visualization.notebook import render_notebook_html


def list_texts(svg):
    elements = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(text.itertext()) for text in elements]


def render_with_graphviz(tree):
    source = render_view(tree, "dot").encode()
    result = subprocess.run(
        [find_program("dot"), "-Tsvg"], input=source, capture_output=True, check=True
    )
    return result.stdout


def test_the_documented_diagram_is_current():
    """To update it: tree2code show play.json -o docs/weather.svg"""
    saved = (ROOT / "docs" / "weather.svg").read_text(encoding="utf-8")
    current = render_view(trees.train_example("weather"), "svg")
    assert re.sub(r"model=\w+", "", saved) == re.sub(r"model=\w+", "", current)


@pytest.mark.parametrize(
    "render", [lambda tree: render_view(tree, "svg"), render_notebook_html, render_with_graphviz]
)
def test_special_characters_stay_text_in_splits_edges_and_leaves(render):
    texts = list_texts(render(trees.build_special_text_tree()))
    assert [name for name in trees.SPECIAL_TEXTS if texts.count(name) < 3] == []


def test_mermaid_labels_contain_no_markup():
    source = render_view(trees.build_special_text_tree(), "mermaid")
    labels = [label.split("<br>")[0] for label in re.findall(r'"([^"]*)"', source)]
    assert all(re.fullmatch(r"(#\d+;|[\w ])+", label) for label in labels)
    assert "direction " not in source
    decoded = [re.sub(r"#(\d+);", lambda match: chr(int(match[1])), text) for text in labels]
    assert "$$x$$" not in decoded
    decoded = [text.replace("\u2060", "") for text in decoded]
    assert [name for name in trees.SPECIAL_TEXTS if decoded.count(name) < 3] == []


def test_mermaid_renders_the_weather_tree():
    assert render_view(trees.train_example("weather"), "mermaid").splitlines()[2:5] == [
        '  n0["outlook<br>14 rows, #35;0"]',
        '  n0 -->|"overcast"| n1("yes<br>4 rows, #35;1"):::label1',
        '  n0 -->|"rain"| n2["wind<br>5 rows, #35;2"]',
    ]


def test_a_long_name_is_truncated_and_kept_as_a_tooltip():
    name = "question " * 4000 + "end"
    tree = trees.train_tree({name: ["a", "b"], "y": ["p", "q"]})
    assert f"…<title>{name}</title>" in render_view(tree, "svg")
    assert name[:59] + "…" in list_texts(render_with_graphviz(tree))


@pytest.mark.parametrize(
    "make_tree",
    [
        lambda: trees.build_chain(1500),
        lambda: trees.build_fan(5000, 1000),
        lambda: trees.build_balanced(12, random.Random(0)),
    ],
)
def test_a_notebook_shows_only_the_top_of_a_large_tree(make_tree):
    html = render_notebook_html(make_tree())
    assert len(html) < 60_000
    assert "top of the tree" in html
    assert "<script" not in html and "<style" not in html


def test_an_oversized_diagram_is_rejected(monkeypatch):
    monkeypatch.setattr(svg, "MAX_DIAGRAM_NODES", 7)
    with pytest.raises(InputError, match="format='html'"):
        render_view(trees.train_example("weather"), "svg")


@pytest.mark.parametrize("name", ["svg", "html", "dot", "mermaid"])
def test_a_diagram_records_the_model_hash(name):
    tree = trees.train_example("weather")
    assert parse_provenance(render_view(tree, name)).model_hash == compute_model_hash(tree)


@pytest.mark.parametrize(
    "render", [lambda tree: render_view(tree, "svg"), render_notebook_html, render_with_graphviz]
)
def test_a_decision_table_has_one_edge_for_each_rule(render):
    texts = list_texts(render(trees.build_shipping_table()))
    assert {"kg < 5 and country in {DE, FR}", "(post, 4.9)", "no match"} <= set(texts)
    assert any(text.startswith('small "EU" parcels') for text in texts)
    assert not any("row" in text for text in texts)
