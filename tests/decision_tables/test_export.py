"""`show --format table` writes a table that compiles to an equal model."""

import csv

import openpyxl
import pytest

import tree2code
from tests.decision_tables.random_tables import generate_table
from tests.generators import generate_random_model, generate_table_model
from tests.support import UCI, WEATHER, get_shared_path, get_uci_path, train_uci_model
from tree2code.decision_tables.export import render_table_xlsx

AWKWARD_TEXTS = [
    *("=1+1", "@SUM(A1)", "+1", "-", "-x", "*", "any", "null", "is missing", "not(a)", "a, b"),
    *("<5", "1-5", "007", "7", "true", "x", "x + 1", 'say "hi"', "'", "a\\b", "a\nb", " a ", "..."),
    *("2026-04-01", "text", "else", "#N/A", "# a", "\x07", "_x0041_", "Zürich", "a;b", "1,5"),
]


def assert_round_trip(model, directory):
    """Return the model that the CSV file compiles to."""
    (directory / "rules.csv").write_text(model.show("table"), encoding="utf-8")
    (directory / "rules.xlsx").write_bytes(render_table_xlsx(model.tree))
    for name in ("rules.xlsx", "rules.csv"):
        compiled = tree2code.compile_table(name)
        compiled.save("rules.json")
        difference = tree2code.diff(model, "rules.json")
        assert difference.equal, str(difference)
    return compiled


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=pytest.mark.long if name == "adult" else ()) for name in UCI],
)
def test_uci_trees(directory, name):
    model = train_uci_model(name)
    compiled = assert_round_trip(model, directory)
    assert compiled.predict(path := get_uci_path(name)) == model.predict(path)
    assert compiled.rule_ids(path).tolist() == model.rule_ids(path).tolist()


def describe_schema(model):
    features = model.tree.features
    fields = [(f.name, f.kind, f.categories, f.cleaning, f.ignore_case) for f in features]
    return model.target, model.classes, fields


def test_random_trees(directory):
    """A random tree may have unreachable splits. They have no rule, but can affect field types."""
    for seed in range(30):
        model = generate_random_model(seed, extended=seed % 2 == 1)
        (directory / "rules.csv").write_text(model.show("table"), encoding="utf-8")
        compiled = tree2code.compile_table("rules.csv")
        assert tree2code.diff(model, compiled).changes == [], seed
        assert describe_schema(compiled) == describe_schema(model), seed


def test_compiled_tables_keep_their_rule_numbers(directory):
    for seed in range(8):
        # A generated model may allow for no match although it cannot happen.
        (directory / "source.csv").write_text(generate_table_model(seed).show("table"), "utf-8")
        model = tree2code.compile_table("source.csv")
        assert tree2code.diff(generate_table_model(seed), model).changes == []
        assert_round_trip(model, directory)
        table = generate_table(seed, "priority")
        model = tree2code.compile_table(table.write_csv(directory / "source.csv"), default="low")
        assert assert_round_trip(model, directory).tree.table_rules == model.tree.table_rules


def test_cleaning_is_kept(directory):
    (directory / "data.csv").write_text("price;tier;y\n1.200,5 €; a;p\n3,5 €;b ;q\n4,5 €; a;r\n")
    compiled = assert_round_trip(tree2code.train("data.csv"), directory)
    assert compiled.predict("data.csv") == ["p", "q", "r"]
    assert_round_trip(tree2code.train(get_shared_path("wild/labor.arff")), directory)


def test_every_text_stays_text_and_no_formula_is_live(directory):
    labels = [*AWKWARD_TEXTS[1:], AWKWARD_TEXTS[0]]
    rows = [{"x": text, "=n": -5, "@y": y} for text, y in zip(AWKWARD_TEXTS, labels, strict=True)]
    rows += [{"x": "z", "=n": n, "@y": "-1" if n < -2 else "q"} for n in (-4, -3, -2, -1)]
    model = tree2code.train(rows, categorical=["x", "=n", "@y"], splits="binary")
    assert assert_round_trip(model, directory).predict(rows) == [row["@y"] for row in rows]
    sheet = openpyxl.load_workbook("rules.xlsx").active
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n"}
    with (directory / "rules.csv").open(newline="", encoding="utf-8") as file:
        suspects = [c for row in csv.reader(file) for c in row if c.startswith((*"=+-@\t\r",))]
    assert all(cell == "-" or cell[1:].isdecimal() for cell in suspects)


@pytest.mark.parametrize("name", ["rules.csv", "rules.xlsx"])
def test_commands(cli, name):
    assert cli("train", WEATHER, "-o", "play.json").code == 0
    assert cli("show", "play.json", "--format", "table", "-o", name).code == 0
    assert cli("compile", name, "-o", "rules.json").code == 0
    assert cli("diff", "play.json", "rules.json").code == 0


def test_edit_changes_only_its_rule(directory, weather):
    lines = weather.show("table").splitlines()
    index = next(i for i, line in enumerate(lines) if ",rain" in line and ",no," in line)
    lines[index] = lines[index].replace(",no,", ",maybe,")
    (directory / "rules.csv").write_text("\n".join(lines))
    (change,) = tree2code.diff(weather, tree2code.compile_table("rules.csv")).changes
    assert (change.old, change.new) == ("no", "maybe")
