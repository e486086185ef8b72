"""Small inputs that break other exporters, on every engine."""

import csv
import math
import re

import pytest

import tree2code
from tests.support import get_shared_path
from tests.targets.sql.models import PARCELS, train_lookup_model, train_parcels_model

SPECIAL_TEXTS = [
    *('12" pan', "o'clock", "dir\\", "c\\temp", "*/", "??/", "{{ x }}", "${x}", "100%", "晴朗"),
    *("two\nlines", "{% if %}", "{#", "{{{", "-- x", "\\'", "😀", "😁", ":x", "cr\r"),
]


def test_numbers_stored_as_text_are_compared_as_numbers(host):
    model = tree2code.train({"n": [3, 20, 21, None, None], "size": ["s", "s", "l", "s", "s"]})
    host.store_table({"n": ["100", "9", "20", "20.1", "", "-100", None]})
    assert host.predict_rows(model) == ["l", "s", "s", "l", "s", "s", "s"]


@pytest.mark.parametrize(("sizes", "majority"), [("aaab", "a"), ("abbb", "b")])
def test_all_missing_values_take_the_same_branch(host, sizes, majority):
    model = tree2code.train({"n": [-4.0, -3.0, -2.0, -1.0], "size": list(sizes)})
    probabilities = (1.0, 0.0) if majority == "a" else (0.0, 1.0)
    for missing_values, types in [
        ([None, math.nan if host.stores_nan else None], {"n": host.types[float]}),
        ([None, "", "NA", "?", "nan", "NaN", "-", "#DIV/0!"], None),
    ]:
        host.store_table({"n": missing_values}, types)
        rows = host.run_query(
            f"SELECT {host.generate_sql(model, probabilities=True)} AS prediction FROM t"
        )
        assert set(rows) == {(*probabilities, majority)}


def test_special_characters_are_escaped(host, tmp_path):
    table = {"item": SPECIAL_TEXTS, "{{ target }}\n${x}\\": SPECIAL_TEXTS[1:] + SPECIAL_TEXTS[:1]}
    model = tree2code.train(table, categorical=list(table))
    host.store_table({"item": SPECIAL_TEXTS})
    assert host.predict_rows(model) == SPECIAL_TEXTS[1:] + SPECIAL_TEXTS[:1]
    assert not re.search(r"\{[{%#]|\$\{", host.generate_sql(model, probabilities=True))
    host.assert_verifies(model, tmp_path, probabilities=True)


def test_special_column_names_are_quoted(host):
    names = ["unit price", "unit-price", "Unit_Price", "2nd", "class", "int", "order", "errno"]
    names += [
        "label",
        "input",
        "größe",
        "天气",
        'a"b',
        "a`b",
        "a\\b",
        "a.b",
        "100%",
        "it's",
        "-- x",
    ]
    table = {name: [float(name == row) * 5 for row in names] for name in names}
    model = tree2code.train({**table, "outcome": [f"for {name}" for name in names]}, features=names)
    host.store_table(table)
    assert host.predict_rows(model) == [f"for {name}" for name in names]


def test_case_accents_and_spaces_are_significant(host):
    variants = ["rose", "Rose", "rosé", "rose "]
    host.store_table({"x": variants})
    assert host.predict_rows(train_lookup_model(variants)) == ["is 0", "is 1", "is 2", "is 3"]


@pytest.mark.parametrize("absent", ["kg", "zone"])
@pytest.mark.parametrize("plain", [False, True])
def test_absent_column_is_an_error(host, absent, plain):
    host.store_table({name: cells for name, cells in PARCELS.items() if name != absent})
    with pytest.raises(host.error_type, match=absent):
        host.predict_rows(train_parcels_model(), sql_plain=plain)


@pytest.mark.parametrize(
    "table",
    [{"x": [1, 2], "y": ["a", "a"]}, {"x": [1], "y": ["a"]}, {"x": [1, 1, 1], "y": list("aab")}],
)
def test_constant_tree_is_a_bare_literal(host, table, tmp_path):
    model = tree2code.train(table)
    assert [line for line in host.generate_sql(model).splitlines() if line[:2] != "--"] == ["'a'"]
    host.assert_verifies(model, tmp_path, probabilities=True, rule_id=True)


@pytest.mark.parametrize("classes", [[0, 1], [False, True], [-3, 2**40], ["007", "7"]])
def test_labels_keep_their_type(host, classes):
    model = tree2code.train({"x": ["a", "b"], "y": classes})
    host.store_table({"x": ["a", "b"]})
    has_booleans = host.dialect not in ("sqlite", "mysql")
    expected = [int(c) if isinstance(c, bool) and not has_booleans else c for c in classes]
    assert list(map(repr, host.predict_rows(model))) == list(map(repr, expected))


def test_chain_of_24_booleans_runs(host, tmp_path):
    table = {f"q{n}": ["yes" if row == n else "no" for row in range(25)] for n in range(24)}
    states = ["alert"] * 24 + ["calm"]
    model = tree2code.train({**table, "state": states})
    assert model.depth == 24
    host.store_table(table)
    assert host.predict_rows(model) == states
    host.assert_verifies(model, tmp_path)


def test_padded_cells_are_trimmed(host):
    path = get_shared_path("wild/adult.data")
    model = tree2code.train(path, no_header=True, max_depth=5)
    with path.open(newline="") as file:
        rows = [row for row in csv.reader(file) if row]
    columns = {f"column{n + 1}": list(cells) for n, cells in enumerate(zip(*rows, strict=True))}
    assert columns["column2"][0].startswith(" ")
    host.store_table(columns)
    assert host.predict_rows(model) == model.predict(path, no_header=True)
