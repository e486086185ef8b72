"""Published tables, from the file to code that a host calls on the file's own cells."""

import gzip
import json

import pytest

import tree2code
from tests.hosts import predict_with_c, predict_with_python, predict_with_sqlite, read_dict_rows
from tests.support import UCI, WEATHER, get_shared_path, get_uci_path, train_uci_model
from tree2code.formatting import format_label


@pytest.mark.parametrize("name", UCI)
def test_all_targets_agree_on_every_row_and_built_input(cli, directory, name):
    code, _, err = cli("train", get_uci_path(name), "-o", "m.py", "-o", "m.c", "-o", "m.sql")
    assert (code, err.count("agrees with the tree")) == (0, 3), err
    model = train_uci_model(name)
    rows = read_dict_rows(
        (gzip.open if name == "adult" else open)(get_uci_path(name), "rt", encoding="utf-8")
    )
    expected = model.predict(get_uci_path(name))
    assert len(expected) == len(rows)
    assert predict_with_python(model, rows) == predict_with_sqlite(model, rows, "TEXT") == expected
    assert predict_with_c(model, rows, directory) == expected


@pytest.mark.parametrize("name", UCI[:6])
def test_wekas_trees_are_reproduced(cli, name):
    cli("train", get_uci_path(name), "-o", "m.json")
    expected = json.loads(get_shared_path(f"uci/{name}.id3.json").read_text(encoding="utf-8"))
    assert json.loads(cli("show", "m.json", "--format", "dict").out) == expected


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("weather", ["0.9403", "0.2467", "0.0292", "0.1518", "0.0481"]),
        ("outing", ["1.0000", "0.5000", "0.0000", "0.6556"]),
    ],
)
def test_textbook_trees_and_gains(cli, name, figures):
    table = WEATHER.with_stem(name)
    cli("train", table, "-o", "m.json")
    expected = json.loads(get_shared_path(f"textbook/{name}.id3.json").read_text(encoding="utf-8"))
    assert json.loads(cli("show", "m.json", "--format", "dict").out) == expected
    gains = cli("show", "m.json", "--format", "gains", "--data", table).out
    assert [word for word in gains.split() if word[1:2] == "."][: len(figures)] == figures


def test_the_tutorials_coded_days(cli):
    flags = ("--no-header", "--all-categorical", "-o", "m.json")
    assert (
        "excluded column1"
        in cli("train", get_shared_path("textbook/weather-coded.txt"), *flags).err
    )
    assert list(json.loads(cli("show", "m.json", "--format", "dict").out)) == ["column2"]
    out = cli(
        "predict", "m.json", get_shared_path("textbook/weather-coded-predict.txt"), "--no-header"
    ).out
    assert [line[-1] for line in out.splitlines()[-6:]] == list("111100")


@pytest.mark.parametrize(
    ("name", "options", "layout"),
    [
        ("bank.csv", {}, {"delimiter": ";"}),
        ("winequality-red.csv", {}, {"delimiter": ";"}),
        ("watermelon-2.0a-utf8.csv", {}, {}),
        ("watermelon-3.0-gbk.csv", {}, {}),
        ("titanic.csv", {"target": "Survived"}, {}),
        ("golf.txt", {}, {}),
        (
            "lenses.txt",
            {"no_header": True},
            {"delimiter": "\t", "fieldnames": [f"column{n}" for n in range(1, 6)]},
        ),
    ],
)
def test_code_gives_the_trees_predictions_on_a_published_files_raw_cells(
    directory, name, options, layout
):
    path = get_shared_path(f"wild/{name}")
    model = tree2code.train(path, **options)
    rows = read_dict_rows(path.open(encoding="gbk" if "gbk" in name else "utf-8-sig"), **layout)
    expected = model.predict(path, no_header="no_header" in options)
    assert predict_with_python(model, rows) == predict_with_sqlite(model, rows, "TEXT") == expected
    assert predict_with_c(model, rows, directory) == list(map(format_label, expected))
