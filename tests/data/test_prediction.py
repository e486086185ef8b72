"""Encoding rows by a model's features, and writing predictions."""

import io
import random
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import tree2code
from tests.data.samples import (
    build_labeled_rows,
    build_workbook,
    capture_bytes,
    decode_rows,
    fit_tree,
    format_csv,
    format_european,
    generate_rows,
    read_rows,
    run_prediction,
)
from tree2code.data.prediction_data import read_prediction_data
from tree2code.errors import InputError
from tree2code.options.data import ReadOptions
from tree2code.tree import Feature, FeatureKind, TextNormalization
from tree2code.tree.arrays import build_table_tree
from tree2code.tree.table_rules import Cell, TableRule

FEATURES = [
    Feature("x", FeatureKind.NUMBER),
    Feature("x", FeatureKind.NUMBER, cleaning=TextNormalization(drop=".€", decimal=",")),
    Feature("x", FeatureKind.INTEGER, (7, 1, 1000)),
    Feature("x", FeatureKind.INTEGER, (1, 1000), TextNormalization(drop=",")),
    Feature("x", FeatureKind.BOOLEAN, ("no", "yes"), TextNormalization(trim=" ")),
    Feature("x", FeatureKind.TEXT, ("1", "2.5", "5more", "true")),
    Feature("x", FeatureKind.TEXT, ("007", "7", "a"), TextNormalization(trim=" \t")),
]
TEXTS = [
    *("1", "1.0", "7", "007", "+7", "2.5", "2,5", "1,000", "1.000", "1e3", "5€", " 1 ", "1_0", "0"),
    *("", " ", "NA", "nan", "nan(1)", "?", "inf", "a", " a", "YES", " no", "t", "true", "5more"),
]
TYPED = [1, 0, 7, 1000, 2.5, 1.0, -0.0, float("inf"), float("nan"), None, True, False, Decimal(7)]


def build_tree(feature):
    return replace(fit_tree({"x": [1, 2], "y": ["a", "a"]}), features=(feature,))


@pytest.mark.parametrize("feature", FEATURES)
@pytest.mark.parametrize("frame", [dict, pd.DataFrame])
def test_columns_are_read_as_single_values_are(feature, frame):
    tree, rng = build_tree(feature), random.Random(0)
    for _ in range(300):
        pool = rng.sample(rng.choice([TEXTS, TYPED, TEXTS + TYPED]), rng.randint(1, 3))
        cells = rng.choices(pool, k=rng.choice([1, 12]))
        try:
            expected = list(map(feature.encode_value, cells))
        except InputError:
            with pytest.raises(InputError, match=r"row \d+: column 'x' needs"):
                read_rows(frame({"x": cells}), tree)
        else:
            actual = read_rows(frame({"x": cells}), tree).columns[0]
            np.testing.assert_array_equal(actual, expected, str(cells))


@pytest.mark.parametrize(
    ("cleaning", "cells", "delimiter", "expected"),
    [
        (TextNormalization(), ["1,5", "1.234"], ";", [1.5, 1234]),
        (TextNormalization(), ["007", "1.234"], ",", [7, 1.234]),
        (TextNormalization(), ["$5"], ",", r"line 2: .* has a '\$', .* pass decimal='.'"),
        (TextNormalization("", ".", ","), ["1.5", "1.234"], ",", [1.5, 1.234]),
        (TextNormalization("", ".", ","), ["1.234"], ";", [1234]),
        (TextNormalization("", "", ","), ["1,234"], ",", [1.234]),
        (TextNormalization("", ","), ["1,234"], ";", [1234]),
        (TextNormalization("", ","), ["1,23"], ";", [1.23]),
        (TextNormalization("", ".", ","), ["1.234"], ",", "line 2: .* decimal=','"),
        (TextNormalization(), ["1.234"], ";", "line 2: .* decimal=','"),
        (TextNormalization(), ["50%"], ",", "line 2: .* has a %"),
        (TextNormalization(drop="$"), ["$1", "€2"], ",", "line 3: .* has a €"),
        (TextNormalization(), ["1", "abc"], ",", "line 3: 'abc' in column 'x' is not a number"),
    ],
)
def test_file_is_read_with_its_own_separators(cleaning, cells, delimiter, expected, save):
    feature = Feature("x", FeatureKind.NUMBER, cleaning=cleaning)
    path = save(format_csv(build_labeled_rows(cells), delimiter=delimiter))
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read_rows(path, build_tree(feature))
    else:
        assert read_rows(path, build_tree(feature)).columns[0].tolist() == expected


def test_verification_sample_is_raw_or_rejected(save):
    path = save(format_csv(build_labeled_rows(["1,5", "2"]), delimiter=";"))
    commas = Feature("x", FeatureKind.NUMBER, cleaning=TextNormalization(decimal=","))
    assert read_rows(path, build_tree(commas)).get_sample() == {"x": ["1,5", "2"]}
    with pytest.raises(InputError, match="generated code would misread '1,5'"):
        read_rows(path, build_tree(Feature("x", FeatureKind.NUMBER))).get_sample()


def test_decimal_separator_change_between_batches_is_rejected(save, small_blocks):
    tree = fit_tree({"x": [1.25, 1.75], "y": ["a", "b"]})
    early = run_prediction(save(format_csv(build_labeled_rows(["1.234"] * 30 + ["1,2"]))), tree)[0]
    assert [line[-1] for line in early.decode().splitlines()[1:]] == ["b"] * 30 + ["a"]
    for cells in (["1,5"] * 30 + ["1.5"] * 30, ["1.234"] * 300 + ["1,5"] * 30):
        with pytest.raises(InputError, match=r"line \d+: .* decimal separator"):
            run_prediction(save(format_csv(build_labeled_rows(cells))), tree)


def test_unused_column_resolves_the_decimal_separator(save):
    path = save("x\tother\ty\n1.234\t0,5\ta\n567\t1,5\tb\n")
    tree = fit_tree(path, features=["x"])
    assert tree.features[0].cleaning == TextNormalization(drop=".", decimal=",")
    assert read_rows(path, build_tree(Feature("x", FeatureKind.NUMBER))).columns[0].tolist() == [
        1234,
        567,
    ]


def test_decimal_comma_model_reads_both_number_formats(save):
    rows = generate_rows()
    saved = save(format_csv(rows, format_european, delimiter=";"), "european.csv")
    tree = fit_tree(saved)
    assert decode_rows(read_rows(save(format_csv(rows)), tree), tree) == decode_rows(
        read_rows(saved, tree), tree
    )


def test_padding_is_trimmed_unless_the_model_knows_the_padded_text(save):
    tree = fit_tree({"x": ["rose", "rose ", "lily"], "y": [1, 2, 3]})
    path = save("x,k\nrose ,1\n rose,1\nlily\u00a0,1\n ,1\niris,1\n")
    rows = read_rows(path, tree)
    assert decode_rows(rows, tree) == {"x": ["rose ", "rose", "lily", None, "(unseen)"]}
    assert run_prediction(path, tree)[1].unseen_counts == {"x": 1}
    with pytest.raises(InputError, match="generated code would misread ' rose' in column 'x'"):
        rows.get_sample()


def test_columns_are_bound_by_name_and_unused_features_are_optional(save):
    tree = fit_tree({"city": ["New York", "Los Angeles"], "constant": [1, 1], "y": [0, 1]})
    for data in (
        save("city\nNew York\n"),
        save("n,CITY\n5,New York\n", "b"),
        [{"city": "New York"}],
    ):
        assert read_prediction_data(data, tree, ReadOptions()).columns[0].tolist() == [1]
    assert read_prediction_data([], tree, ReadOptions()).row_count == 0
    with pytest.raises(InputError, match="no column 'city' that the model needs"):
        read_prediction_data(save("town,n\nRome,1\n"), tree, ReadOptions())


def test_single_column_keeps_decimal_commas_and_quoted_empty_cells(save):
    tree = fit_tree({"x": [1, 2], "y": [0, 1]})
    assert decode_rows(read_rows(save('x\n1,5\n""\n\n2,5\n'), tree), tree) == {
        "x": [1.5, None, 2.5]
    }


def test_headerless_file_may_not_shift_its_columns(save):
    tree = fit_tree(save("p,a,u\nq,b,u\n"), no_header=True, target="column1")
    with pytest.raises(InputError, match="2 columns without a header, where the model reads 3"):
        read_prediction_data(save("a,u\n"), tree, ReadOptions())


def test_labels_and_weights_are_read(save):
    tree = replace(fit_tree({"x": [1, 2], "y": [5, 3]}), options={"weight": "w"})
    rows = read_rows(save("x,w,y\n1,2,5.0\nsum,3,\n2,1,4\n"), tree, with_labels=True)
    assert (rows.classes, rows.labels.tolist(), rows.weights.tolist()) == (
        (3, 5, 4),
        [1, 2],
        [2, 1],
    )
    assert rows.diagnostics == [
        "Each row counts by its weight in 'w'.",
        "Skipped 1 row with no label (line 3).",
    ]
    assert read_rows({"x": [1], "y": [3]}, tree, with_labels=True).weights is None


def test_predictions_keep_every_cell_and_the_order(save, small_blocks):
    tree = fit_tree({"x": ["a", "b"], "y": [True, False]})
    body = '007; a ;"p;q"\n1,50;b;"say ""hi""\nthere"\n;;\n=1+1;c;\n'
    text, summary = run_prediction(save(";x;prediction\n" + body * 20), tree)
    expected_rows = (
        '007, a ,p;q,true\n"1,50",b,"say ""hi""\nthere",false\n,,,false\n=1+1,c,,false\n'
    )
    assert text.decode() == ",x,prediction,prediction_2\n" + expected_rows * 20
    assert (summary.row_count, summary.unseen_counts) == (80, {"x": 20})


def test_header_alone_gives_a_header(save):
    tree = fit_tree({"x": [1, 2], "y": [0, 1]})
    assert run_prediction(save("x,k\n"), tree)[0] == b"x,k,prediction\n"
    table = pq.read_table(io.BytesIO(run_prediction(save("x,k\n"), tree, parquet=True)[0]))
    assert (table.num_rows, table.column_names) == (0, ["x", "k", "prediction"])


def test_formulas_are_escaped_in_csv_and_exact_in_parquet():
    labels = ["=1+1", "@cmd", "-2+3", "+", "-1.5", "<=50K"]
    table = {"x": list(range(6))}
    tree = fit_tree(table | {"y": labels})
    text, summary = run_prediction(table, tree)
    predictions = [line.partition(",")[2] for line in text.decode().splitlines()[1:]]
    assert predictions == ["'=1+1", "'@cmd", "'-2+3", "+", "-1.5", "<=50K"]
    assert "apostrophe" in summary.diagnostics[0]
    exact = pq.read_table(io.BytesIO(run_prediction(table, tree, parquet=True)[0]))
    assert exact["prediction"].to_pylist() == labels


def test_parquet_keeps_types_and_each_rule_is_formatted_once(save, small_blocks):
    tree, requested_nodes = fit_tree({"x": [1, 2], "y": [7, 8]}), []

    def explain_rule(node):
        requested_nodes.append(node)
        return f"rule, {node}"

    text, _ = run_prediction(save("x,k\n" + "1,a\n2,b\n" * 50), tree, explain=explain_rule)
    assert text.startswith(b'x,k,prediction,rule,rule_id\n1,a,7,"rule, 1",1\n2,b,8,"rule, 2",2\n')
    assert sorted(requested_nodes) == [1, 2]
    records = [{"x": 1, "n": 1, "m": "a", "b": True}, {"x": 2.5, "m": 3, "b": None}]
    table = pq.read_table(
        io.BytesIO(run_prediction(records, tree, parquet=True, explain=explain_rule)[0])
    )
    assert repr(table.to_pydict()) == repr(
        {"x": [1.0, 2.5], "n": [1, None], "m": ["a", "3"], "b": [True, None]}
        | {"prediction": [7, 8], "rule": ["rule, 1", "rule, 2"], "rule_id": [1, 2]}
    )


def test_boolean_in_a_file_is_1_or_0_to_a_number_feature(save):
    path = save('[{"x": true}, {"x": 2}, {"x": false}]', "table.json")
    assert read_rows(path, build_tree(Feature("x", FeatureKind.NUMBER))).columns[0].tolist() == [
        1,
        2,
        0,
    ]


def test_percentage_model_rejects_possible_fractions(save):
    tree = fit_tree(save("rate,y\n10%,low\n60%,high\n"))
    sheet = save(
        capture_bytes(build_workbook(data=[["rate", "k"], [0.1, 1], [1.6, 2]]).save), "rates.xlsx"
    )
    for path in (sheet, save("rate,k\n0.1,1\n0.6,2\n")):
        with pytest.raises(InputError, match=r"'0\.1' in column 'rate' has no %"):
            read_rows(path, tree)
    for text in ("0.5%,1\n60%,2\n", "0.5,1\n60,2\n"):
        assert read_rows(save("rate,k\n" + text), tree).columns[0].tolist() == [0.5, 60]


def test_sheets_number_in_a_column_of_text_is_sampled_as_its_text(save):
    tree = fit_tree({"x": ["007", "7", "a"], "y": [1, 2, 3]})
    book = build_workbook(data=[["x", "k"], [7, 1], [8, 1], ["a", 1], [None, 1]])
    rows = read_rows(save(capture_bytes(book.save), "table.xlsx"), tree)
    assert rows.get_sample() == {"x": ["7", "8", "a", None]}


def build_fee_table(output_names, labels):
    feature = Feature("to", FeatureKind.TEXT, ("DE", "FR"), ignore_case=True)
    rules = [TableRule(10 * (c + 1), labels[c], (Cell(0, codes=(c,)),)) for c in range(2)]
    return build_table_tree([feature], output_names, [*rules, TableRule(0, None)])


def test_each_output_gets_a_column_and_no_match_is_empty(save):
    tree = build_fee_table(["carrier", "fee"], [("dhl", 4.9), ("ups", 12.0)])
    path = save("to,k\nfr,1\nUS,2\nDE,3\n")
    text, _ = run_prediction(path, tree, explain=lambda node: "r")
    assert text.decode().splitlines() == [
        "to,k,prediction_carrier,prediction_fee,rule,rule_id",
        *("fr,1,ups,12,r,20", "US,2,,,r,0", "DE,3,dhl,4.9,r,10"),
    ]
    table = pq.read_table(io.BytesIO(run_prediction(path, tree, parquet=True)[0]))
    assert table["prediction_fee"].to_pylist() == [12.0, None, 4.9]
    assert table["prediction_carrier"].to_pylist() == ["ups", None, "dhl"]


def test_expected_outputs_of_a_decision_table_are_read(save):
    tree = build_fee_table(["carrier", "fee"], [("dhl", 4.9), ("ups", 12.0)])
    path = save("to;fee;carrier\nDE;4,90;DHL\nUS;;\nFR;13;ups\n")
    rows = read_rows(path, tree, with_labels=True)
    assert [rows.classes[code] for code in rows.labels] == [("dhl", 4.9), None, ("ups", 13.0)]
    assert tree2code.Model(tree).evaluate(path).accuracy == 2 / 3
    with pytest.raises(InputError, match="line 2: some outputs are empty"):
        read_rows(save("to,fee,carrier\nDE,,dhl\n"), tree, with_labels=True)
    single = tree2code.Model(build_fee_table(["fee"], [4.9, 12.0]))
    assert single.evaluate({"to": ["DE", "FR", "US"], "fee": [4.9, 12, None]}).accuracy == 1
