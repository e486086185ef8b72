"""Small inputs of the kinds that break tree exporters, each with its right result."""

import csv
import math
import os
import random
import sqlite3
import subprocess
import sys

import duckdb
import pandas as pd
import pytest

import tree2code
from tests.hosts import (
    STRICT_C,
    assert_all_predict,
    assert_verifies,
    load_python_module,
    predict_with_c,
    predict_with_python,
    predict_with_sqlite,
    read_dict_rows,
    run_c_program,
)
from tests.support import (
    WEATHER,
    find_program,
    get_shared_path,
    get_uci_path,
    read_directory,
    run_program,
    train_uci_model,
)


def build_rows(name, *values):
    return [{name: value} for value in values]


def train_on_text(directory, text, **options):
    (directory / "table.csv").write_text(text, encoding="utf-8", newline="")
    return tree2code.train(directory / "table.csv", **options)


def predict_after_sqlite3_import(model, table, directory, *statements):
    script = "\n".join((*statements, f".import --csv '{table}' t", "SELECT"))
    script += f"\n{tree2code.emit(model, 'sql')} FROM t;\n"
    return run_program(find_program("sqlite3"), directory / "t.db", input=script).splitlines()


def test_the_threshold_and_its_adjacent_doubles(directory):
    model = tree2code.train({"kg": [2, 6], "size": ["small", "large"]})
    assert model.tree.threshold[0] == 4
    rows = build_rows("kg", math.nextafter(4, 0), 4.0, math.nextafter(4, 9))
    assert_all_predict(model, rows, ["small", "small", "large"], directory)


def test_numbers_that_are_one_float32(directory):
    model = tree2code.train({"at": [1700000001, 1700000003], "y": ["a", "b"]})
    assert_all_predict(model, build_rows("at", 1700000001, 1700000003), ["a", "b"], directory)


def test_a_printed_and_a_saved_threshold_round_trip(directory):
    model = tree2code.train({"x": [1234567.1, 1234567.3], "y": ["a", "b"]})
    model.save("m.json")
    assert model.tree.threshold[0] == tree2code.load("m.json").tree.threshold[0] == 1234567.2
    assert "1234567.2" in model.show()
    assert_all_predict(
        model, build_rows("x", 1234567.1, 1234567.2, 1234567.3), list("aab"), directory
    )


def test_a_table_of_text_from_sqlite3_import(directory):
    model = train_on_text(directory, "n,y\n3,low\n20,low\n21,high\n100,high\n,high\n9,low\n")
    assert model.tree.threshold[0] == 20
    expected = ["low", "low", "high", "high", "high", "low"]
    assert predict_after_sqlite3_import(model, directory / "table.csv", directory) == expected


def test_unseen_categories_get_the_nodes_majority(directory):
    table = "site,fuel,y\n" + "north,gas,a\n" * 2 + "north,wood,b\n" + "south,oil,c\n" * 2
    model = train_on_text(directory, table + "south,gas,c\nsouth,wood,c\n")
    assert model.features[model.tree.feature[0]] == "site"
    rows = [{"site": "north", "fuel": fuel} for fuel in ("peat", "oil", "wood")]
    assert_all_predict(model, [*rows, {"site": "east", "fuel": "gas"}], list("aabc"), directory)


@pytest.mark.parametrize("cells", [[1.5, 7.5, 8.5], ["low", "high", "high"]])
def test_every_missing_value_takes_one_route_though_training_had_none(directory, cells):
    model = tree2code.train({"x": cells, "y": ["a", "b", "b"]})
    assert_all_predict(model, build_rows("x", None, ""), ["b", "b"], directory)
    missing_rows = build_rows("x", None, math.nan, "")
    assert (
        predict_with_python(model, missing_rows)
        == predict_with_sqlite(model, missing_rows)
        == ["b"] * 3
    )
    predict_proba = load_python_module(model, probabilities=True)["predict_proba"]
    assert [[*predict_proba(row).values()] for row in missing_rows] == [
        model.predict_proba(missing_rows[:1])[0].tolist()
    ] * 3
    assert_verifies(model, directory, probabilities=True)


def test_text_that_looks_missing_or_numeric_is_text(directory):
    model = train_on_text(
        directory, "element,allergy,code,y\nNA,None,007,a\nK,nuts,7,b\nCA,nuts,1_0,c\n"
    )
    assert [(f.kind, f.categories) for f in model.tree.features] == [
        ("text", ("CA", "K", "NA")),
        ("text", ("None", "nuts")),
        ("text", ("007", "1_0", "7")),
    ]
    assert_all_predict(model, build_rows("element", "NA", "K", "CA"), list("abc"), directory)


def test_blank_cells_train_and_an_unlabelled_row_is_reported(cli, directory):
    (directory / "t.csv").write_text("plan,y\ngold,a\n,b\nbasic,c\n,b\ngold,\n")
    code, _, err = cli("train", "t.csv", "-o", "m.json")
    assert code == 0
    assert "line 6" in err
    assert_all_predict(
        tree2code.load("m.json"), build_rows("plan", "gold", "", "basic"), list("abc"), directory
    )


def test_text_with_syntax_characters(directory):
    texts = ['12" pan', "o'clock", "dir\\", "c\\temp", "*/", "??/", "{{ x }}", "${x}", "100%"]
    texts += ["晴朗", "two\nlines"]
    labels = texts[1:] + texts[:1]
    model = tree2code.train({"x": texts * 3, "y": labels * 3})
    assert_all_predict(model, build_rows("x", *texts), labels, directory)
    assert_verifies(model, directory, rule_id=True, probabilities=True)
    assert "{{" not in (directory / "model.sql").read_text(encoding="utf-8")


def test_a_quoted_comma_is_part_of_its_category(directory):
    train_on_text(directory, 'city,y\n"Leeds, UK",a\nLeeds,b\nUK,c\n').save("m.json")
    rows = build_rows("city", "Leeds, UK", "Leeds", "UK")
    assert_all_predict(tree2code.load("m.json"), rows, list("abc"), directory)


def test_colliding_and_reserved_column_names_become_distinct_identifiers(directory):
    names = ["unit price", "unit-price", "Unit_Price", "2nd", "class", "int", "order", "errno"]
    names += ["label", "input", "größe", "天气"]
    rows = [
        {name: "on" if name == active_name else "off" for name in names} for active_name in names
    ]
    labels = [f"class {index % 3}" for index in range(len(names))]
    model = tree2code.train([row | {"y": y} for row, y in zip(rows * 2, labels * 2, strict=True)])
    assert_all_predict(model, rows, labels, directory)
    header = (directory / "m.h").read_text(encoding="utf-8")
    assert all(f"; /* {name} */" in header for name in names if name != "order")
    run_c_program(
        directory, "", "errno.h", "m.h", compiler="g++", flags=("-xc++", "-std=c++11", *STRICT_C)
    )


def test_duplicate_column_names_are_rejected(directory):
    with pytest.raises(tree2code.InputError, match="'size'"):
        train_on_text(directory, "size,size,y\n1,2,a\n2,1,b\n")


def test_a_byte_order_mark_before_the_target(directory):
    plain = "y,x\na,p\nb,q\n"
    with_bom = train_on_text(directory, "\ufeff" + plain.replace("\n", "\r\n"), target="y")
    assert tree2code.emit(with_bom, "json") == tree2code.emit(
        train_on_text(directory, plain, target="y"), "json"
    )


def test_case_accents_and_spaces_tell_categories_apart(directory):
    roses = ["rose", "Rose", "rosé", "rose "]
    model = tree2code.train(pd.DataFrame({"x": roses, "y": list("abcd")}))
    assert_all_predict(model, build_rows("x", *roses), list("abcd"), directory)
    assert predict_with_sqlite(model, build_rows("x", *roses), "TEXT COLLATE NOCASE") == list(
        "abcd"
    )


def test_an_absent_column_is_an_error(weather):
    row = {"wind": "calm", "humidity": "high"}
    with pytest.raises(sqlite3.OperationalError, match="outlook"):
        predict_with_sqlite(weather, [row])
    with pytest.raises(KeyError, match="outlook"):
        predict_with_python(weather, [row])
    with pytest.raises(tree2code.InputError, match="outlook"):
        weather.predict([row])


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (pd.Series([0, 1]), [0, 1]),
        (pd.Series([0.0, 1.0]), [0, 1]),
        (pd.Series([False, True]), [False, True]),
        (pd.Series(["0", "1"], dtype="string"), [0, 1]),
        (pd.Series([0, 1], dtype="category"), [0, 1]),
    ],
)
def test_labels_keep_their_type(directory, labels, expected):
    model = tree2code.train(pd.DataFrame({"x": ["p", "q"], "y": labels}))
    rows = build_rows("x", "p", "q")
    assert_all_predict(model, rows, expected, directory)
    assert repr(model.predict(rows)) == repr(predict_with_python(model, rows)) == repr(expected)
    assert repr(predict_with_sqlite(model, rows)) == "[0, 1]"


def test_class_order_does_not_follow_counts():
    for labels in (["pass"] * 3 + ["fail"], ["fail"] * 3 + ["pass"]):
        assert tree2code.train({"x": list("pqpq"), "y": labels}).classes == ("fail", "pass")


@pytest.mark.parametrize("text", ["x,y\n1,a\n2,a\n", "x,y\np,a\n", "x,y\n5,a\n5,a\n5,b\n"])
def test_a_tree_of_one_leaf_is_a_constant(directory, text):
    model = train_on_text(directory, text)
    assert_verifies(model, directory, c_batch=True)
    run_program(find_program("gcc"), "-std=c99", *STRICT_C, "-c", "model.c")
    lines = tree2code.emit(model, "sql").splitlines()
    assert [line.split("--")[0].strip() for line in lines if line and line[:2] != "--"] == ["'a'"]
    assert predict_with_python(model, [{}]) == ["a"]


def test_a_header_alone_is_an_error(directory):
    with pytest.raises(tree2code.InputError, match="no rows"):
        train_on_text(directory, "x,y\n")


def test_xor_is_learned_and_a_conflict_is_reported(cli, directory):
    xor = "k,a,b,y\nk,p,p,no\nk,p,q,yes\nk,q,p,yes\nk,q,q,no\n"
    assert train_on_text(directory, xor).predict(directory / "table.csv") == [
        "no",
        "yes",
        "yes",
        "no",
    ]
    assert train_on_text(directory, xor + "k,q,q,yes\n" * 2).predict([{"a": "q", "b": "q"}]) == [
        "yes"
    ]
    assert "contradict" in cli("train", "table.csv").err


def test_row_order_and_hash_seed_change_no_byte(directory):
    rows = ["p,p,1.5,b", "p,p,1.5,a", "q,q,2.5,c", "r,r,,c", "q,q,0.5,a"]
    results = []
    for seed in range(3):
        random.Random(seed).shuffle(rows)
        (output_directory := directory / str(seed)).mkdir()
        (directory / "t.csv").write_text("\n".join(["one,twin,n,y", *rows]))
        outputs = [
            f"-o{output_directory}/m.{extension}" for extension in ("json", "py", "c", "sql")
        ]
        command = [sys.executable, "-m", "tree2code", "train", "t.csv", "--tests", *outputs]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": str(seed)}, check=True)
        results.append(
            {path.name: content for path, content in read_directory(output_directory).items()}
        )
    assert results[0] == results[1] == results[2]


def test_a_chain_of_24_booleans(directory):
    names = [f"alarm{n}" for n in range(24)]
    rows = [
        {name: "yes" if name == active_name else "no" for name in names}
        for active_name in [*names, ""]
    ]
    labels = ["alert"] * 24 + ["calm"]
    model = tree2code.train([row | {"y": y} for row, y in zip(rows, labels, strict=True)])
    assert model.depth == 24
    assert_all_predict(model, rows, labels, directory)
    depth = deepest = 0
    for line in tree2code.emit(model, "sql", dialect="sqlserver").splitlines():
        for word in line.split("--")[0].split():
            depth += (word == "CASE") - (word == "END")
            deepest = max(deepest, depth)
    assert 0 < deepest <= 10


def test_personal_identifiers_never_reach_a_file(cli, directory):
    rng = random.Random(0)
    lines = [
        f"ORD-{n:05x},user{n % 285}@example.com,{rng.choice('pq')},{rng.choice('ab')}"
        for n in range(1000)
    ]
    (directory / "t.csv").write_text("\n".join(["order,email,kind,y", *lines]))
    code, _, err = cli(
        "train", "t.csv", "-o", "m.json", "-o", "m.py", "-o", "m.c", "-o", "m.sql", "--tests"
    )
    assert code == 0
    assert "excluded order" in err
    assert "excluded email" in err
    contents = b"".join(
        content for path, content in read_directory(directory).items() if path.name != "t.csv"
    )
    assert b"ORD-" not in contents
    assert b"example.com" not in contents


def test_raw_cells_of_a_padded_file(directory):
    path = get_shared_path("wild/adult.data")
    model = tree2code.train(path, no_header=True)
    names = [f"column{n}" for n in range(1, 16)]
    rows, expected = (
        read_dict_rows(path.open(), fieldnames=names),
        model.predict(path, no_header=True),
    )
    assert len(expected) == 4000
    assert predict_with_python(model, rows) == predict_with_c(model, rows, directory) == expected
    create = f"CREATE TABLE t ({', '.join(f'{name} TEXT' for name in names)});"
    assert predict_after_sqlite3_import(model, path, directory, create) == expected


def test_text_booleans_that_duckdb_converts():
    model, table = (
        train_uci_model("hypothyroid"),
        duckdb.connect().read_csv(get_uci_path("hypothyroid")),
    )
    assert "BOOLEAN" in map(str, table.types)
    predictions = table.select(tree2code.emit(model, "sql", dialect="duckdb")).fetchall()
    assert [prediction for (prediction,) in predictions] == model.predict(
        get_uci_path("hypothyroid")
    )


def test_category_codes_that_pandas_made_floats(directory):
    model = tree2code.train({"code": [1, 2, 3, None], "y": list("abcd")}, categorical=["code"])
    assert_all_predict(model, build_rows("code", 1.0, 2.0, 3.0, None), list("abcd"), directory)
    assert_all_predict(model, build_rows("code", "1.0", "2", "3.0", ""), list("abcd"), directory)


def test_an_integer_is_its_own_value_in_c(directory):
    model = tree2code.train({"code": [0, 1, 2] * 2, "q": [3, 8, 5] * 2}, all_categorical=True)
    tree2code.write(model, "wine.h")
    body = 'wine_input x = WINE_INPUT_INIT; x.code = 2; printf("%d", wine_predict(&x) == 5);'
    assert run_c_program(directory, body, "wine.h") == "1"


def test_a_marker_is_missing_and_other_text_among_numbers_is_an_error(directory):
    model = train_on_text(directory, "depth,y\n1.5,a\n2.5,a\nnan,b\n7.5,b\n8.5,b\n")
    assert model.tree.features[0].is_number
    assert model.tree.has_missing[0]
    with (directory / "stray.csv").open("w", newline="") as file:
        cells = [n / 2 for n in range(200)]
        csv.writer(file).writerows(
            [("depth", "y"), *zip([*cells, "approx 4"], "ab" * 101, strict=False)]
        )
    with pytest.raises(tree2code.InputError, match=r"(?s)(?=.*line 202)(?=.*approx 4)"):
        tree2code.train("stray.csv")


def test_a_hand_written_header_is_never_replaced(cli, directory):
    (directory / "play.h").write_text("int mine(void);\n")
    before = read_directory(directory)
    code, _, err = cli("train", WEATHER, "-o", "play.py", "-o", "play.c")
    assert (code, read_directory(directory)) == (2, before)
    assert "--force" in err
    assert cli("train", WEATHER, "-o", "play.c", "--force").code == 0
