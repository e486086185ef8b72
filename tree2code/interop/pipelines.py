"""Trace each input column of a scikit-learn tree back to a column of the user's table."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import clone, preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from tree2code.errors import InputError
from tree2code.formatting import escape_text, format_choices, quote_value
from tree2code.interop.encoders import ColumnEncoding, read_encodings
from tree2code.interop.transforms import Imputation, Transform, build_scaling
from tree2code.interop.values import get_column_names, is_missing

# The fitted attributes that the conversion accounts for. The first shows that a step is fitted.
# Any other one may change the predictions, so a step that has one is refused.
CLASSIFIER_ATTRIBUTES = "tree_ classes_ n_classes_ n_outputs_ max_features_ is_categorical_"
TRANSFORMER_ATTRIBUTES = {
    ColumnTransformer: "transformers_ output_indices_ sparse_output_",
    OneHotEncoder: "categories_ drop_idx_",
    OrdinalEncoder: "categories_",
    SimpleImputer: "statistics_ indicator_",
    preprocessing.StandardScaler: "scale_ mean_ var_ n_samples_seen_",
    preprocessing.MinMaxScaler: "scale_ min_ data_min_ data_max_ data_range_ n_samples_seen_",
    preprocessing.MaxAbsScaler: "scale_ max_abs_ n_samples_seen_",
    preprocessing.RobustScaler: "scale_ center_",
}


class TracedColumn(NamedTuple):
    name: str  # of the source column in the user's table
    encoding: ColumnEncoding | None = None
    output_index: int = 0  # among the encoding's output columns
    transforms: tuple[Transform, ...] = ()  # applied in order, after the encoding if there is one
    is_sparse: bool = False

    def add_transform(self, transform: Transform) -> TracedColumn:
        return self._replace(transforms=(*self.transforms, transform))


def trace_pipeline(
    fitted: Any, feature_names: Iterable[str] | None
) -> tuple[Any, tuple[str, ...], list[TracedColumn]]:
    """Return the classifier, the table's column names, and the classifier's input columns."""
    steps = _flatten_steps(fitted) or [fitted]
    *transformers, classifier = steps
    _validate_classifier(classifier)
    if transformers:
        _validate_transformer(steps[0])
    names = get_column_names(steps[0], feature_names)
    columns = _trace_steps(transformers, [TracedColumn(name) for name in names])
    _validate_column_count(classifier, columns)
    return classifier, names, _trace_categorical_features(classifier, columns)


def _flatten_steps(estimator: Any) -> list[Any]:
    """Return the steps in order, with nested pipelines expanded and identity steps omitted."""
    if type(estimator) is Pipeline:
        return [*_flatten_steps(step) for _, step in estimator.steps]
    # A fitted ColumnTransformer stores "passthrough" as a FunctionTransformer.
    if type(estimator) is FunctionTransformer and estimator.func is None:
        return []
    is_identity = estimator is None or (isinstance(estimator, str) and estimator == "passthrough")
    return [] if is_identity else [estimator]


def _trace_steps(steps: list[Any], columns: list[TracedColumn]) -> list[TracedColumn]:
    for step in steps:
        _validate_transformer(step)
        _validate_column_count(step, columns)
        if isinstance(step, ColumnTransformer):
            columns = _trace_column_transformer(step, columns)
        elif isinstance(step, OneHotEncoder | OrdinalEncoder):
            columns = _trace_encoder(step, columns)
        elif isinstance(step, SimpleImputer):
            columns = _trace_imputer(step, columns)
        else:
            columns = [
                column.add_transform(build_scaling(step, index, is_sparse=column.is_sparse))
                for index, column in enumerate(columns)
            ]
    return columns


def _trace_column_transformer(transformer: Any, columns: list[TracedColumn]) -> list[TracedColumn]:
    if any(weight != 1 for weight in (transformer.transformer_weights or {}).values()):
        raise InputError("cannot import a ColumnTransformer with transformer_weights")
    outputs = []
    for name, step, _ in transformer.transformers_:
        # The public selector may be names, indices, a mask or a slice; this is its resolved form.
        selected = [columns[index] for index in transformer._transformer_to_input_indices[name]]
        if selected and step != "drop":
            outputs += _trace_steps(_flatten_steps(step), selected)
    return [column._replace(is_sparse=transformer.sparse_output_) for column in outputs]


def _trace_encoder(encoder: Any, columns: list[TracedColumn]) -> list[TracedColumn]:
    imputations: list[Imputation | None] = []
    for column in columns:
        subject = f"column {quote_value(column.name)} is"
        if column.encoding:
            cause = f"{subject} encoded again by {_format_type(encoder)}"
            raise InputError(f"{cause}; give each column one encoder")
        match column.transforms:
            case []:
                imputations.append(None)
            case [Imputation() as imputation]:
                imputations.append(imputation)
            case _:
                raise InputError(
                    f"{subject} transformed before it is encoded; only one SimpleImputer, "
                    "without add_indicator, may precede an encoder"
                )
    is_sparse = getattr(encoder, "sparse_output", False)
    return [
        TracedColumn(encoding.feature.name, encoding, output_index, is_sparse=is_sparse)
        for encoding in read_encodings(encoder, [column.name for column in columns], imputations)
        for output_index in range(encoding.outputs.shape[1])
    ]


def _trace_imputer(imputer: Any, columns: list[TracedColumn]) -> list[TracedColumn]:
    outputs, indicators = [], []
    indicator_indices = set(imputer.indicator_.features_) if imputer.add_indicator else ()
    for index, (column, value) in enumerate(zip(columns, imputer.statistics_, strict=True)):
        # The imputer drops a column that had no value in training.
        is_kept = imputer.keep_empty_features or isinstance(value, str) or not is_missing(value)
        fill_value = np.array([value]).astype(imputer._fill_dtype)[0] if is_kept else None
        imputation = Imputation(column.name, imputer.missing_values, fill_value)
        if is_kept:
            outputs.append(column.add_transform(imputation))
        if index in indicator_indices:
            indicators.append(column.add_transform(imputation.find_missing))
    return outputs + indicators


def _trace_categorical_features(classifier: Any, columns: list[TracedColumn]) -> list[TracedColumn]:
    """Apply the OrdinalEncoder that a tree with `categorical_features` has inside it."""
    if getattr(classifier, "is_categorical_", None) is None:
        return columns
    if (encoder := classifier._categorical_encoder) is None:
        raise InputError("cannot import a tree whose categorical features an ensemble encoded")
    traced = list(columns)
    indices = np.flatnonzero(classifier.is_categorical_)
    for index, categories in zip(indices, encoder.categories_, strict=True):
        column = columns[index]
        if column.encoding:
            traced[index] = column.add_transform(partial(_encode_numbers, categories))
        else:
            single = clone(encoder).fit(categories[:, None])
            (traced[index],) = _trace_encoder(single, [column])
    return traced


def _encode_numbers(categories: Any, values: Any) -> Any:
    codes = {float(value): code for code, value in enumerate(categories) if not is_missing(value)}
    return np.array([codes.get(value, np.nan) for value in values.tolist()])


def _validate_classifier(classifier: Any) -> None:
    # Types are compared exactly, here and below, because a subclass may override the computation.
    if type(classifier) not in (DecisionTreeClassifier, ExtraTreeClassifier):
        names = [name for name in ("best_estimator_", "model_") if hasattr(classifier, name)]
        raise InputError(
            f"cannot import {_format_type(classifier)}: from_sklearn takes a "
            "DecisionTreeClassifier, alone or at the end of a Pipeline"
            + "".join(f"; use its {name}" for name in names)
        )
    _validate_fitted(classifier, CLASSIFIER_ATTRIBUTES)
    if classifier.n_outputs_ != 1:
        raise InputError(
            f"cannot import a multi-output tree ({classifier.n_outputs_} targets); "
            "fit one tree for each target"
        )


def _validate_transformer(step: Any) -> None:
    if type(step) not in TRANSFORMER_ATTRIBUTES:
        choices = format_choices(
            [*(kind.__name__ for kind in TRANSFORMER_ATTRIBUTES), "passthrough"]
        )
        raise InputError(
            f"cannot import {_format_type(step)}: before the tree, from_sklearn takes {choices}"
        )
    _validate_fitted(step, TRANSFORMER_ATTRIBUTES[type(step)])


def _validate_fitted(step: Any, attributes: str) -> None:
    known = [*attributes.split(), "n_features_in_", "feature_names_in_"]
    if not hasattr(step, known[0]):
        raise InputError(f"the {_format_type(step)} is not fitted; call fit first")
    for name in vars(step):
        if name.endswith("_") and not name.startswith("_") and name not in known:
            raise InputError(
                f"cannot import a {_format_type(step)} with the unknown fitted attribute "
                f"{quote_value(name)}, which may change its predictions; upgrade tree2code"
            )


def _validate_column_count(step: Any, columns: list[TracedColumn]) -> None:
    if step.n_features_in_ != len(columns):
        raise InputError(
            f"the {_format_type(step)} was fitted on {step.n_features_in_:,} columns, but the "
            f"previous step outputs {len(columns):,}; fit the pipeline as a whole"
        )


def _format_type(step: Any) -> str:
    return escape_text(type(step).__name__)
