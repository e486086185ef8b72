"""Synthetic tables for timing: a hidden tree labels the rows, then 5% of labels are redrawn."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

WORDS = ["alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel"]
LABELS = ["accept", "refer", "reject"]
FEATURES = 20
# kind: (text columns, depth of the hidden tree)
KINDS = {"categorical": (20, 4), "numeric": (0, 9), "mixed": (12, 5)}


def generate_table(kind, rows, seed=0):
    """Columns f0..f19, categories first, and `label`. The seed fixes the hidden tree."""
    texts, depth = KINDS[kind]
    tree_rng, rng = np.random.default_rng([seed, 0]), np.random.default_rng([seed, 1])
    sizes = tree_rng.integers(2, len(WORDS) + 1, texts)
    columns = [rng.integers(0, size, rows).astype(np.int8) for size in sizes]
    columns += [rng.normal(size=rows).round(6) for _ in range(FEATURES - texts)]
    label = np.zeros(rows, int)

    pending = [(np.arange(rows), list(range(FEATURES)))]
    while pending:
        row_indices, unused = pending.pop()
        if FEATURES - len(unused) == depth:
            label[row_indices] = tree_rng.integers(len(LABELS))
            continue
        column = int(tree_rng.choice(unused))
        values = columns[column][row_indices]
        branch = values if column < texts else values > tree_rng.normal(scale=0.4)
        rest = [other for other in unused if other != column]
        width = sizes[column] if column < texts else 2
        pending += [(row_indices[branch == index], rest) for index in range(width)]

    noisy = rng.random(rows) < 0.05
    label[noisy] = rng.integers(0, len(LABELS), noisy.sum())
    table = {
        f"f{i}": pd.Categorical.from_codes(values, WORDS[: sizes[i]]) if i < texts else values
        for i, values in enumerate(columns)
    }
    return pd.DataFrame(table | {"label": pd.Categorical.from_codes(label, LABELS)})


def list_text_columns(table):
    return list(table.select_dtypes(exclude="number"))


def convert_categories(table):
    """The table as `read_csv` gives it, with strings in place of categories."""
    return table.astype(dict.fromkeys(list_text_columns(table), "str"))


def write_csv(table, path):

    unquoted = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), path, unquoted)
    return path
