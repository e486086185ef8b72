"""The views that are plain text: text, dict, rules and gains."""

import json
import math
import random
import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import tree2code
from tests.generators import generate_table_model
from tests.support import get_shared_path, get_uci_path
from tests.visualization import trees
from tests.visualization.trees import SplitSpec, build_tree
from tree2code.errors import InputError
from tree2code.ir.reasons import Explainer
from tree2code.tree import Feature, FeatureKind
from tree2code.visualization import FORMATS, render_view, rule_list

FORMATS_WITHOUT_DATA = [name for name in FORMATS if name not in ("gains", "table")]


def test_text_has_a_line_and_an_id_for_each_branch():
    assert render_view(trees.train_example("weather"), "text") == (
        "play: 5 leaves, depth 2, 14 training rows\n"
        "outlook = overcast: yes (4 rows)  #1\n"
        "outlook = rain  #2\n"
        "|   wind = calm: yes (3 rows)  #4\n"
        "|   wind = windy: no (2 rows)  #5\n"
        "outlook = sunny  #3\n"
        "|   humidity = high: no (3 rows)  #6\n"
        "|   humidity = normal: yes (2 rows)  #7\n"
    )


def test_every_view_renders_a_single_leaf():
    tree = trees.train_tree({"x": ["a"] * 3, "y": [True, True, False]})
    assert render_view(tree, "text").endswith("always: true (2 of 3 rows)  #0\n")
    assert render_view(tree, "dict") == "true\n"
    assert render_view(tree, "rules") == "#0: Always, y is true (3 rows, 66.7% pure).\n"
    assert all("true" in render_view(tree, name) for name in FORMATS_WITHOUT_DATA)


@pytest.mark.parametrize("name", ["weather", "outing"])
def test_dict_is_the_textbook_tree(name):
    expected = json.loads(get_shared_path(f"textbook/{name}.id3.json").read_bytes())
    text = render_view(trees.train_example(name), "dict")
    assert text == json.dumps(expected, indent=2, ensure_ascii=False) + "\n"


@pytest.mark.parametrize("name", ["vote", "soybean"])
def test_dict_gives_the_missing_branch_an_empty_key(name):
    expected = json.loads(get_shared_path(f"uci/{name}.id3.json").read_bytes())
    assert json.loads(render_view(trees.train_tree(get_uci_path(name)), "dict")) == expected


@pytest.mark.parametrize(
    ("values", "branches"),
    [
        ([1.5, 1.5, 3.5, 3.5], {"<= 2.5": 0, "> 2.5": 1}),
        ([1.5, 1.5, 3.5, None], {"<= 2.5": 0, "> 2.5 or missing": 1}),
        ([1.5, 3.5, None, None], {"is present": 0, "": 1}),
    ],
)
def test_dict_keys_describe_numeric_branches(values, branches):
    tree = trees.train_tree({"x": values, "y": [0, 0, 1, 1]})
    assert json.loads(render_view(tree, "dict")) == {"x": branches}


def test_sets_of_categories_cannot_be_mistaken_for_one():
    city = Feature("city", FeatureKind.TEXT, ("Leeds", "Leeds, UK", "UK", "missing"))
    tree = build_tree(SplitSpec(0, [0, 1, 1], codes=[[0, 2], [1], [3]]), [city])
    keys = ["in {'Leeds', 'UK'}", "in {'Leeds, UK'}", "in {'missing'}"]
    assert list(json.loads(render_view(tree, "dict"))["city"]) == keys
    assert [line.split(":")[0] for line in render_view(tree, "text").splitlines()[1:]] == [
        "city in {Leeds, UK}",
        "city = 'Leeds, UK'",
        "city = 'missing'",
    ]


def test_rules_are_sentences_with_fallbacks_last():
    lines = render_view(trees.train_example("weather"), "rules").splitlines()
    assert (
        lines[1] == "#4: If outlook = rain and wind = calm, then play is yes (3 rows, 100% pure)."
    )
    assert lines[7] == "#0: outlook is unseen or missing: yes (majority of 14 rows)"
    assert len(lines) == 10


def test_a_feature_split_many_times_is_named_once():
    tree = trees.build_chain(1200)
    explain = Explainer(tree).explain_node
    deep, missing = trees.route_records(tree, [{"n": 1100}, {"n": None}])
    assert explain(deep) == "1099.5 < n <= 1100.5"
    assert explain(missing) == "n > 1199.5 or missing"


@pytest.mark.parametrize("seed", range(40))
def test_a_row_matches_its_own_rule_and_no_other(seed):
    rng = random.Random(seed)
    features = {name: trees.generate_feature(rng, name) for name in "ab"}
    tree = trees.generate_tree(rng, list(features.values()))
    cells = [
        {
            str(f.encode_value(cell)): cell for cell in trees.CELLS if trees.can_encode(f, cell)
        }.values()
        for f in features.values()
    ]
    rows = [dict(zip("ab", pair, strict=True)) for pair in product(*cells)]
    terminal_nodes = trees.route_records(tree, rows).tolist()
    listed = dict(re.findall(r"^#(\d+): (.*)", render_view(tree, "rules"), re.MULTILINE))
    rules = {int(node): Explainer(tree).explain_node(int(node)) for node in listed}
    for row, terminal_node in zip(rows, terminal_nodes, strict=True):
        assert [n for n, text in rules.items() if trees.matches_rule(text, features, row)] == [
            terminal_node
        ]
        assert f" {tree.classes[tree.predictions[terminal_node]]} (" in listed[str(terminal_node)]


def test_errors_name_the_fix(monkeypatch):
    tree = trees.train_example("weather")
    with pytest.raises(InputError, match="pass it as data"):
        render_view(tree, "gains")
    with pytest.raises(InputError, match=r"text, rules.*'png'"):
        render_view(tree, "png")
    monkeypatch.setattr(rule_list, "MAX_CLAUSES", 5)
    with pytest.raises(InputError, match="format='text'"):
        render_view(tree, "rules")


def test_special_characters_are_preserved():
    tree = trees.build_special_text_tree()
    text, rules, node = (
        render_view(tree, "text"),
        render_view(tree, "rules"),
        json.loads(render_view(tree, "dict")),
    )
    for name in reversed(trees.SPECIAL_TEXTS):
        assert f"{name} = {name}: {name} (" in text
        assert f"{name} = {name}, then </script> is {name} (" in rules
        assert node[name][name] == name
        node = node[name]["plain"]


@pytest.mark.parametrize("name", [*FORMATS_WITHOUT_DATA, "gains"])
def test_control_characters_never_appear_raw(name):
    table = {"a\x1b[2J": ["b\rb", "c\x9b\u202e"], "y\x07": ["one\ntwo", "\x7f\ufffe"]}
    text = tree2code.train(table).show(name, data=table if name == "gains" else None)
    assert all(line.isprintable() for line in text.split("\n"))
    assert "one\ntwo" not in text


@pytest.mark.parametrize("name", FORMATS_WITHOUT_DATA)
@pytest.mark.parametrize(
    "make_tree", [trees.build_chain, lambda n: trees.build_fan(n, n // 2)], ids=["deep", "wide"]
)
def test_size_is_linear_in_the_tree(name, make_tree):
    assert len(render_view(make_tree(2000), name)) < 2.2 * len(render_view(make_tree(1000), name))


def test_a_decision_table_lists_its_rules_in_order():
    table = trees.build_shipping_table()
    assert render_view(table, "text") == (
        "carrier, fee: a decision table of 3 rules; the first that matches applies\n"
        'kg < 5 and country in {DE, FR}: (post, 4.9) (small "EU" parcels)  #1\n'
        "country = US and day >= 2026-04-01: (air, 30.0)  #2\n"
        "kg >= 5 and country != US: (truck, 12.0)  #3\n"
        "no rule matches: no match  #0\n"
    )
    assert render_view(table, "rules").splitlines()[::2] == [
        "The first rule that matches applies.",
        "#2: If country = US and day >= 2026-04-01, then carrier is air and fee is 30.0.",
        "#0: If no rule matches, then there is no match.",
    ]
    assert json.loads(render_view(table, "dict")) == {
        "first matching rule": {
            "#1: kg < 5 and country in {DE, FR}": ["post", 4.9],
            "#2: country = US and day >= 2026-04-01": ["air", 30.0],
            "#3: kg >= 5 and country != US": ["truck", 12.0],
            "#0: no rule matches": None,
        }
    }


def test_a_tree_shows_dates_and_strict_comparisons_as_written():
    features = [Feature("day", FeatureKind.DATE), Feature("kg", FeatureKind.NUMBER)]
    by_weight = SplitSpec(1, [0, 1], math.nextafter(5, 0), missing=0)
    tree = build_tree(SplitSpec(0, [0, by_weight], 20543, missing=0), features)
    assert json.loads(render_view(tree, "dict")) == {
        "day": {"<= 2026-03-31": "no", "> 2026-03-31": {"kg": {"< 5": "no", ">= 5": "yes"}}}
    }
    assert "#4: If day > 2026-03-31 and kg >= 5, then" in render_view(tree, "rules")
    assert all("≥ 5" in render_view(tree, name) for name in ("dot", "svg"))


@pytest.mark.parametrize("name", FORMATS_WITHOUT_DATA)
def test_every_view_renders_random_tables_as_printable_text(name):
    for seed in range(15):
        table = generate_table_model(seed).tree
        text = render_view(table, name)
        assert all(line.isprintable() for line in text.replace("\u2060", "").split("\n")), seed
        if name != "html":
            ids = re.findall(r"#(?:35;)?(\d+)\b(?!;)", text)
            assert set(map(str, table.rule_ids[1:])) <= set(ids), seed


def test_a_fallback_is_not_called_the_majority_if_it_is_not():
    tree = trees.train_example("weather")
    tree = replace(tree, label=np.where(np.arange(tree.node_count) == 0, 0, tree.label))
    assert "#0: outlook is unseen or missing: no (best label for 14 rows)" in render_view(
        tree, "rules"
    )
    assert "the preferred outcome at this point of the tree: 5 of 14" in render_view(tree, "html")
