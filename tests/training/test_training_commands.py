"""The training options on the command line, under `--like`, and in every target."""

import json

import numpy as np
import pandas as pd
import pytest

import tree2code
from tests.support import skip_or_fail
from tree2code.targets.registry import TARGETS


@pytest.fixture
def loans(directory):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"income": random.integers(10, 99, 400), "debt": random.random(400).round(2)}
    )
    table["region"] = random.choice(["north", "south", "east", None], 400)
    score = table["income"] / 50 - table["debt"] + (table["region"] == "north")
    table["decision"] = np.where(score + random.normal(size=400) / 2 > 1.7, "approve", "decline")
    table.to_csv("loans.csv", index=False)
    return table


def read_options(path):
    return tree2code.load(path).tree.options


@pytest.mark.parametrize(
    "target",
    [
        pytest.param(t, id=name, marks=[pytest.mark.long] * (index > 2))
        for index, (name, t) in enumerate(TARGETS.items())
    ],
)
def test_constrained_tree_verifies_in_every_target(loans, target):
    options = {"root": "income", "monotonic": "income:+approve", "cost": {"approve": 4}}
    model = tree2code.train(loans, max_leaves=12, **options)
    assert (model.tree.unseen_branch >= 0).any()
    [report] = tree2code.write(
        model, f"loans{target.extensions[0]}", probabilities=True, rule_id=True
    )
    assert report.status.startswith("agrees with the tree") or skip_or_fail(report.status)


def test_like_keeps_constraints_and_costs_until_they_are_reset(cli, loans):
    flags = ["--root", "debt", "--monotonic", "income:+approve", "--cost", "approve=3"]
    assert cli("train", "loans.csv", "--max-leaves", 6, *flags, "-o", "old.json").code == 0
    assert cli("train", "loans.csv", "--like", "old.json", "-o", "new.json").code == 0
    assert read_options("new.json") == read_options("old.json")
    assert read_options("new.json")["monotonic"] == ("income:+approve",)
    resets = ["--reset", "monotonic", "--reset", "max-leaves"]
    assert cli("train", "loans.csv", "--like", "old.json", *resets, "-o", "new.json").code == 0
    assert read_options("new.json") == {"cost": ("approve=3",), "root": "debt"}


def test_like_keeps_the_greedy_search_of_a_model_that_records_none(cli, loans, directory):
    cli("train", "loans.csv", "--max-leaves", 6, "--search", "greedy", "-o", "m.json")
    document = json.loads((directory / "m.json").read_text())
    del document["options"]["search"]
    (directory / "m.json").write_text(json.dumps(document))
    assert tree2code.train(loans, like="m.json").tree.options == {
        "max_leaves": 6,
        "search": "greedy",
    }


def test_like_inherits_reader_options_and_resets_the_weight(cli, directory):
    (directory / "t.csv").write_text("x;w;y\n1.880;5;a\n2.500;1;b\n")
    assert cli("train", "t.csv", "--decimal", ",", "--weight", "w", "-o", "old.json").code == 0
    kept, reset = (
        tree2code.train("t.csv", like="old.json", reset=names) for names in ([], "weight")
    )
    assert kept.tree.threshold[0] == reset.tree.threshold[0] == 2190
    assert (kept.tree.counts.totals[0], reset.tree.counts.totals[0]) == (6, 2)


def test_tuning_draws_the_trade_off_and_retuning_frees_the_budget(cli, loans):
    lines = cli("train", "loans.csv", "--tune", "-o", "old.json").err.splitlines()
    points = [line.split() for line in lines if "#" in line]
    assert [int(point[0]) for point in points][:7] == [1, 2, 3, 4, 6, 8, 12]
    [chosen] = [int(point[0]) for point in points if point[-1] == "chosen"]
    assert chosen == read_options("old.json")["max_leaves"] > 2
    loans["decision"] = np.where(loans["debt"] > 0.5, "decline", "approve")
    assert tree2code.train(loans, like="old.json", tune=True).tree.options["max_leaves"] == 2


def test_cross_validation_reports_precision_and_recall(cli, loans):
    score = tree2code.train(loans, max_depth=2, cv=3).held_out
    frequencies = loans["decision"].value_counts(normalize=True)
    assert sum(score.recall[label] * frequencies[label] for label in score.recall) == pytest.approx(
        score.accuracy
    )
    lines = cli("train", "loans.csv", "--max-depth", 2, "--cv", 3).err.splitlines()
    [cells] = [line.split() for line in lines if line.split()[0] == "approve"]
    expected = [100 * score.precision["approve"], 100 * score.recall["approve"]]
    assert [float(cell.rstrip("%")) for cell in cells[1:]] == pytest.approx(expected, abs=0.051)


def test_evaluate_by_rule_scores_each_rule(cli, directory):
    (directory / "train.csv").write_text("plan,y\nbasic,no\ngold,yes\nteam,no\n")
    (directory / "new.csv").write_text("plan,y\ngold,yes\ngold,no\nbasic,no\nbasic,no\nfree,no\n")
    cli("train", "train.csv", "-o", "m.json")
    rules = json.loads(cli("evaluate", "m.json", "new.csv", "--by-rule", "--json").out)["rules"]
    names = ("rule_id", "label", "rows", "coverage", "precision", "lift")
    assert [[rule[name] for name in names] for rule in rules] == [
        [0, "no", 1, 0.2, 1, 1.25],
        [1, "no", 2, 0.4, 1, 1.25],
        [2, "yes", 2, 0.4, 0.5, 2.5],
        [3, "no", 0, 0, None, None],
    ]
    lines = [
        line.split() for line in cli("evaluate", "m.json", "new.csv", "--by-rule").out.splitlines()
    ]
    assert ["#2", "yes", "2", "40%", "50%", "2.50", "plan", "=", "gold"] in lines
    assert "rules" not in json.loads(cli("evaluate", "m.json", "new.csv", "--json").out)
