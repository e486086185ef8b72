"""Inputs that have a plausible wrong reading get the right one, or an error."""

import datetime
import io
import json
import time
import zipfile

import pandas as pd
import polars as pl
import pytest

import tree2code
from tests.data.samples import (
    build_labeled_rows,
    build_workbook,
    capture_bytes,
    decode_dataset,
    format_csv,
    read_table,
)
from tree2code.errors import InputError

AGES = [23, 31, 38, 44, 52, 59, 61, 67, 70, 74, 80, 85]


@pytest.mark.parametrize("separator", [None, "\n"])
def test_absent_optional_key_changes_neither_the_target_nor_the_column_order(separator, save):
    records = [{"plan": "a", "y": "p"}, *({"city": c, "plan": "b", "y": "q"} for c in "uvu")]
    text = separator.join(map(json.dumps, records)) if separator else json.dumps(records)
    for data in (save(text, "t.json"), records):
        assert list(decode_dataset(read_table(data))) == ["city", "plan", "y"]


def test_inconsistent_keys_stop(save):
    with pytest.raises(InputError, match="last keys differ; pass target"):
        read_table([{"x": 1, "y": "a"}, {"y": "b", "x": 2}])
    with pytest.raises(InputError, match=r"one key is spelled '.ity', '.ity'"):
        read_table(save('[{"city": "u", "y": 1}, {"City": "v", "y": 2}]', "t.json"))


def test_record_without_a_used_key_raises_in_any_batch():
    model = tree2code.train({"sky": ["sun", "fog"], "k": [1, 1], "y": ["a", "b"]})
    with pytest.raises(InputError, match="row 1: no key 'sky'; pass None"):
        model.predict([{"skyy": "fog"}, {"sky": "sun"}])
    assert model.predict([{"sky": None}, {"sky": "fog", "k": 1}]) == ["a", "b"]


def test_repeated_word_among_a_few_integers_is_a_category(save):
    cells = ["1", "2", "3"] * 32 + ["U"] * 4
    dataset = read_table(save(format_csv([{"x": cell, "y": cell} for cell in cells]))).dataset
    assert dataset.classes == dataset.features[0].categories == ("1", "2", "3", "U")


@pytest.mark.parametrize(
    "cells",
    [
        [*AGES[:9], "unknown"],
        [*AGES, "unknown"],
        [*AGES, "?", "n.k.", "n.k."],
        [*AGES[:3], "approx 40"],
        [0, 1, 2, 3] * 5 + ["None"] * 5,
        [0, 1, 2, 3] * 5 + ["."] * 5,
        [0, 1, 2, 0, 1, 2, "unknown"],
    ],
)
def test_placeholder_among_numbers_stops(cells, save):
    rows = build_labeled_rows(cells)
    for data in (save(format_csv(rows)), pd.DataFrame(rows).astype(str)):
        with pytest.raises(InputError, match=f"'{cells[-1]}' in column 'x' is not a number"):
            read_table(data)


@pytest.mark.parametrize("delimiter", "\t|;,")
def test_point_that_may_group_thousands_stops(delimiter, save):
    path = save(format_csv(build_labeled_rows(["1.250", "2.500", "900"]), delimiter=delimiter))
    with pytest.raises(InputError, match=r"line 2: '1.250' .* decimal=','"):
        read_table(path)
    assert decode_dataset(read_table(path, decimal=","))["x"] == [1250, 2500, 900]


def test_percentage_model_rejects_fractions_from_typed_sources(save):
    model = tree2code.train(save("rate,y\n10%,low\n90%,high\n"))
    frame = pd.DataFrame({"rate": [0.9, 0.1, 1.2]})
    for data in (frame, save(capture_bytes(frame.to_parquet), "t.parquet"), [{"rate": "0.9"}]):
        with pytest.raises(InputError, match=r"'0\.9' in column 'rate' has no %"):
            model.predict(data)
    assert model.predict({"rate": [90, 10]}) == model.predict({"rate": ["90%", "0.5%"]})


@pytest.mark.parametrize(("trained", "grouped"), [("900,5", "1.950,5"), ("900.5", "1,950.5")])
def test_separator_that_generated_code_rejects_stops_predict(trained, grouped, save):
    model = tree2code.train(save(f"x;y\n{trained};low\n1500;high\n"))
    path = save(f"x;k\n{grouped};u\n")
    for data in (path, [{"x": grouped}]):
        with pytest.raises(InputError, match=grouped):
            model.predict(data)
    assert model.predict(path, decimal=trained[3]) == ["high"]


def test_durations_are_seconds(save, directory):
    durations = [datetime.timedelta(hours=2.5 * n + 0.5) for n in range(12)]
    rows = [
        ["time", "y"],
        *([time, "late" if n > 9 else "fine"] for n, time in enumerate(durations)),
    ]
    sheet = save(capture_bytes(build_workbook(data=rows).save), "t.xlsx")
    for data in (sheet, pd.DataFrame(rows[1:], columns=rows[0])):
        assert decode_dataset(read_table(data))["time"][10] == 25.5 * 3600
        assert tree2code.train(data).predict(data) == ["fine"] * 10 + ["late"] * 2


@pytest.mark.parametrize("name", ["t.arff", "t.json", "t.parquet"])
def test_csv_is_read_whatever_its_extension(name, save):
    assert decode_dataset(read_table(save("x,y\nu,a\n", name))) == {"x": ["u"], "y": ["a"]}


@pytest.mark.parametrize("cell", ["XFD7000", "CV1048576", "C900000"])
def test_stray_cell_is_named_before_the_sheet_is_loaded(cell, save):
    book = build_workbook(data=[["x", "y"], [1, "a"], [2, "b"]], other=[["p", "q"], [1, 2]])
    book["data"][cell] = "stray"
    path, start = save(capture_bytes(book.save), "t.xlsx"), time.process_time()
    with pytest.raises(InputError, match=f"the stray cell {cell} of the sheet 'data'"):
        read_table(path)
    assert time.process_time() - start < 1
    assert read_table(path, sheet="other").dataset.target == "q"


def test_polars_128_bit_integers_are_numbers():
    for dtype in (pl.UInt128, pl.Int128):
        frame = pl.DataFrame({"x": pl.Series([1, None, 7], dtype=dtype), "y": ["a", "b", "a"]})
        assert decode_dataset(read_table(frame))["x"] == [1, None, 7]


def test_like_inherits_reader_options_where_they_apply(save):
    sheets = {year: [["x", "y"], [1, year], [2, "b"]] for year in ("y2023", "y2024")}
    book = save(capture_bytes(build_workbook(**sheets).save), "t.xlsx")
    with pytest.raises(InputError, match="pass sheet"):
        read_table(book)
    model = tree2code.train(book, sheet="y2024")
    assert tree2code.train(book, like=model).show() == model.show()
    assert tree2code.train(save("x,y\n1,y2024\n2,b\n"), like=model).show() == model.show()

    text = "x\tcity\ty\n1.880\tGenève\ta\n2.500\tBern\tb\n"
    legacy = save(text.encode("cp850"), "legacy.csv")
    model = tree2code.train(legacy, decimal=",", encoding="cp850")
    for path in (legacy, save(text)):
        assert tree2code.train(path, like=model).tree.features == model.tree.features
        assert tree2code.train(path, like=model).tree.threshold[0] == model.tree.threshold[0] > 1880
        assert model.predict(path) == ["a", "b"]


def save_ods(save, rows):
    """Return an ods file with the header x, y and `rows`, which are XML."""
    frame = pd.DataFrame(columns=["x", "y"])
    original = capture_bytes(lambda file: frame.to_excel(file, index=False, engine="odf"))
    with zipfile.ZipFile(io.BytesIO(original)) as source:
        parts = {name: source.read(name) for name in source.namelist()}
    parts["content.xml"] = parts["content.xml"].replace(
        b"</table:table>", rows.encode() + b"</table:table>"
    )
    with zipfile.ZipFile(path := save("", "t.ods"), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def test_ods_has_merged_cells_filled_and_stray_cells_named(save):
    cell = '<table:table-cell office:value-type="float" office:value="{}" {}/>'.format
    row = "<table:table-row {}>{}</table:table-row>".format
    merged = row("", cell(5, 'table:number-rows-spanned="2"') + cell(1, ""))
    merged += row("", "<table:covered-table-cell/>" + cell(2, ""))
    assert decode_dataset(read_table(save_ods(save, merged))) == {"x": [5, 5], "y": [1, 2]}
    stray = row('table:number-rows-repeated="60000"', "<table:table-cell/>")
    stray += row("", '<table:table-cell table:number-columns-repeated="702"/>' + cell(1, ""))
    with pytest.raises(InputError, match="the stray cell AAA60002 of the sheet 'Sheet1'"):
        read_table(save_ods(save, stray))
