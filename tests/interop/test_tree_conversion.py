import math
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

from tests.interop.samples import (
    CATEGORICAL_COLUMNS,
    ENCODERS,
    assert_same_predictions,
    build_boundary_rows,
    build_classifier,
    build_pipeline,
    generate_labels,
    generate_table,
    import_tree,
)
from tests.support import get_uci_path
from tree2code.errors import InputError
from tree2code.interop.transforms import invert_thresholds
from tree2code.interop.tree_conversion import convert_sklearn_tree
from tree2code.tree.features import NARROW_TYPES, FeatureKind


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, ExtraTreeClassifier])
@pytest.mark.parametrize("missing_fraction", [0, 0.3])
@pytest.mark.parametrize("seed", range(3))
def test_agrees_at_and_around_every_threshold(kind, missing_fraction, seed):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(200, 5)) * [1, 1e-5, 1e30, 100, 1000] + [0, 0, 0, 0, 1.7e9]
    table[:, 3] = table[:, 3].round()
    table[rng.random(table.shape) < missing_fraction] = np.nan
    fitted = kind(random_state=seed).fit(table, generate_labels(200, seed))
    tree = assert_same_predictions(fitted, build_boundary_rows(fitted, table))
    assert tree.leaf_count == fitted.get_n_leaves() > 50


def test_a_threshold_is_the_largest_double_that_rounds_to_the_left():
    rng = np.random.default_rng(0)
    thresholds = rng.normal(size=5000) * 10.0 ** rng.integers(-50, 37, 5000)
    thresholds = np.array([*thresholds, *thresholds.astype(np.float32), 0, 0.5, -1, 2**24])
    converted = invert_thresholds((), thresholds)
    assert np.all(converted.astype(np.float32) <= thresholds)
    assert np.all(np.nextafter(converted, np.inf).astype(np.float32) > thresholds)
    assert invert_thresholds((), np.array([np.inf])) == np.inf


def test_a_split_on_missingness_has_an_infinite_threshold():
    table = np.array([[1.0], [2.0], [np.nan], [np.nan]])
    fitted = build_classifier().fit(table, ["present", "present", "missing", "missing"])
    tree = assert_same_predictions(fitted, np.array([[3e38], [np.nan], [-3e38]]))
    assert (tree.threshold[0], tree.has_missing[0]) == (math.inf, True)


@pytest.mark.parametrize("name", ENCODERS)
@pytest.mark.parametrize("has_missing", [False, True])
def test_agrees_after_each_encoder(name, has_missing):
    encoder = ENCODERS[name]
    fitted = build_pipeline(encoder).fit(
        generate_table(0, has_missing=has_missing), generate_labels(300)
    )
    accepts_unknown = encoder.handle_unknown != "error"
    table = generate_table(
        1, 1500, has_missing=has_missing or accepts_unknown, has_unknown=accepts_unknown
    )
    tree = assert_same_predictions(fitted, table)
    assert [(feature.name, feature.kind) for feature in tree.features] == [
        ("size", FeatureKind.NUMBER),
        ("colour", FeatureKind.TEXT),
        ("grade", FeatureKind.INTEGER),
        ("age", FeatureKind.NUMBER),
        ("member", FeatureKind.BOOLEAN),
        ("code", FeatureKind.INTEGER),
    ]


LAYOUTS = {
    "selector": lambda: make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")), ("passthrough", ["age"])
    ),
    "indices, mask and slice": lambda: ColumnTransformer(
        [
            ("last", OrdinalEncoder(), [-1, 1]),
            ("mask", OneHotEncoder(), [False, False, True, False, True, False]),
            ("slice", "passthrough", slice("age", "age")),
            ("empty", StandardScaler(), []),
            ("again", "passthrough", ["age", "size"]),
        ]
    ),
    "nested pipelines": lambda: make_column_transformer(
        (make_pipeline("passthrough", OneHotEncoder()), CATEGORICAL_COLUMNS),
        (FunctionTransformer(), ["age"]),
        ("drop", ["size"]),
    ),
    "encoded remainder": lambda: make_column_transformer(
        ("passthrough", ["age", "size"]), remainder=OrdinalEncoder()
    ),
    "frames between steps": lambda: make_pipeline(
        ColumnTransformer(
            [("keep", "passthrough", ["age", "grade", "colour"])], verbose_feature_names_out=False
        ),
        make_column_transformer(
            (OneHotEncoder(sparse_output=False), ["colour", "grade"]), remainder="passthrough"
        ),
    ).set_output(transform="pandas"),
    "listed categories": lambda: make_column_transformer(
        (OrdinalEncoder(categories=[["yes", "晴", "7", "NA", "x", "red ", "red", "Red"]]), [1]),
        (OneHotEncoder(categories=[[0, 3, 5]], handle_unknown="ignore"), ["grade"]),
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_agrees_however_the_columns_are_selected(name):
    fitted = Pipeline(
        [("identity", None), ("columns", LAYOUTS[name]()), ("tree", build_classifier())]
    )
    fitted.fit(generate_table(0, has_missing=False), generate_labels(300))
    assert_same_predictions(fitted, generate_table(1, has_missing=False))


@pytest.mark.parametrize("dtype", [str, object])
def test_an_encoder_needs_no_column_transformer(dtype):
    table = np.random.default_rng(0).choice(["x", "yy", "zzz", ""], (200, 4)).astype(dtype)
    fitted = make_pipeline(OneHotEncoder(handle_unknown="ignore"), build_classifier())
    fitted.fit(table, generate_labels(200))
    table[::3, 1] = "new"
    assert_same_predictions(fitted, table)


@pytest.mark.parametrize("missing_value", [None, np.nan, ""])
@pytest.mark.parametrize("encoder", [OneHotEncoder(), OrdinalEncoder()])
def test_each_missing_category_becomes_the_missing_value(missing_value, encoder):
    table = np.array([["a"], ["b"], [missing_value], ["b"]], object)
    fitted = make_pipeline(encoder, build_classifier()).fit(table, ["A", "B", "missing", "B"])
    assert assert_same_predictions(fitted, table).features[0].categories == ("a", "b")


def test_two_missing_categories_are_refused_only_if_the_tree_separates_them():
    table = np.array([["a"], ["a"], ["a"], [""], [None]], object)
    fitted = make_pipeline(OneHotEncoder(), build_classifier())
    assert_same_predictions(fitted.fit(table, ["A", "A", "A", "missing", "missing"]), table)
    with pytest.raises(InputError, match="separates None, NaN or empty text in column 'column1'"):
        convert_sklearn_tree(fitted.fit(table, ["A", "A", "A", "empty", "none"]))


def test_a_boolean_with_one_value_in_training_treats_the_other_as_unknown():
    table = np.array([[True], [None], [True]], object)
    fitted = make_pipeline(OneHotEncoder(handle_unknown="ignore"), build_classifier())
    assert_same_predictions(
        fitted.fit(table, [1, 0, 1]), np.array([[True], [False], [None]], object)
    )


def test_a_chain_of_one_hot_splits_becomes_one_split():
    table = pd.DataFrame({"town": [f"town {n:03}" for n in range(300)] * 2})
    fitted = make_pipeline(OneHotEncoder(handle_unknown="ignore"), build_classifier())
    tree = assert_same_predictions(fitted.fit(table, np.arange(600) % 3), table)
    assert fitted[-1].get_depth() == 200
    assert (tree.depth, tree.leaf_count) == (1, 201)
    assert len(tree.category_codes.values) == 200


def test_converts_a_tree_of_depth_1200():
    table = np.arange(1201.0)[:, None]
    assert (
        assert_same_predictions(build_classifier().fit(table, np.arange(1201) % 2), table).depth
        == 1200
    )


@pytest.mark.parametrize(
    "options",
    [
        {"class_weight": "balanced", "max_depth": 4},
        {"class_weight": {"a": 0, "b": 0.1, "c": 7}, "min_samples_leaf": 5},
        {"max_leaf_nodes": 20},
        {"ccp_alpha": 0.004},
        {"ccp_alpha": 1.0},
    ],
)
def test_agrees_with_weights_and_pruning(options):
    weights = np.random.default_rng(0).choice([0, 1e-9, 0.3, 2], 300)
    fitted = build_pipeline(OneHotEncoder(), **options)
    fitted.fit(
        generate_table(0), generate_labels(300), decisiontreeclassifier__sample_weight=weights
    )
    assert_same_predictions(fitted, generate_table(1))


def test_monotonic_constraints_change_the_leaves():
    table = np.random.default_rng(0).normal(size=(300, 2))
    assert_same_predictions(
        build_classifier(monotonic_cst=[1, 0]).fit(table, generate_labels(300) == "a"), table
    )


def test_a_tied_leaf_gives_the_first_class_and_keeps_integer_counts():
    table = np.zeros((49, 1))
    tree = assert_same_predictions(
        build_classifier().fit(table, ["b"] * 24 + ["a"] * 24 + ["c"]), table
    )
    assert (tree.label.tolist(), tree.counts.weights.tolist()) == ([0], [24, 24, 1])


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([5, -3], (-3, 5)),
        ([2.0, 1.0], (1, 2)),
        ([True, False], (False, True)),
        (["1", "0"], ("0", "1")),
        (pd.Series(["true", "false"], dtype="category"), ("false", "true")),
    ],
)
def test_labels_keep_their_type(labels, classes):
    tree = convert_sklearn_tree(build_classifier().fit([[0], [1]], labels))
    assert repr(tree.classes) == repr(classes)


def test_feature_and_target_names_are_validated():
    fitted = build_classifier().fit([[0, 1], [1, 0]], [0, 1])
    assert [feature.name for feature in import_tree(fitted).features] == ["column1", "column2"]
    named = import_tree(fitted, feature_names=np.array(["kg", "cm"]), target="size")
    assert ([feature.name for feature in named.features], named.target) == (["kg", "cm"], "size")
    assert import_tree(fitted, feature_names=["target", "x"]).target == "target_"
    for names, message in [
        (["kg"], "has 1 name, but the estimator was fitted on 2 columns"),
        ("kg", "has 1 name"),
        (["kg", "kg"], "two columns are named 'kg'"),
        (["kg", 2], "'2' in the column names is not valid text"),
    ]:
        with pytest.raises(InputError, match=message):
            convert_sklearn_tree(fitted, feature_names=names)


@pytest.mark.parametrize(
    ("max_value", "narrow_types"),
    [(9, NARROW_TYPES), (2e5, ("float", "int32")), (1e10, ("float",))],
)
def test_narrow_types_are_those_that_include_the_thresholds(max_value, narrow_types):
    assert (
        import_tree(build_classifier().fit([[0], [max_value]], [0, 1])).features[0].narrow_types
        == narrow_types
    )


def test_the_fitted_pipeline_is_not_modified():
    encoder = OneHotEncoder(sparse_output=False, dtype=int).set_output(transform="pandas")
    table = generate_table(0)[CATEGORICAL_COLUMNS]
    fitted = make_pipeline(encoder, build_classifier()).fit(table, generate_labels(300))
    before = encoder.transform(table)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        convert_sklearn_tree(fitted)
    pd.testing.assert_frame_equal(encoder.transform(table), before)


class DoublingClassifier(DecisionTreeClassifier):
    def predict(self, X):
        return super().predict(2 * X)


def build_column_pipeline(*transformers, **options):
    return make_pipeline(make_column_transformer(*transformers, **options), build_classifier())


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (DecisionTreeRegressor(), "cannot import DecisionTreeRegressor"),
        (RandomForestClassifier(2), "cannot import RandomForestClassifier"),
        (DoublingClassifier(), "cannot import DoublingClassifier"),
        (GridSearchCV(build_classifier(), {}, cv=2), "GridSearchCV.*use its best_estimator_"),
        (make_pipeline(Normalizer(), build_classifier()), "cannot import Normalizer"),
        (make_pipeline(SimpleImputer(missing_values=1), build_classifier()), "with NaN before"),
        (make_pipeline(FunctionTransformer(abs), build_classifier()), "import FunctionTransformer"),
        (
            build_column_pipeline((make_pipeline(StandardScaler(), OneHotEncoder()), [0])),
            "'n' is transformed before it is encoded",
        ),
        (build_column_pipeline((OneHotEncoder(), ["half"])), "categories of 'half'.*not '0.5'"),
        (build_column_pipeline((OneHotEncoder(), ["huge"])), "categories of 'huge' is too large"),
        (
            build_column_pipeline((OneHotEncoder(), [0]), ("passthrough", [0])),
            "'n'.*as number and category",
        ),
        (
            build_column_pipeline((OneHotEncoder(), [0]), (OrdinalEncoder(), [0])),
            "'n'.*through two encoders",
        ),
        (
            build_column_pipeline((make_pipeline(OrdinalEncoder(), OneHotEncoder()), [0])),
            "'n' is encoded again",
        ),
        (
            make_pipeline(
                ColumnTransformer([("a", "passthrough", [0])], transformer_weights={"a": 2}),
                build_classifier(),
            ),
            "transformer_weights",
        ),
    ],
)
def test_anything_else_is_refused_by_name(estimator, message):
    table = pd.DataFrame({"n": [1, 2, 3, 4], "half": [0, 0.5, 1, 1], "huge": [0, 0, 1, 2**53 + 1]})
    with pytest.raises(InputError, match=message):
        convert_sklearn_tree(estimator.fit(table, [0, 1, 0, 1]))


def test_unfitted_and_inconsistent_estimators_are_refused():
    dates = pd.DataFrame({"day": pd.to_datetime(["2020-01-01", "2020-01-02"]).date})
    other_encoder = OneHotEncoder().fit([["a"], ["b"], ["c"]])
    for fitted, message in [
        ("model.pkl", "cannot import str"),
        (build_classifier(), "DecisionTreeClassifier is not fitted"),
        (
            make_pipeline(OneHotEncoder(), build_classifier().fit([[0]], [0])),
            "Encoder is not fitted",
        ),
        (
            make_pipeline(other_encoder, build_classifier().fit([[0]], [0])),
            "fit the pipeline as a whole",
        ),
        (
            make_pipeline(other_encoder, build_classifier().fit([[0, 0, 5], [0, 0, 9]], [0, 1])),
            "not fitted on this encoding of 'column1'",
        ),
        (build_classifier().fit([[0], [1]], [[0, 1], [1, 0]]), "multi-output"),
        (build_classifier().fit([[0], [1]], ["", "a"]), "a label is empty"),
        (build_classifier().fit([[0], [1]], ["\ud800", "a"]), "in the labels is not valid text"),
        (build_classifier().fit([[0], [0]], [0, 1], sample_weight=[2, -1]), "negative"),
        (
            make_pipeline(OneHotEncoder(), build_classifier()).fit(dates, [0, 1]),
            "categories of 'day'",
        ),
    ]:
        with pytest.raises(InputError, match=message):
            convert_sklearn_tree(fitted)


@pytest.mark.parametrize("name", ["vote", "soybean", "credit-g", "hypothyroid"])
@pytest.mark.parametrize("encoder", ["ignore", "ordinal nan"])
def test_agrees_on_public_tables(name, encoder):
    table = pd.read_csv(get_uci_path(name)).dropna(axis=1, how="all")
    labels = table.pop(table.columns[-1])
    fitted = build_pipeline(ENCODERS[encoder], make_column_selector(dtype_exclude="number"))
    assert_same_predictions(fitted.fit(table[::2], labels[::2]), table)
