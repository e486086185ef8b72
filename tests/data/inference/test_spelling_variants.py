"""Spellings that differ by letter case, normal form or padding give the clean file's result."""

import csv
import io
import json
import random
import unicodedata

import pandas as pd
import pytest

import tree2code
from tests.data.samples import build_workbook, capture_bytes, format_csv, read_table, run_prediction
from tests.hosts import assert_all_predict
from tests.support import WEATHER, skip_or_fail
from tree2code.errors import InputError
from tree2code.targets.registry import TARGETS

CLEAN_ROWS = list(csv.DictReader(io.StringIO(WEATHER.read_text().replace("rain", "Zürich"))))
GRADES = "grade,term,y\nA,x,pass\na,x,fail\nB,x,pass\nA,z,pass\na,z,fail\n"


def retype_cells(*edits):
    rows = [dict(row) for row in CLEAN_ROWS]
    for row, name, convert_text in edits:
        rows[row][name] = convert_text(rows[row][name])
    return rows


def decompose_text(text):
    return unicodedata.normalize("NFD", text)


RETYPED = {
    "capitalized": retype_cells(
        (0, "outlook", str.title), (4, "wind", str.upper), (2, "play", str.title)
    ),
    "tied": retype_cells((2, "outlook", str.title), (6, "outlook", str.title)),
    "accents": retype_cells((3, "outlook", decompose_text), (4, "outlook", str.upper)),
    "all decomposed": retype_cells(*((row, "outlook", decompose_text) for row in range(14))),
}


@pytest.mark.parametrize("variant", RETYPED)
def test_retyped_cells_give_the_clean_model_and_its_predictions(variant, save, directory):
    rows, clean = RETYPED[variant], tree2code.train(CLEAN_ROWS)
    book = build_workbook(data=[list(rows[0]), *(list(row.values()) for row in rows)])
    files = save(json.dumps(rows), "t.json"), save(capture_bytes(book.save), "t.xlsx")
    for data in (save(format_csv(rows)), *files, pd.DataFrame(rows)):
        model = tree2code.train(data)
        assert (model.show(), model.tree.features) == (clean.show(), clean.tree.features)
        assert clean.evaluate(data).accuracy == 1
    assert_all_predict(clean, rows, [row["play"] for row in CLEAN_ROWS], directory)


@pytest.mark.long
@pytest.mark.parametrize("target", TARGETS)
def test_every_target_reads_the_retyped_cells(target, save, cli):
    path = save(format_csv(RETYPED["capitalized"] + RETYPED["accents"]))
    result = cli("train", path, "-o", f"play{TARGETS[target].extensions[0]}")
    assert result.code == 0, result.err
    if "not run" in result.err:
        skip_or_fail(result.err)
    assert "5 leaves" in result.err
    assert "agree" in result.err


def test_padded_twins_are_merged_in_json(save):
    rows = retype_cells((0, "outlook", " {} ".format), (2, "play", "{} ".format))
    model = tree2code.train(save(json.dumps(rows), "t.json"))
    assert model.show() == tree2code.train(CLEAN_ROWS).show()
    assert model.predict(rows) == [row["play"] for row in CLEAN_ROWS]


def test_spellings_with_different_labels_stop_unless_case_sensitive(save, directory):
    with pytest.raises(InputError, match=r"'A' and 'a' in column 'grade' .* case_sensitive=True"):
        read_table(save(GRADES))
    model = tree2code.train(save(GRADES), case_sensitive=True)
    rows = [{"grade": grade, "term": "x"} for grade in "AaB"]
    assert_all_predict(model, rows, ["pass", "fail", "pass"], directory)
    assert tree2code.train(save(GRADES), like=model).show() == model.show()
    assert tree2code.train(pd.read_csv(save(GRADES))).show() == model.show()


def test_noise_hides_no_meaningful_spelling_and_invents_none(save):
    rng = random.Random(0)
    rows = [{"x": rng.choice("ab"), "k": rng.random(), "y": rng.choice("pq")} for _ in range(300)]
    typos = [row | {"x": row["x"].upper()} if rng.random() < 0.1 else row for row in rows]
    assert read_table(save(format_csv(typos))).dataset.features[0].categories == ("a", "b")
    meaningful = [row | {"x": "A"} if (row["x"], row["y"]) == ("a", "p") else row for row in rows]
    with pytest.raises(InputError, match="case_sensitive"):
        read_table(save(format_csv(meaningful)))


@pytest.mark.parametrize(
    "text", ["x,y\n1,mA\n2,MA\n3,mA\n4,MA\n", "x,y\na b,p\na\u00a0b,p\n", "x,y\nab,p\nab\u200b,p\n"]
)
def test_ambiguous_labels_and_invisible_differences_stop(text, save):
    with pytest.raises(InputError, match="case_sensitive=True"):
        read_table(save(text))
    assert read_table(save(text), case_sensitive=True).options == {"case_sensitive": True}


def test_like_keeps_the_models_spellings(save):
    like = tree2code.train(CLEAN_ROWS)
    upper = [{name: cell.upper() for name, cell in row.items()} for row in CLEAN_ROWS]
    assert tree2code.train(save(format_csv(upper)), like=like).show() == like.show()


@pytest.mark.parametrize("case_sensitive", [False, True])
def test_code_without_its_leading_zero_gets_its_label(case_sensitive, save):
    path = save("month,y\n01,winter\n02,thaw\n06,summer\n06,summer\n")
    tree = tree2code.train(path, case_sensitive=case_sensitive).tree
    assert run_prediction(save("month\n1\n2\n"), tree)[0] == b"month,prediction\n1,winter\n2,thaw\n"
