"""The same table gives the same model from every format."""

import csv
import datetime
import gzip
import io
import json
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt

from tests.data.samples import (
    build_workbook,
    capture_bytes,
    decode_dataset,
    decode_rows,
    fit_tree,
    format_csv,
    generate_rows,
    read_rows,
    read_table,
    run_prediction,
    transpose_rows,
)
from tests.support import get_shared_path
from tree2code.errors import InputError
from tree2code.tree import FeatureKind, route_rows
from tree2code.tree.serialization import serialize_tree

ROWS = generate_rows()
DATED = [row | {"joined": datetime.date.fromisoformat(row["joined"])} for row in ROWS]


def build_grid(rows):
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def build_xls():
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for line, row in enumerate(build_grid(ROWS)):
        for column, cell in enumerate(row):
            sheet.write(line, column, cell)
    return capture_bytes(book.save)


def format_arff():
    kinds = {"city": "string", "member": "{true,false}", "joined": "date", "décision": "string"}
    head = [f"@ATTRIBUTE '{name}' {kinds.get(name, 'numeric')}" for name in ROWS[0]]
    body = [", ".join("?" if v is None else repr(v) for v in row.values()) for row in ROWS]
    return "\n".join(["% loans", "@relation loans", *head, "@data", *body, "% the end"])


FILES = {
    "table.tsv": lambda: format_csv(ROWS, delimiter="\t"),
    "table.csv.gz": lambda: gzip.compress(format_csv(ROWS).encode()),
    "table.xlsx": lambda: capture_bytes(build_workbook(data=build_grid(DATED)).save),
    "table.xls": build_xls,
    "table.ods": lambda: capture_bytes(lambda f: pd.DataFrame(ROWS).to_excel(f, engine="odf")),
    "table.parquet": lambda: capture_bytes(
        lambda f: pq.write_table(pa.Table.from_pylist(DATED), f, 7)
    ),
    "indexed.parquet": lambda: capture_bytes(pd.DataFrame(ROWS).set_index("id").to_parquet),
    "records.json": lambda: json.dumps(ROWS, indent=1),
    "wrapped.json": lambda: json.dumps({"count": 40, "rows": ROWS}),
    "lists.json": lambda: json.dumps(transpose_rows(ROWS)),
    "columns.json": lambda: pd.DataFrame(ROWS).to_json(),
    "index.json": lambda: json.dumps({f"row {row['id']}": row for row in ROWS}),
    "split.json": lambda: pd.DataFrame(ROWS).to_json(orient="split"),
    "table.jsonl": lambda: "\n".join(map(json.dumps, ROWS)) + "\n\n",
    "lines-without-extension": lambda: gzip.compress("\r\n".join(map(json.dumps, ROWS)).encode()),
    "table.arff": format_arff,
    "text-named.xls": lambda: format_csv(ROWS, delimiter="\t"),
}
FRAMES = {
    "records": lambda: ROWS,
    "records of text": lambda: list(csv.DictReader(io.StringIO(format_csv(ROWS)))),
    "columns": lambda: transpose_rows(DATED),
    "arrays": lambda: {name: np.array(cells) for name, cells in transpose_rows(ROWS).items()},
    "arrays of text": lambda: {
        name: np.array(["" if cell is None else str(cell) for cell in cells])
        for name, cells in transpose_rows(ROWS).items()
    },
    "decimals": lambda: [row | {"income": Decimal(str(row["income"]))} for row in ROWS],
    "pandas": lambda: pd.DataFrame(DATED),
    "pandas objects": lambda: pd.DataFrame(ROWS, dtype=object),
    "pandas nullable": lambda: pd.DataFrame(ROWS).convert_dtypes(),
    "pandas on arrow": lambda: pd.DataFrame(ROWS).convert_dtypes(dtype_backend="pyarrow"),
    "pandas categories": lambda: pd.DataFrame(ROWS).astype(
        {"city": "category", "décision": "category", "joined": "datetime64[ns]"}
    ),
    "polars": lambda: pl.DataFrame(DATED),
    "polars lazy": lambda: pl.LazyFrame(ROWS).with_columns(pl.col("city").cast(pl.Categorical)),
    "arrow": lambda: pa.concat_tables(map(pa.Table.from_pylist, (ROWS[:13], ROWS[13:]))),
    "arrow batch": lambda: pa.RecordBatch.from_pylist(ROWS[:3] + ROWS)[3:],
    "arrow views": lambda: pa.table(pl.DataFrame(ROWS)),
}


@pytest.mark.parametrize("form", [*FILES, *FRAMES])
def test_every_format_gives_the_same_model_and_predictions(form, save):
    clean = save(format_csv(ROWS), "clean.csv")
    data = save(FILES[form](), form) if form in FILES else FRAMES[form]()
    tree = fit_tree(clean)
    assert serialize_tree(fit_tree(data)) == serialize_tree(tree)
    assert decode_rows(read_rows(data, tree), tree) == decode_rows(read_rows(clean, tree), tree)
    labels = [row["décision"] for row in ROWS]
    expected_rows = csv.DictReader(io.StringIO(run_prediction(data, tree)[0].decode()))
    assert [row["prediction"] for row in expected_rows] == labels
    table = pq.read_table(io.BytesIO(run_prediction(data, tree, parquet=True)[0]))
    assert table["prediction"].to_pylist() == labels
    training = read_table(data)
    for feature, column in zip(training.dataset.features, training.dataset.columns, strict=True):
        np.testing.assert_array_equal(
            list(map(feature.encode_value, training.sample[feature.name])), column
        )


def test_standard_input_is_read_without_importing_pandas():
    script = (
        "import sys\n"
        "from tree2code.options.data import ColumnOptions, ReadOptions\n"
        "assert 'pyarrow' not in sys.modules\n"
        "from tree2code.data.training_data import read_training_data\n"
        "training = read_training_data('-', ReadOptions(), ColumnOptions())\n"
        "print(training.dataset.row_count, len(training.sample), 'pandas' in sys.modules)"
    )
    piped = gzip.compress(format_csv(ROWS).encode())
    done = subprocess.run([sys.executable, "-c", script], input=piped, capture_output=True)
    assert done.stdout.split() == [b"40", b"5", b"False"], done.stderr


def test_frame_dtypes_determine_feature_kinds():
    frame = pd.DataFrame(
        {
            "count": [1, 2, 3, 1],
            "zone": pd.Categorical([1, 2, None, 1], categories=[9, 2, 1]),
            "code": ["1", "2", "3", "1"],
            "size": ["1.5", "2.5", "1.5", None],
            "flower": ["rose", "Rose", "rosé", "rose "],
            "y": [1.0, 0.0, 1.0, 0.0],
        }
    )
    data = read_table(frame).dataset
    assert [(f.kind, f.categories) for f in data.features] == [
        (FeatureKind.NUMBER, ()),
        (FeatureKind.INTEGER, (1, 2)),
        (FeatureKind.INTEGER, (1, 2, 3)),
        (FeatureKind.TEXT, ("1.5", "2.5")),
        (FeatureKind.TEXT, ("Rose", "rose", "rose ", "rosé")),
    ]
    assert repr(data.classes) == "(0, 1)"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": [1, 2], "y": ["a"]}, "column 'y' has 1 cell where 'x' has 2"),
        ({"x": 1, "y": "a"}, "not a list of cells"),
        ([[1, 2], [3, 4]], "record 1: .* does not map column names"),
        (np.zeros((2, 2)), "not ndarray"),
        ([], "the table is empty"),
        ({"x": ["\ud800", "a"], "y": [1, 2]}, "row 1: .* surrogate"),
        (pd.DataFrame([[1, 2, 3]], columns=["a", "a", "y"]), "columns 1 and 2 are both named 'a'"),
    ],
)
def test_non_tabular_data_is_rejected(data, message):
    with pytest.raises(InputError, match=message):
        read_table(data)


def test_sheets_are_chosen_by_content_name_or_number(save):
    other = [["p", "q"], ["u", "v"], ["w", "v"]]
    path = save(
        capture_bytes(build_workbook(notes=[["Read me"]], loans=build_grid(ROWS), more=other).save),
        "a.xlsx",
    )
    assert (
        read_table(path).diagnostics[0] == "Read the sheet 'loans', not 'more' (sheet overrides)."
    )
    assert (
        read_table(path, sheet="MORE").dataset.target
        == read_table(path, sheet=3).dataset.target
        == "q"
    )
    assert read_rows(path, fit_tree(path, sheet="more")).row_count == 2
    with pytest.raises(InputError, match="the sheets are 'notes', 'loans', 'more'"):
        read_table(path, sheet="absent")
    with pytest.raises(InputError, match=r"the sheets 'key', 'loans' have tables; pass sheet"):
        read_table(
            save(capture_bytes(build_workbook(key=other, loans=build_grid(ROWS)).save), "b.xlsx")
        )


def test_sheet_with_title_margins_and_merged_cells_is_read(save):
    book = build_workbook(
        data=[
            [],
            [None, "Cars"],
            [None, "make ", "doors", "price", "y"],
            [None, " a", 2, 1.234, "p"],
            [],
            [None, "b", "5more", "2,5", "q"],
            [None, None, 4, "#N/A", "p"],
            [None, "c", 2, 3, None],
        ]
    )
    book["data"].merge_cells("B6:B7")
    training = read_table(save(capture_bytes(book.save), "cars.xlsx"))
    assert decode_dataset(training) == {
        "make": ["a", "b", "b"],
        "doors": ["2", "5more", "4"],
        "price": [1.234, 2.5, None],
        "y": ["p", "q", "p"],
    }
    assert "Skipped 1 row with no label (row 8)." in training.diagnostics


def test_absent_nested_and_rare_json_keys_are_read(save):
    records = [
        {"home": {"city": "a"}, "tags": [1], "n": 1, "y": "p"},
        {"home": {"city": "b"}, "tags": [], "y": "q", "remark": "late"},
        {"y": "p", "n": 2},
    ]
    training = read_table(save(json.dumps(records), "a.json"))
    assert training.dataset.target == "y"
    assert decode_dataset(training)["home.city"] == ["a", "b", None]
    assert training.excluded_columns == [("tags", "it holds lists or records")]


def test_sparse_arff_with_escapes_is_read(save):
    text = (
        "@relation r\n@attribute n real\n@attribute 'a b' {'o\\'clock', \"x,y\"}\n"
        '@attribute y{0,1}\n@data\n{0 2.5, 1 "x,y"} % one\n{2 1}\n?,?,1\n'
    )
    assert decode_dataset(read_table(save(text, "a.arff"))) == {
        "n": [2.5, 0, None],
        "a b": ["x,y", "o'clock", None],
        "y": [0, 1, 1],
    }


@pytest.mark.parametrize(
    ("name", "options", "row_count", "column_count", "excluded_columns"),
    [
        ("bank.csv", {}, 4521, 17, []),
        ("winequality-red.csv", {}, 1599, 12, []),
        ("adult.data", {"no_header": True}, 4000, 15, []),
        ("watermelon-2.0a-utf8.csv", {}, 17, 7, []),
        ("watermelon-3.0-gbk.csv", {}, 17, 10, ["编号"]),
        (
            "titanic.csv",
            {"target": "Survived"},
            891,
            12,
            ["PassengerId", "Name", "Ticket", "Cabin"],
        ),
        ("lenses.txt", {"no_header": True}, 24, 5, []),
        ("PlayTennis.xlsx", {}, 14, 5, []),
        ("labor.arff", {}, 57, 17, []),
        ("golf.txt", {}, 14, 5, []),
    ],
)
def test_published_files_are_read(name, options, row_count, column_count, excluded_columns):
    training = read_table(get_shared_path(f"wild/{name}"), **options)
    assert training.dataset.row_count == row_count
    assert len(training.dataset.features) + len(excluded_columns) + 1 == column_count
    assert [column for column, _ in training.excluded_columns] == excluded_columns


def test_raw_padded_cells_encode_as_in_training():
    path = get_shared_path("wild/adult.data")
    data = read_table(path, no_header=True).dataset
    cells = zip(*csv.reader(path.read_text().splitlines()), strict=True)
    for feature, column, raw in zip(data.features, data.columns, cells, strict=False):
        np.testing.assert_array_equal(list(map(feature.encode_value, raw)), column)


def test_headerless_model_predicts_without_no_header():
    tree = fit_tree(
        get_shared_path("textbook/weather-coded.txt"), no_header=True, all_categorical=True
    )
    assert [feature.name for feature in tree.features] == [f"column{n}" for n in (2, 3, 4, 5)]
    rows = read_rows(get_shared_path("textbook/weather-coded-predict.txt"), tree)
    predictions = tree.predictions[route_rows(tree, rows.columns, rows.row_count)]
    assert [tree.classes[code] for code in predictions] == [1, 1, 1, 1, 0, 0]
