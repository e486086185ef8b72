"""What each form of input and output cell means."""

import csv
import datetime
import math
import re

import pytest

import tree2code
from tests.decision_tables.tables import compile_text, predict_values, write_table
from tests.hosts import predict_with_python
from tree2code import InputError

NUMBERS = [-5, 0, 1, 4.5, 5, 18, 64, 65, 1000, None]
TEXTS = ["DE", "FR", "US", "any", "a, b", None]


def compile_cell(cell, **options):
    return tree2code.compile_table([{"x": cell, "y": "hit"}], **options)


def list_matching(cell, values):
    model = compile_cell(cell)
    predictions = predict_values(model, values)
    assert predict_with_python(model, [{"x": value} for value in values]) == predictions
    return [value for value, label in zip(values, predictions, strict=True) if label]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["", "-", "*", "any", "ANY", "–"], NUMBERS),
        (["5", "=5", "== 5", "5.0", "[5..5]"], [5]),
        (["<5", "< 5", "not(>=5)", "<$5"], [-5, 0, 1, 4.5]),
        (["<=5", "≤5"], [-5, 0, 1, 4.5, 5]),
        ([">64", "65+", ">=65", "≥ 65"], [65, 1000]),
        (["!=5", "<>5", "not(5)", "<5, >5"], [-5, 0, 1, 4.5, 18, 64, 65, 1000]),
        (["[1..5)", "[1..5[", ">=1 and <5", "<5 and >=1", "1, 4.5"], [1, 4.5]),
        (["(1..5]", "]1..5]"], [4.5, 5]),
        (["18..64", "18-64", "18 – 64", "18 to 64", "[18..64]", "18,64", "18; 64"], [18, 64]),
        (["-5-0", "-5..0", "[-5..-0]", "-9--1, 0"], [-5, 0]),
        ([">=1,000", "1,000", "1e3", "1,000-4,999"], [1000]),
        (["is missing", "null"], [None]),
        (["<0, is missing", "is missing, <0"], [-5, None]),
        (["is present", "not(is missing)", "not(null)"], NUMBERS[:-1]),
    ],
)
def test_number_cells(cells, expected):
    for cell in cells:
        values = NUMBERS if re.search(r"\d", cell) else [*map(str, NUMBERS[:-1]), None]
        matching = list_matching(cell, values)
        assert list(map(str, matching)) == list(map(str, expected)), cell


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["DE", '"DE"', "'DE'", "“DE”", '="DE"', "de"], ["DE"]),
        (["DE, FR", "DE,FR", '"DE","FR"', "DE;\nFR"], ["DE", "FR"]),
        (["not(US)", "!= US", 'NOT ("US")'], ["DE", "FR", "any", "a, b"]),
        (["not(US, FR), is missing"], ["DE", "any", "a, b", None]),
        (['"any"'], ["any"]),
        (['"a, b", US'], ["US", "a, b"]),
    ],
)
def test_text_cells(cells, expected):
    for cell in cells:
        assert list_matching(cell, TEXTS) == expected, cell


@pytest.mark.parametrize(
    "cell",
    [
        *("^DE.*", "/de|fr/i", "DE*", "[A-Z]+", "DE%", "abc$", 'matches(x, "a")', "upper(DE)"),
        *("? > 5", "x > 5", "=B2", "<=50K", ">", "[1..5", "[1,5]", "5..", "64-18", ">5%"),
        *("not US", "DE or FR", "else", "not(US), FR", "!=US, !=FR", "not(not(US))", "not()"),
        *('"DE', "DE,,FR", "DE, -", "100,200", "#REF!", "<2026-02-30", '"\\q"', "between 1 and 5"),
    ],
)
def test_other_cells_stop_and_are_named(cell):
    with pytest.raises(InputError) as error:
        compile_cell(cell)
    assert str(error.value).startswith("row 2 (rule 1), column 'x': ")
    assert f"'{cell}'" in str(error.value)


@pytest.mark.parametrize("cell", ["limit", "limit * 2", "limit + 1", "<limit", "0..limit"])
def test_reference_to_another_column_stops(cell):
    with pytest.raises(InputError, match=r"rules.csv, row 3 \(rule 2\), column 'amount'"):
        compile_text(f"amount,limit,result / -,<5,a / {cell},>=5,b")


def test_word_among_ranges_stops():
    with pytest.raises(InputError, match=r"row 4 .*'unknown' is not a number"):
        compile_text("age,fee / <18,free / >=18,full / unknown,half")


def test_strict_comparison_stays_as_written():
    model = compile_text("kg,box / <5,bag / >=5,crate")
    assert predict_values(model, [5, math.nextafter(5, 0), None]) == ["crate", "bag", None]
    assert "kg < 5" in tree2code.emit(model, "python")


def test_age_bands():
    model = compile_text("age,fee / [0..17],free / 18-64,full / 65+,half")
    assert predict_values(model, [30, 70, -1, 17.5]) == ["full", "half", None, None]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1", "2, 3"], "INTEGER"),
        (["1", "2.5"], "NUMBER"),
        (["01067", "10115"], "TEXT"),
        (["2", "5more"], "TEXT"),
        (['"1"', '"2"'], "TEXT"),
        (["Yes", "-"], "BOOLEAN"),
        (["Y", "N"], "BOOLEAN"),
        (["F", "-"], "TEXT"),
        (["2026-04-01", "2026-04-02"], "DATE"),
        (["-", "-"], "TEXT"),
    ],
)
def test_feature_kind(cells, kind):
    model = tree2code.compile_table({"x": cells, "y": ["a", "b"]}, hit_policy="first")
    assert model.tree.features[0].kind.name == kind


@pytest.mark.parametrize(
    "bound", ["2026-04-01", 'date("2026-04-01")', '@"2026-04-01"', "01.04.2026", "1 Apr 2026"]
)
def test_calendar_day_decides(bound):
    model = tree2code.compile_table({"day": [f"<{bound}", f">={bound}"], "rate": ["old", "new"]})
    values = [datetime.date(2026, 3, 31), "2026-03-31T23:59", "2026-04-01"]
    values += [datetime.datetime(2026, 3, 31, 23, 59), datetime.datetime(2026, 4, 1, 23, 59)]
    expected = ["old", "old", "new", "old", "new"]
    assert predict_with_python(model, [{"day": value} for value in values]) == expected
    assert [predict_values(model, [value])[0] for value in values] == expected


def test_ambiguous_day_and_month_stops():
    with pytest.raises(InputError, match=r"column 'day'.*04/01/2026"):
        compile_text("day,rate / <04/01/2026,old / >=04/01/2026,new")


def test_letter_case():
    text = "tier,region,fee / gold,north,1 / Gold,south,2"
    rows = [{"tier": "GOLD", "region": "South"}, {"tier": "Gold", "region": "south"}]
    assert compile_text(text).predict(rows) == [2, 2]
    assert compile_text(text, case_sensitive=True).predict(rows) == [None, 2]
    with pytest.raises(InputError, match=r"'A' and 'a' are read as one .*case_sensitive"):
        compile_text("grade,points / A,4 / a,3", hit_policy="first")


def test_decimal_commas():
    model = compile_text("kg;fee / <2,5;4,90 / [2,5..1.000,5];12")
    assert predict_values(model, [2.4, 2.5, 1000.5, 1001]) == [4.9, 12.0, 12.0, None]
    with pytest.raises(InputError, match=r"'<1.000' could have .*decimal"):
        compile_text("kg;fee / <1.000;a / >=1.000;b")
    assert predict_values(compile_text("kg;fee / <1.000;a", decimal=","), [999]) == ["a"]
    model = compile_text('zone,fee / "1,2",a / "10,20",b')
    assert predict_values(model, [1, 2, 20]) == ["a", "a", "b"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2"], [1, -2]),
        (["4.90", "5"], [4.9, 5.0]),
        (["TRUE", "false"], [True, False]),
        (["yes", "no"], ["yes", "no"]),
        (["free", "4.90"], ["free", "4.90"]),
        (["007", "8"], ["007", "8"]),
        (['"1"', '"a\\"b"'], ["1", 'a"b']),
        (["<=50K", "Smith, J. (London)"], ["<=50K", "Smith, J. (London)"]),
        (["null", "a"], [None, "a"]),
    ],
)
def test_output_types(cells, expected):
    actual = predict_values(tree2code.compile_table({"x": ["a", "b"], "y": cells}), ["a", "b"])
    assert [(type(value), value) for value in actual] == [(type(v), v) for v in expected]


@pytest.mark.parametrize("cell", ["", "-", "=A2*2", "kg * 2", "kg", "round(4.5)", "#DIV/0!"])
def test_output_must_be_a_constant(directory, cell):
    with (directory / "rules.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["kg", "fee"], ["<5", "3"], [">=5", cell]])
    with pytest.raises(InputError, match=r"row 3 \(rule 2\), column 'fee'"):
        tree2code.compile_table("rules.csv")


def test_defaults():
    table = write_table("kg,out:carrier,out:fee / <5,post,4")
    model = tree2code.compile_table(table, default=["none", "0.5"])
    assert predict_values(model, [1, 9, None]) == [("post", 4.0), ("none", 0.5), ("none", 0.5)]
    assert None not in model.classes
    with pytest.raises(InputError, match="default needs 2 values"):
        tree2code.compile_table(table, default="none")
    with pytest.raises(InputError, match="default must be a number"):
        tree2code.compile_table(table, default=["none", "free"])
