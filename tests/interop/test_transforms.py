"""Imputers, scalers and scikit-learn's own categorical splits."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.lib.recfunctions import append_fields
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

import tree2code
from tests.interop.samples import (
    CATEGORICAL_COLUMNS,
    assert_same_predictions,
    build_classifier,
    generate_labels,
    generate_table,
    import_tree,
)
from tree2code.errors import InputError

NUMERIC_STEPS = [
    [StandardScaler()],
    [StandardScaler(with_mean=False)],
    [MinMaxScaler((-3, 7), clip=True)],
    [MaxAbsScaler()],
    [RobustScaler(unit_variance=True)],
    [SimpleImputer()],
    [SimpleImputer(strategy="constant", fill_value=-1, keep_empty_features=True)],
    [SimpleImputer(strategy="median", add_indicator=True), StandardScaler()],
    [RobustScaler(), SimpleImputer(strategy="most_frequent"), MinMaxScaler()],
]


def build_threshold_rows(tree, table):
    """For each split, return a row that reaches it, with values at and around the threshold."""
    nodes = tree2code.Model(tree).rule_ids(
        {f.name: table[:, int(f.name[6:]) - 1] for f in tree.features}
    )
    visitors = {node: row for row, end in enumerate(nodes) for node in tree.get_path(end)}
    rows = []
    for node in np.flatnonzero(np.isfinite(tree.threshold)):
        threshold = table.dtype.type(tree.threshold[node])
        for value in (
            np.nan,
            threshold,
            *np.nextafter(threshold, [-np.inf, np.inf], dtype=table.dtype),
        ):
            rows.append(table[visitors[node]].copy())
            rows[-1][int(tree.features[tree.feature[node]].name[6:]) - 1] = value
    return np.array(rows)


def generate_numbers(dtype=np.float64):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(200, 4)) * [1, 1e-5, 10, 1000] + [0, 0, 0, 1.7e9]
    table[:, 2] = table[:, 2].round()
    table[rng.random(table.shape) < 0.2] = np.nan
    return table.astype(dtype)


@pytest.mark.parametrize("steps", NUMERIC_STEPS, ids=str)
def test_numeric_steps_are_folded_into_the_thresholds_exactly(steps):
    table = generate_numbers()
    fitted = make_pipeline(*map(clone, steps), build_classifier())
    tree = import_tree(fitted.fit(table.copy(), generate_labels(200)))
    rows = build_threshold_rows(tree, table)
    assert len(rows) > 200
    assert_same_predictions(fitted, rows)


@pytest.mark.parametrize("scaler", [MinMaxScaler, MaxAbsScaler, RobustScaler])
def test_a_scaler_fitted_on_float32_keeps_its_rounding(scaler):
    table = generate_numbers(np.float32)
    fitted = make_pipeline(scaler(), build_classifier()).fit(table, generate_labels(200))
    assert_same_predictions(fitted, build_threshold_rows(import_tree(fitted), table))


@pytest.mark.filterwarnings("ignore:Skipping features")
def test_a_column_that_the_imputer_drops_is_no_feature():
    table = pd.DataFrame({"empty": np.nan, "x": [1, 2, np.nan, 9]})
    fitted = make_pipeline(SimpleImputer(), build_classifier()).fit(table, [0, 0, 1, 1])
    assert [feature.name for feature in assert_same_predictions(fitted, table).features] == ["x"]


@pytest.mark.parametrize(
    "steps",
    [
        [SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")],
        [SimpleImputer(strategy="constant"), OneHotEncoder(handle_unknown="ignore")],
        [
            SimpleImputer(missing_values="NA", strategy="constant", fill_value="red"),
            OneHotEncoder(handle_unknown="ignore"),
        ],
        [
            OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan),
            SimpleImputer(add_indicator=True),
            StandardScaler(),
        ],
        [OneHotEncoder(handle_unknown="ignore"), StandardScaler(with_mean=False)],
    ],
    ids=str,
)
@pytest.mark.parametrize("output", ["default", "pandas"])
def test_categorical_columns_can_be_imputed_and_scaled(steps, output):
    steps = list(map(clone, steps))
    for step in steps:
        if isinstance(step, OneHotEncoder):
            step.sparse_output = output == "default"
    columns = make_column_transformer(
        (make_pipeline(*steps), ["colour"]),
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), ["size", "age"]),
        (
            make_pipeline(
                SimpleImputer(strategy="most_frequent"),
                OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            ),
            ["code", "grade"],
        ),
    )
    fitted = make_pipeline(columns, build_classifier()).set_output(transform=output)
    training_table = generate_table(0).fillna({"colour": "red"} if "NA" in str(steps) else {})
    fitted.fit(training_table, generate_labels(300))
    table = generate_table(1, 1000, has_unknown=True)
    assert_same_predictions(fitted, table.dropna(subset="colour") if "NA" in str(steps) else table)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, ExtraTreeClassifier])
@pytest.mark.parametrize("has_missing", [False, True])
def test_categorical_splits_are_imported_exactly(kind, has_missing):
    fitted = kind(categorical_features=CATEGORICAL_COLUMNS, random_state=0)
    fitted.fit(generate_table(0, has_missing=has_missing), generate_labels(300) == "a")
    assert fitted.tree_.split_kind.max() > 0
    assert_same_predictions(fitted, generate_table(1, 1500, has_unknown=True))


@pytest.mark.parametrize(
    ("kind", "category_count"), [(DecisionTreeClassifier, 200), (ExtraTreeClassifier, 400)]
)
def test_categorical_splits_of_an_array_with_many_codes(kind, category_count):
    rng = np.random.default_rng(0)
    table = np.column_stack([rng.integers(0, category_count, 600) * 3, rng.normal(size=600)])
    fitted = kind(categorical_features=[0], random_state=0).fit(table, table[:, 0] % 7 < 3)
    assert_same_predictions(fitted, np.vstack([table, table + 1]))


def test_categorical_splits_after_an_encoder_and_an_imputer():
    columns = make_column_transformer(
        (OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), ["colour"]),
        (SimpleImputer(strategy="most_frequent"), ["code"]),
        (StandardScaler(), ["size"]),
    )
    fitted = make_pipeline(columns, build_classifier(categorical_features=[0, 1]))
    fitted.fit(generate_table(0), generate_labels(300) == "a")
    assert_same_predictions(fitted, generate_table(1, 1000, has_unknown=True))


def test_imported_categories_are_case_sensitive():
    table = pd.DataFrame({"plan": ["gold", "basic", "basic"]})
    fitted = make_pipeline(OneHotEncoder(handle_unknown="ignore"), build_classifier())
    fitted.fit(table, ["a", "b", "b"])
    rows = pd.DataFrame({"plan": ["gold", "GOLD", "basic", "Basic"]})
    assert tree2code.from_sklearn(fitted).predict(rows) == fitted.predict(rows).tolist()


def test_a_categorical_tree_of_an_ensemble_is_refused():
    forest = ExtraTreesClassifier(1, categorical_features=[0]).fit(np.array([[5], [7]]), [0, 1])
    with pytest.raises(InputError, match="an ensemble encoded"):
        import_tree(forest.estimators_[0])


@pytest.mark.parametrize("step_index", [0, 1])
def test_an_unknown_fitted_attribute_is_refused(step_index):
    fitted = make_pipeline(StandardScaler(), build_classifier()).fit([[0], [1]], [0, 1])
    fitted[step_index].oblique_weights_ = [1.0]
    with pytest.raises(InputError, match="unknown fitted attribute 'oblique_weights_'"):
        import_tree(fitted)


@pytest.mark.parametrize("change", ["field", "split kind"])
def test_an_unknown_node_layout_is_refused(change):
    fitted = build_classifier().fit([[0], [1]], [0, 1])
    source, nodes = fitted.tree_, fitted.tree_.__getstate__()["nodes"].copy()
    if change == "field":
        nodes = append_fields(nodes[["feature", "split_kind"]], "projection", np.zeros(3))
    else:
        nodes["split_kind"][0] = 3
    attributes = ("node_count", "children_left", "children_right")
    fitted.tree_ = SimpleNamespace(
        **{name: getattr(source, name) for name in attributes},
        __getstate__=lambda: {"nodes": nodes},
    )
    with pytest.raises(InputError, match="unknown node layout"):
        import_tree(fitted)


def test_import_works_when_numpy_raises_on_underflow():
    classifier = DecisionTreeClassifier().fit([[-1.0], [1.0]], ["a", "b"])
    with np.errstate(all="raise"):
        model = tree2code.from_sklearn(classifier, feature_names=["x"])
    assert model.predict({"x": [-1.0, 1.0]}) == ["a", "b"]
