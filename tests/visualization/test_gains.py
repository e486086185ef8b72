"""The gains view."""

import re

import pytest

import tree2code
from tests.support import ROOT, WEATHER, get_uci_path
from tests.visualization import trees
from tree2code.visualization import gains, render_view


def render_gains(table, data=None, **options):
    return tree2code.train(table, **options).show("gains", data=data or table)


def test_gains_are_the_textbook_calculation():
    root, leaf, *_ = render_gains(WEATHER).split("\n\n")
    assert root.startswith(
        "#0: all rows\n"
        "  14 rows (no: 5, yes: 9), entropy 0.9403\n"
        "  gain 0.2467  outlook  <- chosen\n"
        "  gain 0.0292  temperature\n"
        "  gain 0.1518  humidity\n"
        "  gain 0.0481  wind\n"
        "  outlook:\n"
        "    overcast: 4 rows (yes: 4), entropy 0.0000\n"
        "    rain: 5 rows (no: 2, yes: 3), entropy 0.9710\n"
        "    sunny: 5 rows (no: 3, yes: 2), entropy 0.9710\n"
        "    weighted entropy: 4/14 * 0.0000 + 5/14 * 0.9710 + 5/14 * 0.9710 = 0.6935\n"
        "  temperature:\n"
    )
    assert leaf == "#1: outlook = overcast\n  4 rows (yes: 4), entropy 0.0000\n  leaf: yes"
    summary = render_gains(ROOT / "examples" / "outing.csv").splitlines()[:5]
    assert re.findall(r"\d\.\d{4}", "".join(summary)) == ["1.0000", "0.5000", "0.0000", "0.6556"]


def test_gains_mark_ties_and_give_thresholds():
    table = {"a": [1.5, 3.5], "b": ["p", "q"], "y": ["no", "yes"]}
    text = render_gains(table)
    assert "  gain 1.0000  a <= 2.5  <- chosen, tied\n  gain 1.0000  b  <- tied\n" in text
    assert "  a:\n    <= 2.5: 1 row (no: 1), entropy 0.0000\n    > 2.5: 1 row (yes: 1)," in text
    assert "Gini impurity 0.5000" in render_gains(table, criterion="gini")
    assert "gain 1.0000  ratio 1.0000  b" in render_gains(table, criterion="gain-ratio")
    other = render_gains(table, {"a": [1.5], "b": ["p"], "y": ["maybe"]})
    assert "1 row (maybe: 1)" in other and "no rows" in other


@pytest.mark.parametrize("name", ["soybean", "hypothyroid"])
@pytest.mark.parametrize(
    "options",
    [{}, {"splits": "binary", "criterion": "gini"}, {"balanced": True, "criterion": "gain-ratio"}],
    ids=str,
)
def test_each_gain_is_the_impurity_minus_the_weighted_sum(name, options):
    gain_count = 0
    for block in render_gains(get_uci_path(name), max_depth=3, **options).split("\n\n"):
        impurity = float(block.splitlines()[1].split()[-1])
        listed = list(map(float, re.findall(r"^  gain (\S+)", block, re.MULTILINE)))
        sums = re.findall(r"^    weighted .* = (\S+)$", block, re.MULTILINE)
        assert [impurity - float(total) for total in sums] == pytest.approx(listed, abs=2e-4)
        gain_count += len(listed)
    assert gain_count > 50


def test_a_long_calculation_stops_below_the_top_levels(monkeypatch):
    monkeypatch.setattr(gains, "MAX_BRANCH_LINES", 10)
    text = render_gains(WEATHER)
    assert text.count("weighted entropy") == 4
    assert "gain 0.9710  wind  <- chosen" in text
    assert text.endswith("top levels only, up to 10 lines.\n")


def test_a_decision_table_has_no_gains():
    with pytest.raises(tree2code.InputError, match=r"decision table; use format='rules'"):
        render_view(trees.build_shipping_table(), "gains")
