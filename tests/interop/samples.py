"""Tables, encoders and scikit-learn trees to import."""

import warnings

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

from tree2code.interop.tree_conversion import convert_sklearn_tree
from tree2code.tree import route_rows
from tree2code.tree.serialization import deserialize_tree, serialize_tree

CATEGORICAL_COLUMNS = ["colour", "grade", "member", "code"]
ENCODERS = {
    "one-hot": OneHotEncoder(),
    "ignore": OneHotEncoder(handle_unknown="ignore"),
    "dense": OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=np.int8),
    "drop first": OneHotEncoder(handle_unknown="ignore", drop="first"),
    "drop binary": OneHotEncoder(drop="if_binary"),
    "drop named": OneHotEncoder(drop=["red", 3, True, 20.0]),
    "infrequent": OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=4),
    "infrequent ignored": OneHotEncoder(handle_unknown="ignore", min_frequency=40, drop="first"),
    "warn": OneHotEncoder(handle_unknown="warn", min_frequency=0.1),
    "ordinal": OrdinalEncoder(),
    "ordinal unknown": OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
    "ordinal nan": OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan),
    "ordinal integers": OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=99, encoded_missing_value=-2, dtype=int
    ),
    "ordinal infrequent": OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=9, max_categories=3
    ),
}


def build_classifier(**options):
    return DecisionTreeClassifier(random_state=0, **options)


def generate_table(seed, row_count=300, *, has_missing=True, has_unknown=False):
    rng = np.random.default_rng(seed)

    def sample_column(values, missing_value, unknown_value):
        values = values + [missing_value] * has_missing + [unknown_value] * has_unknown
        weights = 0.75 ** np.arange(len(values)) + 0.1
        return [values[i] for i in rng.choice(len(values), row_count, p=weights / weights.sum())]

    return pd.DataFrame(
        {
            "size": np.where(
                has_missing & (rng.random(row_count) < 0.1), np.nan, rng.normal(size=row_count)
            ),
            "colour": sample_column(
                ["red", "Red", "red ", "NA", "7", "yes", "晴"], np.nan, "mauve"
            ),
            "grade": sample_column([3, -1, 10, 7, 0], 3, 4),
            "age": rng.integers(0, 90, row_count),
            "member": rng.random(row_count) < 0.4,
            "code": sample_column([20.0, 10.0, 30.0], np.nan, 10.5),
        }
    )


def generate_labels(row_count, seed=0):
    return np.random.default_rng(seed).choice(["a", "b", "c"], row_count)


def build_pipeline(encoder, columns=CATEGORICAL_COLUMNS, **options):
    columns = make_column_transformer((encoder, columns), remainder="passthrough")
    return make_pipeline(columns.set_params(sparse_threshold=0), build_classifier(**options))


def list_neighbors(value):
    """Return the adjacent doubles and floats, and the doubles at each float32 rounding boundary."""
    nearest = np.float32(value)
    floats = np.array(
        [np.nextafter(nearest, -np.inf), nearest, np.nextafter(nearest, np.inf)], float
    )
    centers = np.array([value, *floats, *(floats[1:] + floats[:-1]) / 2])
    return [*np.nextafter(centers, -np.inf), *centers, *np.nextafter(centers, np.inf)]


def build_boundary_rows(fitted, table):
    """For each split, return a training row that reaches it, with values around the threshold."""
    source, paths = fitted.tree_, fitted.decision_path(table).tocsc()
    rows = []
    for node in np.flatnonzero(source.children_left >= 0):
        threshold = source.threshold[node]
        for value in [
            np.nan,
            *(list_neighbors(threshold) if np.isfinite(threshold) else [3e38, -3e38]),
        ]:
            rows.append(table[paths.indices[paths.indptr[node]]].copy())
            rows[-1][source.feature[node]] = value
    return np.array(rows)


def import_tree(fitted, **options):
    """Convert, then round-trip through the model file, which validates the tree."""
    return deserialize_tree(serialize_tree(convert_sklearn_tree(fitted, **options)))


def assert_same_predictions(fitted, table):
    tree = import_tree(fitted)
    frame = table
    if isinstance(table, np.ndarray):
        frame = pd.DataFrame(table, columns=[f"column{n + 1}" for n in range(table.shape[1])])
    columns = [np.array([f.encode_value(value) for value in frame[f.name]]) for f in tree.features]
    nodes = route_rows(tree, columns, len(table))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        labels, probabilities = fitted.predict(table), fitted.predict_proba(table)
    assert [tree.classes[index] for index in tree.predictions[nodes]] == labels.tolist()
    np.testing.assert_allclose(
        tree.probabilities.to_dense(nodes, len(tree.classes)), probabilities, atol=1e-13
    )
    return tree
