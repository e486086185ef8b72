import json
import sys
from decimal import Decimal
from enum import Enum, IntEnum, StrEnum

import numpy as np
import pandas as pd
import pytest

import tree2code
from tests.generators import generate_random_model, generate_table_model, train_random_model
from tests.hosts import load_python_module
from tests.support import PYTHONS, run_program, train_uci_model
from tree2code.targets.python import generator
from tree2code.verification.case_export import export_json


class Color(Enum):
    RED = "red"


class Shade(StrEnum):
    RED = "red"


class Size(IntEnum):
    THREE = 3


def build_predictors(model):
    """Return the generated function and the tree, each taking one value of the column x."""
    predict, feature = load_python_module(model)["predict"], model.tree.features[0]
    predict_with_code = lambda value: predict({"x": value})  # noqa: E731

    def predict_with_tree(value):
        nodes = tree2code.tree.route_rows(model.tree, [np.array([feature.encode_value(value)])], 1)
        return model.classes[model.tree.predictions[nodes[0]]]

    return predict_with_code, predict_with_tree


def train_on_values(values, **options):
    labels = [f"is {value}" for value in values]
    return tree2code.train(
        {"x": [*values, None, None], "y": [*labels, "missing", "missing"]}, **options
    )


@pytest.mark.parametrize(
    ("model", "values", "label"),
    [
        (
            train_on_values([1.0, 3.0, 5.0]),
            [3, "3", " 3.0 ", "003", Decimal(3), Size.THREE, np.float32(3)],
            "is 3.0",
        ),
        (
            train_on_values([1, 3], categorical="x"),
            [3, 3.0, "3", "3.0", Decimal(3), Size.THREE, np.int8(3)],
            "is 3",
        ),
        (train_on_values(["blue", "red"]), ["red", Color.RED, Shade.RED, np.str_("red")], "is red"),
        (
            train_on_values(["no", "yes"]),
            ["yes", "Y", "t", "TRUE", True, 1, 1.0, "1", np.True_],
            "is yes",
        ),
        (
            train_on_values(["no", "yes"]),
            ["no", "N", "f", "False", False, 0, -0.0, "0", np.False_],
            "is no",
        ),
        (train_on_values(["2", "3", "5more", "6more"]), ["3", 3, 3.0, Decimal(3)], "is 3"),
        (
            train_on_values([1, 3], categorical="x"),
            [None, "", "NA", "?", np.nan, Decimal("NaN")],
            "missing",
        ),
        (train_on_values(["blue", "red"]), [None, "", np.nan], "missing"),
    ],
)
def test_a_value_is_accepted_typed_or_as_text(model, values, label):
    for predict in build_predictors(model):
        assert [predict(value) for value in values] == [label] * len(values)


def test_pandas_markers_are_missing():
    for values in (["blue", "red"], ["no", "yes"]):
        assert list(map(build_predictors(train_on_values(values))[0], (pd.NA, pd.NaT))) == [
            "missing",
            "missing",
        ]


@pytest.mark.parametrize(
    ("model", "values"),
    [
        (
            train_on_values([1.0, 3.0]),
            ["abc", "1_0", "1,5", "\u0663", "3\u00a0", [3], {}, object()],
        ),
        (train_on_values([1, 3], categorical="x"), ["abc", [3]]),
        (train_on_values(["blue", "red"]), [3, 2.5, True, ["red"], b"red"]),
        (train_on_values(["007", "7", "abc"]), [7]),
        (train_on_values(["no", "yes"]), [["yes"], b"yes"]),
    ],
)
def test_a_wrong_type_raises_and_names_the_column(model, values):
    for predict in build_predictors(model):
        for value in values:
            with pytest.raises((TypeError, ValueError), match="'x'"):
                predict(value)


def test_a_float32_is_compared_as_the_double_it_is():
    model = tree2code.train({"x": [0.05, 0.15], "y": ["low", "high"]})
    assert model.tree.threshold[0] == 0.1
    assert [predict(np.float32(0.1)) for predict in build_predictors(model)] == ["high", "high"]


@pytest.mark.parametrize(
    "build_model", [train_random_model, generate_random_model, generate_table_model]
)
def test_the_form_for_large_trees_reads_values_the_same_way(directory, monkeypatch, build_model):
    monkeypatch.setattr(generator, "MAX_READABLE_NODES", 0)
    for seed in range(25):
        assert all(tree2code.write(build_model(seed), f"m{seed}.py"))
    run_program(sys.executable, "-m", "ruff", "check", "--isolated", ".")
    run_program(sys.executable, "-m", "mypy", "--strict", ".")


@pytest.mark.long
@pytest.mark.parametrize("interpreter", PYTHONS)
def test_the_output_runs_on_other_interpreters(directory, interpreter):
    script = (
        "import json, runpy, sys; module = runpy.run_path(sys.argv[1])\n"
        "rows = [case['input'] for case in json.load(sys.stdin.buffer)]\n"
        "print(json.dumps([[module[f](row) for f in ('predict', 'rule_id')] for row in rows]))"
    )
    deep = tree2code.train({"n": range(1200), "y": ["odd", "even"] * 600}, features=["n"])
    models = [deep, train_uci_model("credit-g"), *map(train_random_model, range(30))]
    for model in [*models, *map(generate_random_model, range(30))]:
        tree2code.write(model, "m.py", verify=False, rule_id=True, probabilities=True)
        cases = export_json(model.tree)
        stdout = run_program(interpreter, "-I", "-Werror", "-c", script, "m.py", input=cases)
        assert json.loads(stdout) == [[c["expected"], c["rule_id"]] for c in json.loads(cases)]


def test_probabilities_and_rule_ids(weather):
    module = load_python_module(weather, probabilities=True, rule_id=True)
    rows = [{"outlook": "overcast"}, {"outlook": "fog"}]
    assert [module["predict_proba"](row) for row in rows] == [
        {"no": 0, "yes": 1},
        {"no": 5 / 14, "yes": 9 / 14},
    ]
    assert [module["rule_id"](row) for row in rows] == [1, 0]


def test_output_passes_ruff_and_strict_mypy(directory, weather):
    models = [weather, *map(train_random_model, range(30)), *map(generate_random_model, range(30))]
    models += [
        *map(generate_table_model, range(25)),
        *(generate_random_model(s, True) for s in range(15)),
    ]
    models += [train_uci_model(name) for name in ("car", "credit-g")]
    for index, model in enumerate(models):
        extras = {"probabilities": index % 3 == 0, "rule_id": index % 4 == 0, "tests": index < 9}
        extras["probabilities"] &= not model.tree.table_rules
        tree2code.write(model, f"m{index}.py", verify=False, reasons=index % 5 == 0, **extras)
    run_program(
        sys.executable, "-m", "ruff", "check", "--isolated", "--target-version", "py38", "."
    )
    run_program(sys.executable, "-m", "mypy", "--strict", *directory.glob("m*.py"))


def test_columns_take_the_hosts_names():
    model = tree2code.train({"Unit Price": [1, 9], "sibSp": [0, 0], "y": ["a", "b"]})
    assert load_python_module(model, names="snake")["FEATURES"] == ("unit_price", "sib_sp")
    module = load_python_module(model, names="upper", rename={"Unit Price": "cost"})
    assert (module["FEATURES"], module["predict"]({"cost": 8})) == (("cost", "SIBSP"), "b")
    with pytest.raises(tree2code.InputError, match="would both be named"):
        load_python_module(model, rename={"Unit Price": "sibSp"})
    with pytest.raises(tree2code.InputError, match="no column 'price'"):
        load_python_module(model, rename={"price": "cost"})


def test_a_boolean_option_is_true_or_false(weather):
    plain = tree2code.emit(weather, "python", rule_id=True)
    assert tree2code.emit(weather, "python", rule_id=np.True_) == plain
    with pytest.raises(tree2code.InputError, match="probabilities must be True or False"):
        tree2code.emit(weather, "python", probabilities="yes")


def test_an_integer_too_large_for_a_double_is_a_category_only_as_text():
    for cells in ([5, 6, 2**60, 2**60 + 1], [7, "007", "a", "b"]):
        with pytest.raises(tree2code.InputError, match="convert the column to text"):
            train_on_values(cells, categorical="x")
    for predict in build_predictors(
        train_on_values(["5", "6", str(2**60), str(2**60 + 1)], categorical="x")
    ):
        assert predict(str(2**60 + 1)) == f"is {2**60 + 1}"
        with pytest.raises((TypeError, ValueError), match="needs text"):
            predict(2**60)
