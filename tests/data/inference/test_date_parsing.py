"""A named date column is split by thresholds, however its dates are written."""

import datetime

import pandas as pd
import polars as pl
import pytest

import tree2code
from tests.data.samples import build_workbook, capture_bytes, format_csv, read_table
from tests.hosts import assert_all_predict
from tree2code.errors import InputError

DAYS = [datetime.date(2024, 1, 3) + datetime.timedelta(days=9 * n) for n in range(20)]
LABELS = ["old"] * 8 + ["new"] * 12
SPELLINGS = (
    *("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%m-%Y", "%Y/%m/%d", "%Y%m%d", "%d %b %Y", "%d-%b-%y"),
    *("%B %d, %Y", "%a, %d %b %Y 23:59:00", "%Y-%m-%dT23:59:00-08:00", "%Y年%m月%d日"),
    "%m/%d/%Y 11:59 PM",
)


def build_rows(days):
    rows = [{"signed": day, "k": "u", "y": y} for day, y in zip(days, LABELS, strict=True)]
    return [*rows, {"signed": None, "k": "u", "y": "new"}]


def save_workbook(rows, save):
    book = build_workbook(data=[list(rows[0]), *(list(row.values()) for row in rows)])
    return save(capture_bytes(book.save), "t.xlsx")


@pytest.fixture(scope="module")
def clean():
    return tree2code.train(build_rows(map(str, DAYS)), date="signed")


def assert_reads_as_clean(data, clean):
    for options in ({"date": "signed"}, {"features": ["signed", "k"]}, {"like": clean}):
        assert tree2code.train(data, **options).show() == clean.show()
    assert clean.predict(data) == [*LABELS, "new"]
    assert read_table(data, date="signed").sample["signed"] == [*map(str, DAYS), None]


def test_dates_give_one_threshold_in_every_target(clean, directory):
    assert clean.n_leaves == 2
    rows = [
        {"signed": day} for day in ("2024-03-06", "2024-03-06 23:59", "2024-03-15", "2031-01-01")
    ]
    assert_all_predict(clean, rows, ["old", "old", "new", "new"], directory)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_written_dates_give_the_clean_model(spelling, clean, save):
    path = save(format_csv(build_rows(day.strftime(spelling) for day in DAYS)))
    assert_reads_as_clean(path, clean)
    assert read_table(path, ignore=()).excluded_columns == [("signed", "it holds dates")]


def test_typed_dates_give_the_clean_model(clean, save):
    rows = build_rows(DAYS)
    frame = pd.DataFrame(rows).astype({"signed": "datetime64[ns]"})
    late = frame.assign(signed=(frame.signed + pd.Timedelta(hours=23)).dt.tz_localize("US/Pacific"))
    serial_rows = build_rows((day - datetime.date(1899, 12, 30)).days for day in DAYS)
    files = save_workbook(rows, save), save(capture_bytes(late.to_parquet), "t.parquet")
    for data in (rows, frame, late, pl.DataFrame(rows), *files):
        assert_reads_as_clean(data, clean)
    assert tree2code.train(save_workbook(serial_rows, save), date="signed").show() == clean.show()


def test_train_verifies_code_for_written_dates(cli, save):
    path = save(format_csv(build_rows(day.strftime("%d.%m.%Y") for day in DAYS)))
    result = cli("train", path, "--date", "signed", "-o", "m.json", "-o", "m.py", "-o", "m.sql")
    assert result.code == 0, result.err
    assert cli("verify", "m.json", "m.py", "--data", path).code == 0


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], "line 2: '01/02/2024' .* date_order='dmy' or date_order="),
        (["13/02/2024", "14/02/2024", "02/15/2024"], "line 4: .* the column's order, dmy"),
        (["2024-01-31", "2024-02-30"], "line 3: '2024-02-30' in column 'x' is not a date"),
        (["31.01.24", "31.01.55"], "line 3: .* either century"),
    ],
)
def test_ambiguous_or_invalid_date_stops(cells, message, save):
    with pytest.raises(InputError, match=message):
        read_table(save("x,y\n" + "".join(f"{cell},a\n" for cell in cells)), date="x")


def test_date_order_resolves_the_ambiguity_and_is_remembered(save):
    path = save("x,y\n01/02/2024,a\n02/01/2024,b\n")
    for order, expected in (("dmy", ["b", "a"]), ("mdy", ["a", "b"])):
        model = tree2code.train(path, date="x", date_order=order)
        assert model.predict({"x": ["2024-01-02", "2024-02-01"]}) == expected
        assert model.predict(path) == tree2code.train(path, like=model).predict(path) == ["a", "b"]
