import csv
import json

import numpy as np
import pytest

import tree2code
from tests.generators import generate_random_model
from tests.hosts import load_python_module
from tests.support import WEATHER
from tree2code.formatting import format_label, is_formula
from tree2code.testing import assert_matches


def predict_play(row):
    if row["outlook"] == "sunny":
        return "yes" if row["humidity"] == "normal" else "no"
    return "no" if (row["outlook"], row["wind"]) == ("rain", "windy") else np.str_("yes")


def test_a_correct_port_passes(weather, directory):
    weather.save("play.json")
    assert_matches("play.json", predict_play, data=WEATHER)


def test_a_port_that_is_correct_on_every_training_row_can_still_fail(weather):
    def predict_naively(row):
        return predict_play(row | {"humidity": "high" if row["humidity"] == "high" else "normal"})

    with pytest.raises(AssertionError) as failure:
        assert_matches(weather, predict_naively)
    message = str(failure.value)
    assert all(
        part in message
        for part in ("'outlook': 'sunny'", "the tree: 'no'", "predict_naively: 'yes'")
    )
    assert "path: outlook = sunny -> humidity" in message


def test_an_error_and_a_wrong_type_are_mismatches():
    model = tree2code.train({"x": [1, 9], "y": [0, 1]})
    with pytest.raises(AssertionError, match="raised TypeError"):
        assert_matches(model, lambda row: int(row["x"] > 5))
    with pytest.raises(AssertionError, match="<lambda>: False"):
        assert_matches(model, lambda row: (row["x"] or 0) > 5)


def test_cases_hold_the_trees_predictions_in_both_formats(cli, directory):
    for seed in range(40):
        model = generate_random_model(seed)
        model.save("m.json")
        predict = load_python_module(model)["predict"]
        cases = json.loads(cli("cases", "m.json", "--format", "json").out)
        assert [predict(case["input"]) for case in cases] == [case["expected"] for case in cases]
        texts = [[*case["input"].values(), case["expected"]] for case in cases]
        inert_count = sum(not any(is_formula(str(v)) for v in values) for values in texts)
        if cli("cases", "m.json", "-o", "cases.csv").code:
            assert inert_count == 0 or is_formula(model.target)
            continue
        with (directory / "cases.csv").open(newline="", encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        assert len(rows) == inert_count > 0
        assert [format_label(predict(row)) for row in rows] == [[*row.values()][-1] for row in rows]
