import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimator,
)

import tree2code
from tests.support import ROOT
from tree2code import ID3Classifier
from tree2code.errors import InputError
from tree2code.options.training import TrainingOptions
from tree2code.tree import FeatureKind
from tree2code.tree.serialization import deserialize_tree, serialize_tree


def generate_orders(row_count=200):
    """Return text, numbers and missing values, and labels that are a function of them."""
    rng = np.random.default_rng(0)
    plan = rng.choice(np.array(["gold", "basic", "NA", None]), row_count)
    amount = np.where(rng.random(row_count) < 0.1, np.nan, rng.integers(0, 10, row_count) * 1.5)
    table = {"plan": plan.tolist(), "amount": amount.tolist(), "member": (amount > 9).tolist()}
    labels = np.where(np.equal(plan, None), "ask", np.where(amount > 6, "refer", "accept"))
    return pd.DataFrame(table), pd.Series(labels, name="verdict")


def list_feature_kinds(estimator):
    return [feature.kind for feature in estimator.model_.tree.features]


def serialize_model(estimator):
    text = serialize_tree(estimator.model_.tree)
    deserialize_tree(text)
    return text


@pytest.mark.parametrize(
    "options", [{}, {"splits": "binary", "criterion": "gini", "prune": "error", "max_leaves": 20}]
)
def test_passes_scikit_learns_own_checks(options):
    results = check_estimator(ID3Classifier(**options), on_skip=None)
    assert len(results) > 50
    # scikit-learn runs this one only where SciPy was started with SCIPY_ARRAY_API set.
    failed_checks = {result["check_name"] for result in results if result["status"] != "passed"}
    assert failed_checks <= {"check_array_api_input"}
    check_dataframe_column_names_consistency("ID3Classifier", ID3Classifier(**options))


def test_every_training_option_is_a_parameter_with_the_same_default():
    parameters = inspect.signature(ID3Classifier).parameters
    defaults = {option.name: option.default for option in TrainingOptions.list_options()}
    assert {name: parameters[name].default for name in defaults} == defaults
    assert ID3Classifier().get_params().keys() == {
        *defaults,
        "categorical",
        "numeric",
        "all_categorical",
        "case_sensitive",
    }
    assert repr(ID3Classifier(max_depth=3)) == "ID3Classifier(max_depth=3)"


@pytest.mark.parametrize("options", [{}, {"max_depth": 1, "balanced": True}, {"tune": True}])
def test_learns_the_model_that_train_does(options):
    table, labels = generate_orders()
    estimator = ID3Classifier(**options).fit(table, labels)
    model = tree2code.train(table.assign(verdict=labels), **options)
    assert serialize_model(estimator) == serialize_tree(model.tree)
    assert estimator.predict(table).tolist() == model.predict(table)


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table,
        lambda table: table.astype({"plan": "category"}),
        lambda table: table.convert_dtypes(),
        lambda table: table.set_axis([7, 8, 9], axis=1).set_axis(table.index[::-1]),
        lambda table: table.to_numpy(),
        lambda table: table.to_numpy().tolist(),
        pl.from_pandas,
        pa.Table.from_pandas,
    ],
)
def test_takes_text_and_missing_values_in_every_container(convert):
    table, labels = generate_orders()
    weights = np.arange(len(table)) % 3
    for estimator in (
        ID3Classifier().fit(convert(table), labels),
        ID3Classifier().fit(convert(table), labels, weights),
    ):
        assert list_feature_kinds(estimator) == [
            FeatureKind.TEXT,
            FeatureKind.NUMBER,
            FeatureKind.BOOLEAN,
        ]
        assert estimator.score(convert(table), labels) == 1


def test_an_unseen_category_gets_the_majority_class_and_its_probabilities():
    estimator = ID3Classifier().fit([["gas"], ["gas"], ["wood"], ["coal"]], ["b", "b", "a", "c"])
    assert estimator.predict([["peat"], [None], ["wood"]]).tolist() == ["b", "b", "a"]
    assert estimator.predict_proba([["peat"], ["coal"]]).tolist() == [[0.25, 0.5, 0.25], [0, 0, 1]]


def test_a_weight_repeats_or_removes_its_row():
    table, labels = generate_orders()
    weights = np.where(labels == "ask", 0, np.arange(len(table)) % 4)
    weighted = ID3Classifier(max_depth=1).fit(table, labels, sample_weight=weights)
    rows = table.index.repeat(weights)
    repeated = ID3Classifier(max_depth=1).fit(table.loc[rows], labels.loc[rows])
    assert serialize_model(weighted) == serialize_model(repeated)
    assert weighted.classes_.tolist() == ["accept", "ask", "refer"]
    assert weighted.predict(table).tolist() == repeated.predict(table).tolist()
    assert np.array_equal(weighted.predict_proba(table)[:, [0, 2]], repeated.predict_proba(table))


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (np.array([10, 9]), (9, 10)),
        (np.array([10, 9], object), (9, 10)),
        (np.array([10.0, 9.0]), (9, 10)),
        (np.array(["10", "9"]), ("10", "9")),
        (np.array([True, False]), (False, True)),
        (np.array(["true", "false"], object), ("false", "true")),
    ],
)
def test_predictions_have_the_dtype_of_the_labels(labels, classes):
    estimator = ID3Classifier().fit([[1], [2]], labels)
    assert repr(estimator.predict([[1], [2]])) == repr(labels)
    assert repr(estimator.model_.tree.classes) == repr(classes)


def test_no_column_is_excluded_and_any_number_of_classes_is_learned():
    table = pd.DataFrame({"serial": range(100), "kind": [f"n{n}" for n in range(100)]})
    estimator = ID3Classifier().fit(table, np.arange(100))
    assert list_feature_kinds(estimator) == [FeatureKind.NUMBER, FeatureKind.TEXT]
    assert estimator.score(table, np.arange(100)) == 1


@pytest.mark.parametrize("missing_value", [None, np.nan, ""])
def test_a_column_may_be_empty_in_one_fold(missing_value):
    table = pd.DataFrame({"x": [1, 2, 3, 4], "note": pd.Series([missing_value] * 4, dtype=object)})
    estimator = ID3Classifier().fit(table, [0, 0, 1, 1])
    assert estimator.predict(table.assign(note="new")).tolist() == [0, 0, 1, 1]
    single_column = ID3Classifier().fit(table[["note"]], [0, 1, 1, 1])
    assert single_column.predict(table[["note"]]).tolist() == [1] * 4


@pytest.mark.parametrize(
    ("values", "option"),
    [([f"user{n}@example.com" for n in range(4)], "categorical"), ([71, 72, 73, 74], "numeric")],
)
def test_personal_identifiers_stop_unless_the_column_is_named(values, option):
    table, labels = pd.DataFrame({"customer_id": values}), [0, 1, 0, 1]
    with pytest.raises(InputError, match=f"personal identifiers.*{option}='customer_id'"):
        ID3Classifier().fit(table, labels)
    assert ID3Classifier(**{option: "customer_id"}).fit(table, labels).score(table, labels) == 1


def test_letter_case_is_ignored_unless_case_sensitive():
    table, labels = [["gold"], ["basic"], ["basic"]], ["a", "b", "b"]
    assert ID3Classifier().fit(table, labels).predict([["GOLD"]]).tolist() == ["a"]
    estimator = ID3Classifier(case_sensitive=True).fit(table, labels)
    assert estimator.predict([["GOLD"]]).tolist() == ["b"]


def test_dates_are_split_on_thresholds():
    days = pd.DataFrame({"day": pd.to_datetime(["2024-01-01", "2024-02-01", "2024-06-01"])})
    estimator = ID3Classifier().fit(days, ["old", "old", "new"])
    assert list_feature_kinds(estimator) == [FeatureKind.DATE]
    assert estimator.predict(days + pd.Timedelta(days=9)).tolist() == ["old", "old", "new"]


def test_text_stays_text_whatever_a_fold_holds():
    table = pd.DataFrame({"doors": ["2", "3", "4"] * 20 + ["5more"]})
    labels = [0, 1, 1] * 20 + [0]
    assert cross_val_score(ID3Classifier(), table, labels, cv=LeaveOneOut()).sum() == 60


@pytest.mark.parametrize(
    "options",
    [
        {"categorical": "code"},
        {"categorical": ["code"]},
        {"categorical": np.array([-1])},
        {"categorical": 0},
        {"all_categorical": True},
    ],
)
def test_integer_codes_can_be_categories(options):
    estimator = ID3Classifier(**options).fit(pd.DataFrame({"code": [1, 2, 3]}), [0, 1, 0])
    assert (list_feature_kinds(estimator), estimator.model_.depth) == ([FeatureKind.INTEGER], 1)


def test_works_in_a_pipeline_and_a_grid_search():
    table, labels = generate_orders()
    scale = ColumnTransformer([("scale", StandardScaler(), ["amount"])], remainder="passthrough")
    grid = {"id3classifier__max_depth": np.arange(1, 4), "id3classifier__splits": ["multiway"]}
    search = GridSearchCV(make_pipeline(scale, ID3Classifier()), grid, error_score="raise")
    search.fit(table, labels)
    assert (search.best_params_["id3classifier__max_depth"], search.best_score_) == (2, 1)
    assert search.best_estimator_[-1].model_.depth == 2


@pytest.mark.parametrize("ensemble", [AdaBoostClassifier, BaggingClassifier])
def test_works_in_an_ensemble(ensemble):
    table = np.random.default_rng(0).normal(size=(200, 2))
    labels = table.sum(axis=1) > 0
    base_estimator = ID3Classifier(max_depth=2)
    fitted = ensemble(base_estimator, n_estimators=15, random_state=0).fit(table, labels)
    assert fitted.score(table, labels) > base_estimator.fit(table, labels).score(table, labels)


def test_pickles_and_clones():
    table, labels = generate_orders()
    estimator = ID3Classifier(min_leaf=2, categorical=["plan"]).fit(table, labels)
    assert serialize_model(pickle.loads(pickle.dumps(estimator))) == serialize_model(estimator)
    with pytest.raises(NotFittedError):
        clone(estimator).predict(table)
    assert serialize_model(clone(estimator).fit(table, labels)) == serialize_model(estimator)


def test_its_model_becomes_verified_code(tmp_path):
    table = pd.read_csv(ROOT / "examples" / "weather.csv")
    model = ID3Classifier().fit(table.iloc[:, :-1], table.iloc[:, -1]).model_
    (tmp_path / "play.py").write_text(tree2code.emit(model, "python"))
    assert tree2code.verify(model, tmp_path / "play.py").ok


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"criterion": "chi"}, {}, "criterion must be entropy, gain-ratio or gini"),
        ({"categorical": ["colour"]}, {}, "indices of columns, not 'colour'"),
        ({"categorical": [1]}, {}, "indices of columns, not '1'"),
        ({"categorical": [False]}, {}, "indices of columns, not 'False'"),
        ({}, {"y": ["a", None]}, "a label is empty or missing"),
        ({}, {"y": ["a", ""]}, "a label is empty or missing"),
        ({}, {"y": pd.Series(["a", None], dtype="string")}, "a label is empty or missing"),
        ({}, {"sample_weight": [1, -1]}, "cannot be negative"),
        ({}, {"sample_weight": [1e308, 1e308]}, "too large"),
    ],
)
def test_invalid_input_raises_an_error_that_names_it(options, arguments, message):
    with pytest.raises(InputError, match=message):
        ID3Classifier(**options).fit(**{"X": [[1], [2]], "y": ["a", "b"]} | arguments)


def test_a_failed_fit_removes_the_previous_model():
    estimator = ID3Classifier().fit([[1], [2]], ["a", "b"])
    with pytest.raises(InputError):
        estimator.fit([[1], [2]], ["c", "d"], sample_weight=[0, 0])
    with pytest.raises(NotFittedError):
        estimator.predict([[1]])


def test_text_for_a_number_is_an_error():
    estimator = ID3Classifier().fit([[1], [2]], ["a", "b"])
    with pytest.raises(InputError, match=r"column1.*heavy"):
        estimator.predict([["heavy"]])
