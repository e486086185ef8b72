"""Feature kinds, labels, weights and column exclusion."""

import random

import numpy as np
import pandas as pd
import pytest

from tests.data.samples import (
    build_labeled_rows,
    decode_dataset,
    fit_tree,
    format_csv,
    generate_rows,
    read_table,
)
from tree2code.errors import InputError
from tree2code.options.data import ColumnOptions, ReadOptions
from tree2code.tree import Feature, FeatureKind, TextNormalization

INF = float("inf")


@pytest.fixture
def column(save):
    """Read these cells as the column `x` of a file."""

    def read_column(cells, delimiter=",", **options):
        return read_table(
            save(format_csv(build_labeled_rows(cells), delimiter=delimiter)), **options
        )

    return read_column


@pytest.mark.parametrize(
    "cells", [["NA", "K", "CA"], ["None", "nuts", "?"], ["007", "7", "1_0"], ["007", "7", "8"]]
)
def test_text_that_resembles_numbers_or_markers_stays_text(cells, column):
    assert decode_dataset(column(cells))["x"] == cells


@pytest.mark.parametrize(
    ("cells", "delimiter", "numbers", "cleaning"),
    [
        (["1.5", "2.5", "nan", "7.5"], ",", [1.5, 2.5, None, 7.5], TextNormalization()),
        (
            ["inf", "-Infinity", "1e999", "+.5", "2."],
            ",",
            [INF, -INF, INF, 0.5, 2],
            TextNormalization(),
        ),
        (["1.234", "2.345"], ",", [1.234, 2.345], TextNormalization()),
        (["1.234", "0.345"], ";", [1.234, 0.345], TextNormalization()),
        (["1,234", "567"], ",", [1234, 567], TextNormalization(drop=",")),
        (["1,234", "0,567"], ",", [1.234, 0.567], TextNormalization(decimal=",")),
        (["12,34,567", "8"], ";", [1234567, 8], TextNormalization(drop=",")),
        (["1.234,5 €", "-7 €", "-"], ";", [1234.5, -7, None], TextNormalization("", " .€", ",")),
        (["-$5", "$-6", "7"], ",", [-5, -6, 7], TextNormalization(drop="$")),
        (["5%", "12.5%", ""], ",", [5, 12.5, None], TextNormalization(drop="%")),
    ],
)
def test_number_formats_are_parsed(cells, delimiter, numbers, cleaning, column):
    training = column(cells, delimiter)
    assert decode_dataset(training)["x"] == numbers
    feature = training.dataset.features[0]
    assert feature == Feature("x", FeatureKind.NUMBER, cleaning=cleaning)
    assert training.sample["x"] == cells
    np.testing.assert_array_equal(
        list(map(feature.encode_value, cells)), training.dataset.columns[0]
    )


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*range(200), "approx 4"], "line 202: 'approx 4' in column 'x' is not a number"),
        (["1.234", "567"], "line 2: '1.234' .* decimal=','"),
        (["5", "1,234"], "line 3: '1,234' .* decimal=','"),
        (["1,5", "2,5", "3.5"], "line 4: '3.5' .* decimal separator"),
        (["1", "−2"], "line 3: .* typographic minus"),
        (["1", "(2.50)"], "line 3: .* parentheses"),
        (["1", "2-"], "line 3: .* trailing minus sign"),
        (["1", "２．５"], "line 3: .* digits other than"),
        (["$1", "$2", "€3"], r"line 4: .* lacks the \$"),
        (["50%", "0.5"], "line 3: .* lacks the %"),
    ],
)
@pytest.mark.parametrize("blocks", ["save", "small_blocks"])
def test_ambiguous_number_error_names_the_line(cells, message, blocks, column, request):
    request.getfixturevalue(blocks)
    with pytest.raises(InputError, match=message):
        column(cells, ";")
    assert not column(cells, ";", categorical=["x"]).dataset.features[0].is_number


def test_decimal_option_resolves_ambiguity(column):
    assert decode_dataset(column(["1.234", "5"], ";", decimal=","))["x"] == [1234, 5]
    assert decode_dataset(column(["1.234", "5"], ";", decimal="."))["x"] == [1.234, 5]
    assert decode_dataset(column(["1,2", "2,3"], ";", decimal="."))["x"] == ["1,2", "2,3"]


def test_leading_zero_in_a_late_batch_makes_the_column_text(column, small_blocks):
    cells = ["1.0", "1"] * 40 + ["007"]
    assert decode_dataset(column(cells))["x"] == cells
    assert decode_dataset(column(cells, numeric=["x"]))["x"] == [1] * 80 + [7]
    sparse_cells = [""] * 40 + ["2.5"] * 40 + [""] * 40
    assert decode_dataset(column(sparse_cells))["x"] == [None] * 40 + [2.5] * 40 + [None] * 40


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["Yes", "NO", "yes", "Yes", ""], ("NO", "Yes")),
        (["T", "T", ""], ("F", "T")),
        (["TRUE", "False"], ("false", "true")),
        ([" y", "n "], ("n", "y")),
    ],
)
def test_boolean_spelling_is_independent_of_row_order(cells, categories, column):
    for order in (cells, cells[::-1]):
        feature = column(order).dataset.features[0]
        assert (feature.kind, feature.categories) == (FeatureKind.BOOLEAN, categories)


def test_categorical_option_gives_integer_or_text_categories(column):
    assert decode_dataset(column(["1", "2.0", " 1", "?"], categorical=["x"]))["x"] == [
        1,
        2,
        1,
        None,
    ]
    for cells in (["1.5", "2"], ["01", "2"], ["9007199254740993", "2"]):
        assert decode_dataset(column(cells, all_categorical=True))["x"] == cells


def test_only_the_padding_that_occurs_is_trimmed(column):
    assert column(["a", "b c"]).dataset.features[0].cleaning == TextNormalization()
    training = column([" a", "a\u3000", " "])
    assert training.dataset.features[0] == Feature(
        "x", FeatureKind.TEXT, ("a",), TextNormalization(" \u3000"), ignore_case=True
    )


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (range(101, 111), "it numbers the rows"),
        (range(101, 110), None),
        (range(0, 100, 5), None),
        ([f"u{n}" for n in range(300)], "it identifies rows"),
        ([f"u{n % 285}@example.com" for n in range(1000)], "it has 285 different values"),
        ([f"u{n % 100}" for n in range(1000)], None),
        ([f"u{n % 1001}" for n in range(11_000)], "it has 1,001 different values, over"),
        ([f"u{n}" for n in range(21_000)], "it has 21,000 different values, over"),
        (["", ""], "it is empty"),
        (["3 März 2024", "1 mai 2023"], "it holds dates"),
        (["1.2.10", "1.3.11", "1.2.10"], None),
        (["May", "10-14", "14-Oct", "10:30"], None),
    ],
)
def test_unusable_columns_are_excluded(cells, reason, column):
    excluded_columns = dict(column(cells).excluded_columns)
    assert excluded_columns["x"].startswith(reason) if reason else not excluded_columns
    assert list(decode_dataset(column(cells, features=["x"]))) == ["x", "y"]


def test_only_feature_is_kept_unless_it_is_long_text():
    assert not read_table({"n": range(100), "y": [0, 1] * 50}).excluded_columns
    assert not read_table({"n": [f"u{n}" for n in range(50)], "y": [0, 1] * 25}).excluded_columns
    with pytest.raises(InputError, match=r"'n' \(it identifies rows.* features keeps"):
        read_table({"n": [f"u{n}" for n in range(52)], "y": [0, 1] * 26})


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["1", "0", "1.0", "?"], (0, 1)),
        (["+1", "-1", "10", "2"], (-1, 1, 2, 10)),
        ([1.0, 0.0, np.nan], (0, 1)),
        ([True, False, None], (False, True)),
        (["TRUE", "true"], (True,)),
        (["yes", "no", "NA"], ("NA", "no", "yes")),
        (["007", "7"], ("007", "7")),
        ([2**60, 1], ("1", str(2**60))),
        (pd.Series(["1", "0"], dtype="string"), (0, 1)),
        (pd.Series([1, 0], dtype=pd.CategoricalDtype([5, 1, 0])), (0, 1)),
    ],
)
def test_labels_keep_their_type(labels, classes):
    assert repr(read_table({"x": ["a"] * len(labels), "y": labels}).dataset.classes) == repr(
        classes
    )


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([1, 2.5, 3], "row 2: the target 'y' has fractions such as '2.5'"),
        ([f"n{n}" for n in range(30)], r"a class for nearly every row \(30 in 30\)"),
        ([0, 1] * 20 + ["maybe"], "row 41: 'maybe' in column 'y' is not a number"),
    ],
)
def test_implausible_target_is_rejected_unless_categorical(labels, message):
    table = {"x": ["a"] * len(labels), "y": labels}
    with pytest.raises(InputError, match=message):
        read_table(table)
    assert len(read_table(table, categorical=["y"]).dataset.classes) == len(set(labels))


def test_rows_without_a_label_or_weight_are_dropped(save):
    path = save("plan,w,y\ngold,2,a\n,1.5,b\nbasic,1,a\nunit,kg,\nlost,0,c\n,1,b\n")
    training = read_table(path, weight="w")
    assert decode_dataset(training) == {
        "plan": ["gold", None, "basic", None],
        "y": ["a", "b", "a", "b"],
    }
    assert training.dataset.features[0].categories == ("basic", "gold")
    assert training.dataset.classes == ("a", "b")
    assert training.dataset.weights.tolist() == [2, 1.5, 1, 1]
    assert training.sample == {"plan": ["gold", "", "basic", ""]}
    assert training.diagnostics == [
        "Skipped 1 row with no label (line 5).",
        "Skipped 1 row with a weight of 0 (line 6).",
    ]
    for weight in ("-1", "", "inf"):
        with pytest.raises(InputError, match="line 3: the weight in column 'w'"):
            read_table(save(f"x,w,y\na,1,p\nb,{weight},q\n"), weight="w")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "Incme"}, "no column 'Incme' for target; did you mean 'income'"),
        ({"ignore": ["zzz"]}, "no column 'zzz' for ignore; the columns are 'id', "),
        ({"features": ["city"], "ignore": ["city"]}, "both in features and in ignore"),
        ({"ignore": ["décision"]}, "as the last column it is the target"),
        ({"numeric": ["city"]}, "in column 'city' is not a number"),
    ],
)
def test_column_options_are_checked(options, message):
    with pytest.raises(InputError, match=message):
        read_table(generate_rows(), **options)


def test_option_values_are_checked():
    for bad in ({"delimiter": "ab"}, {"encoding": "hex"}, {"decimal": ";"}, {"header_row": 0}):
        with pytest.raises(InputError, match=f"{next(iter(bad))} must be"):
            ReadOptions(**bad)
    assert ReadOptions(delimiter="tab") == ReadOptions(delimiter="\t")
    assert ColumnOptions(ignore="id") == ColumnOptions(ignore=["id"])


def test_row_order_and_batches_change_no_feature(save, request):
    rows = [
        row | {"member": random.Random(row["id"]).choice(["Y", "y", " N"])}
        for row in generate_rows()
    ]
    before = read_table(save(format_csv(rows))).dataset
    random.Random(0).shuffle(rows)
    request.getfixturevalue("small_blocks")
    after = read_table(save(format_csv(rows))).dataset
    assert (after.features, after.classes) == (before.features, before.classes)


def test_long_frame_is_sampled_evenly():
    row_count = 600_000
    frame = {"n": np.arange(row_count) / 2, "c": np.array(["u", "v", "w"] * 200_000)}
    training = read_table(frame | {"y": np.arange(row_count) % 2})
    assert training.dataset.columns[1].tolist() == [0, 1, 2] * 200_000
    assert training.dataset.columns[1].dtype == np.uint8
    assert 1990 < len(training.sample["n"]) < 2010
    assert np.diff(training.sample["n"]).max() < 160


def test_like_keeps_a_models_features_kinds_and_label_type(save):
    old = save("zone,doors,ok,n,y\n1,2,yes,1,a\n2,5more,no,2,1\n", "old.csv")
    tree = fit_tree(old, categorical=["zone"])
    training = read_table(
        save("y,extra,n,OK,doors,zone\n1,u,007,1,4,3\n1,v,2,0,2,1.0\n"), like=tree
    )
    assert list(decode_dataset(training).items()) == [
        ("zone", [3, 1]),
        ("doors", ["4", "2"]),
        ("ok", ["yes", "no"]),
        ("n", [7, 2]),
        ("y", ["1", "1"]),
    ]
    assert list(decode_dataset(read_table(old, like=tree, ignore=["ok"], numeric=["zone"]))) == [
        *("zone", "doors", "n", "y")
    ]
    with pytest.raises(InputError, match="line 2: 'maybe' in column 'ok'"):
        read_table(save("zone,doors,ok,n,y\n1,2,maybe,1,a\n"), like=tree)


def test_missing_marker_among_boolean_labels_is_missing(save):
    training = read_table(save("x,y\na,TRUE\nb,FALSE\nc,NA\n"))
    assert training.dataset.classes == (False, True)
    assert training.diagnostics == ["Skipped 1 row with no label (line 4)."]


def test_target_named_like_its_class_gets_a_diagnostic(save):
    diagnostics = read_table(
        save("fur,mammal\nscales,reptile\nhair,mammal\nfeathers,bird\n")
    ).diagnostics
    assert any("no_header=True" in diagnostic for diagnostic in diagnostics)
