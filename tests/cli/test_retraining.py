"""--like, and options whose effect must reach every figure that `train` prints."""

import json

import pytest

import tree2code
from tests.support import WEATHER


@pytest.fixture
def write_table(directory):
    def write_lines(name, *lines):
        (directory / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return name

    return write_lines


@pytest.mark.parametrize(("typed", "later"), [("count", "Count"), ("Count", "COUNT")])
def test_evaluate_finds_the_weights_in_any_letter_case(cli, write_table, typed, later):
    rows = ("a,97,yes", "a,1,no", "b,1,no", "b,1,no")
    cli("train", write_table("old.csv", "x,Count,y", *rows), "--weight", typed, "-o", "m.json")
    scores = cli("evaluate", "m.json", write_table("new.csv", f"x,{later},y", *rows), "--json").out
    assert json.loads(scores)["accuracy"] == 0.99


def test_held_out_rows_with_an_unseen_category_get_the_unseen_label():
    data = {"x": [*(f"c{n}" for n in range(16)), *"dddd"], "y": ["yes"] * 16 + ["no"] * 4}
    for unseen, accuracy in [(None, 1), ("review", 0.2), ("no", 0.2), ("yes", 1)]:
        model = tree2code.train(data, features=["x"], unseen=unseen, cv=4)
        assert model.held_out.accuracy == accuracy


def test_a_reindexed_tree_gets_no_false_diagnostic(cli, write_table):
    cli(
        "train", write_table("old.csv", "x,y", *["m,yes", "z,no"] * 3), "--balanced", "-o", "m.json"
    )
    new = write_table("new.csv", "x,y", *["a,no", "m,yes", "z,no"] * 3)
    code, _, err = cli("train", new, "--like", "m.json")
    assert code == 0 and "accuracy 100%" in err and "note" not in err


def test_only_a_run_that_tunes_says_what_tuning_chose(cli):
    assert "tuning chose" in cli("train", WEATHER, "--tune", "-o", "m.json").err
    assert "tuning" not in cli("train", WEATHER, "--like", "m.json", "--criterion", "gini").err


def test_a_feature_that_the_table_lacks_can_be_ignored(cli, write_table):
    cli("train", write_table("old.csv", "x,k,y", "a,p,yes", "b,q,no"), "-o", "m.json")
    new = write_table("new.csv", "x,y", "a,yes", "b,no")
    assert cli("train", new, "--like", "m.json").code == 2
    assert cli("train", new, "--like", "m.json", "--ignore", "k", "-o", "n.json").code == 0
    assert tree2code.load("n.json").features == ("x",)


@pytest.mark.parametrize("values", [("no", "yes", "maybe"), ("1", "2", "5more")])
def test_categorical_lets_a_boolean_or_an_integer_take_other_values(values):
    old = tree2code.train({"x": values[:2], "y": ["a", "b"]}, categorical=["x"])
    new = {"x": values, "y": ["a", "b", "c"]}
    with pytest.raises(tree2code.InputError, match="categorical"):
        tree2code.train(new, like=old)
    assert tree2code.train(new, like=old, categorical=["x"]).predict(new) == new["y"]


def test_the_unseen_label_belongs_to_its_target():
    data = {"x": ["a", "b"], "z": [1, 2], "y": ["yes", "no"]}
    old = tree2code.train(data, unseen="review")
    assert tree2code.train(data, like=old).classes == ("no", "yes", "review")
    assert tree2code.train(data, "z", like=old).classes == (1, 2)


def test_a_perfect_tree_is_reported_so_under_fractional_weights(cli, write_table):
    data = write_table("t.csv", "x,y", "p,a", *(f"{x},b" for x in "qrstuvw"))
    assert "training accuracy 100%" in cli("train", data, "--balanced").err


def test_evaluate_says_whether_rows_were_weighted(cli, write_table):
    cli(
        "train",
        write_table("old.csv", "x,n,y", "a,2,yes", "b,1,no"),
        "--weight",
        "n",
        "-o",
        "m.json",
    )
    assert "its weight in 'n'" in cli("evaluate", "m.json", "old.csv").err
    assert "counts once" in cli("evaluate", "m.json", write_table("new.csv", "x,y", "a,yes")).err
