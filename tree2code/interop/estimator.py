"""The learner as a scikit-learn estimator."""

import numbers
from collections.abc import Iterable
from dataclasses import make_dataclass, replace
from typing import Any, Self

import numpy as np
import numpy.typing as npt
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import _safe_indexing, assert_all_finite, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from tree2code.data.column_loading import load_columns
from tree2code.data.columns import CodedColumn, PackedColumn, format_cell
from tree2code.data.inference.categories import EncodedFeature, TextView
from tree2code.data.inference.column_exclusion import is_personal
from tree2code.data.inference.feature_types import FeatureInferrer, FeatureRequest, is_date_column
from tree2code.data.inference.number_parsing import DecimalHints
from tree2code.data.inference.spelling_variants import merge_spellings, revert_harmful_merges
from tree2code.data.readers.dataframes import read_columns
from tree2code.errors import InputError
from tree2code.formatting import format_option, quote_value
from tree2code.interop.values import choose_target_name, convert_classes, get_column_names
from tree2code.limits import MAX_WEIGHT
from tree2code.model import Model
from tree2code.options import build_option_error
from tree2code.options.training import TrainingOptions
from tree2code.pipeline.identifiers import pin_identifiers
from tree2code.pipeline.training import TUNABLE_OPTIONS
from tree2code.training.trainer import train_tree
from tree2code.tree import (
    BoolArray,
    Dataset,
    EncodedColumn,
    Feature,
    FeatureKind,
    FloatArray,
    IntArray,
)

# scikit-learn reads the parameters from the signature of `__init__`, which must store them as is.
_Parameters: Any = make_dataclass(
    "_Parameters",
    [
        *((option.name, option.type, option.default) for option in TrainingOptions.list_options()),
        ("categorical", Iterable[str | int] | str | int | None, None),
        ("numeric", Iterable[str | int] | str | int | None, None),
        ("all_categorical", bool, False),
        ("case_sensitive", bool, False),
    ],
    kw_only=True,
    repr=False,
    eq=False,
)


class ID3Classifier(_Parameters, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A decision tree that accepts text columns and missing values without preprocessing.

    The parameters are the training options of `tree2code.train`; the defaults are plain ID3.
    `categorical` gives the names or indices of integer-coded columns. Every column of X is a
    feature. After `fit`, `model_` is the `tree2code.Model` to save, show or emit.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the tree. A row of weight 2 counts as two rows, and one of weight 0 as none."""
        self.__dict__.pop("model_", None)  # after a failed fit it would not match `classes_`
        options = TrainingOptions.from_values(self.get_params())
        labels = _validate_labels(y)
        columns = self._read_columns(X, labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        weights = None if sample_weight is None else _validate_weights(sample_weight, len(codes))
        is_dropped = np.zeros(len(codes), bool) if weights is None else weights == 0
        # A class whose total weight is 0 stays in `classes_`, but is not a class of the model.
        self._class_indices, codes = np.unique(codes[~is_dropped], return_inverse=True)
        weights = None if weights is None else weights[~is_dropped]
        dataset = Dataset(
            *self._encode_columns(columns, is_dropped, codes, weights),
            target=choose_target_name(getattr(y, "name", None), columns),
            classes=convert_classes(self.classes_[self._class_indices]),
            labels=codes,
            weights=weights,
        )
        tree = train_tree(dataset, options)
        stored = dict(tree.options) | ({"case_sensitive": True} if self.case_sensitive else {})
        if options.tune:
            fixed = options.get_non_defaults()
            stored["tuned"] = tuple(n for n in TUNABLE_OPTIONS if n in stored and n not in fixed)
        self.model_ = Model(pin_identifiers(replace(tree, options=stored)))
        return self

    def predict(self, X: Any) -> npt.NDArray[Any]:
        nodes = self._route_rows(X)
        return np.take(self.classes_[self._class_indices], self.model_.tree.predictions[nodes])

    def predict_proba(self, X: Any) -> FloatArray:
        """Return the class probabilities, with one column for each of `classes_`."""
        nodes, tree = self._route_rows(X), self.model_.tree
        result = np.zeros((len(nodes), len(self.classes_)))
        result[:, self._class_indices] = tree.probabilities.to_dense(nodes, len(tree.classes))
        return result

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _read_columns(self, X: Any, labels: npt.NDArray[Any] | None = None) -> dict[str, Any]:
        """Validate X, for fitting if `labels` is given. A data frame keeps its column types."""
        if not hasattr(X, "columns") or 0 in X.shape:
            # NumPy would convert the numbers in a list of mixed rows to text.
            dtype = object if isinstance(X, list | tuple) else None
            X = check_array(X, dtype=dtype, ensure_all_finite=False, estimator=self)
        X = validate_data(self, X, reset=labels is not None, skip_check_array=True)
        check_consistent_length(X, labels)
        names = get_column_names(self)
        return {name: _safe_indexing(X, index, axis=1) for index, name in enumerate(names)}

    def _encode_columns(
        self,
        columns: dict[str, Any],
        is_dropped: BoolArray,
        labels: IntArray,
        weights: FloatArray | None,
    ) -> tuple[tuple[Feature, ...], tuple[EncodedColumn, ...]]:
        """No column is excluded, because a rule that depends on the rows varies between folds."""
        names = list(columns)
        named, numeric = (
            self._find_columns(option, names) for option in ("categorical", "numeric")
        )
        categorical = (set(range(len(names))) if self.all_categorical else named) - numeric
        table = replace(read_columns(columns), is_typed=True)
        loaded = load_columns(table, range(len(names)), categorical)
        loaded.drop_rows(is_dropped)
        exact = {}
        for index, name in enumerate(names):
            kind = FeatureKind.NUMBER if index in numeric else None
            request = FeatureRequest(name, kind, index in categorical, is_required=True)
            with table.locate_errors(loaded.lines):
                exact[index] = _infer_feature(request, loaded.columns.pop(index))
            if index not in named | numeric and is_personal(*exact[index]):
                option = "numeric" if exact[index][0].is_number else "categorical"
                raise InputError(
                    f"column {quote_value(name)} looks like personal identifiers, which the model "
                    f"would reveal; drop it, or keep it with {format_option(option, name)}"
                )
        merged = dict(exact)
        for index, (feature, codes) in exact.items():
            if feature.kind is FeatureKind.TEXT and not self.case_sensitive:
                merged[index] = merge_spellings(feature, codes, weights, ())
        revert_harmful_merges(table, exact, merged, labels, weights)
        return tuple(pair[0] for pair in merged.values()), tuple(
            pair[1] for pair in merged.values()
        )

    def _find_columns(self, option: str, names: list[str]) -> set[int]:
        columns: Any = () if (value := getattr(self, option)) is None else value
        is_collection = isinstance(columns, Iterable) and not isinstance(columns, str)
        indices = set()
        for column in columns if is_collection else [columns]:
            is_index = isinstance(column, numbers.Integral) and not isinstance(column, bool)
            if column not in (range(-len(names), len(names)) if is_index else names):
                raise build_option_error(option, "names or indices of columns", column)
            indices.add(int(column) % len(names) if is_index else names.index(column))
        return indices

    def _route_rows(self, X: Any) -> IntArray:
        check_is_fitted(self)
        return self.model_.rule_ids(self._read_columns(X))


def _infer_feature(request: FeatureRequest, column: PackedColumn) -> EncodedFeature:
    if isinstance(column, CodedColumn) and not request.kind:
        if not request.is_categorical and is_date_column(
            request.name, column, allows_periods=False
        ):
            request = replace(request, kind=FeatureKind.DATE)
        elif not any(map(format_cell, column.typed_values)):
            # Strings stay categories even if they look numeric: the next fold may hold "5more".
            return TextView(request.name, column, trims_padding=False).infer_feature()
    result = FeatureInferrer(DecimalHints("."), trims_padding=False).infer_feature(request, column)
    assert not isinstance(result, str)  # a required column is never excluded
    return result


def _validate_labels(y: Any) -> npt.NDArray[Any]:
    """Accept any number of classes, but reject the fractions of a regression target."""
    labels: npt.NDArray[Any] = column_or_1d(y, warn=True)
    if labels.dtype == object:
        convert_classes(set(labels))  # before np.unique, which cannot sort None or mixed types
    elif labels.dtype.kind == "f":
        assert_all_finite(labels, input_name="y")
        if np.any(labels % 1):
            raise InputError("y is continuous, and a classifier needs classes; bin it first")
    return labels


def _validate_weights(sample_weight: Any, row_count: int) -> FloatArray:
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(row_count, sample_weight)
    weights: FloatArray = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (row_count,):
        raise InputError(f"sample_weight must have the shape ({row_count},), not {weights.shape}")
    if weights.min() < 0 or not weights.any():
        raise InputError("sample_weight cannot be negative, nor zero for every row")
    if weights.max() > MAX_WEIGHT:
        raise InputError(f"sample_weight is too large; scale it to at most {MAX_WEIGHT:g}")
    return weights
