"""A table of mixed types, and helpers that write and read tables."""

import csv
import io
import random

import numpy as np
import openpyxl

from tree2code.data.prediction_data import read_prediction_data
from tree2code.data.prediction_output import write_predictions
from tree2code.data.training_data import read_training_data
from tree2code.options.data import ColumnOptions, ReadOptions
from tree2code.options.training import TrainingOptions
from tree2code.training.trainer import train_tree

SPLICES = [*(bytes([byte]) for byte in b"\",;\t|\r\n \0\xff{}[]':%@-.e0"), b"\x1b[2J", b"9" * 400]


def generate_rows(row_count=40, seed=1):
    rng = random.Random(seed)
    rows = []
    for number in range(1, row_count + 1):
        city = rng.choice(["Köln", "São Paulo", "Zürich", "Leeds, UK", None])
        income = round(rng.uniform(500, 90_000), 2)
        is_accepted = (income > 30_000) ^ (city == "Köln") ^ (rng.random() < 0.15)
        rows.append(
            {
                "id": number,
                "city": city,
                "income": income,
                "visits": rng.randint(100, 9000),
                "member": rng.random() < 0.5,
                "joined": f"2021-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
                "score": rng.choice([None, -1.5, 0.25, 3.0, 4.75]),
                "décision": "accepté" if is_accepted else "refusé",
            }
        )
    return rows


def build_labeled_rows(cells, name="x"):
    return [{name: cell, "k": row % 3, "y": "ab"[row % 2]} for row, cell in enumerate(cells)]


def transpose_rows(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


def format_csv(rows, format_cell=lambda value: value, **dialect):
    text = io.StringIO()
    writer = csv.writer(text, **{"lineterminator": "\n"} | dialect)
    writer.writerow(rows[0])
    writer.writerows(map(format_cell, row.values()) for row in rows)
    return text.getvalue()


def format_european(value):
    if type(value) not in (int, float):
        return value
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def capture_bytes(write_file):
    file = io.BytesIO()
    write_file(file)
    return file.getvalue()


def build_workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def corrupt_bytes(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 8])):
        start = rng.randint(0, rng.choice([len(content), min(len(content), 80)]))
        end = start + rng.choice([0, 1, 1, 1, 20, len(content)])
        content[start:end] = rng.choice([b"", rng.randbytes(1), *rng.choices(SPLICES, k=3)])
    return bytes(content)


def read_table(data, like=None, **options):
    read_options = ReadOptions.from_values(options)
    return read_training_data(data, read_options, ColumnOptions.from_values(options), like)


def fit_tree(data, **options):
    return train_tree(read_table(data, **options).dataset, TrainingOptions())


def read_rows(data, tree, with_labels=False, **options):
    return read_prediction_data(
        data, tree, ReadOptions(**options), with_labels=with_labels, all_features=True
    )


def run_prediction(data, tree, parquet=False, explain=None, **options):
    output = io.BytesIO()
    summary = write_predictions(
        data, tree, ReadOptions(**options), output, parquet=parquet, explain=explain
    )
    return output.getvalue(), summary


def decode_column(feature, column):
    """Return Python values, with None for a missing value."""
    if feature.is_number:
        return [None if np.isnan(value) else value for value in column.tolist()]
    values = (*feature.categories, None, "(unseen)")
    return [values[code] for code in column.tolist()]


def decode_dataset(training):
    """Return the features and the labels, by column name."""
    dataset = training.dataset
    pairs = zip(dataset.features, dataset.columns, strict=True)
    columns = {feature.name: decode_column(feature, column) for feature, column in pairs}
    return columns | {dataset.target: [dataset.classes[code] for code in dataset.labels]}


def decode_rows(rows, tree):
    features = tree.features
    return {features[i].name: decode_column(features[i], c) for i, c in rows.columns.items()}
