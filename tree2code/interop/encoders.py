"""Tabulate a fitted encoder's output for each category by calling its `transform`."""

import copy
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import numpy.typing as npt
from scipy.sparse import csc_array, vstack
from sklearn.preprocessing import OneHotEncoder

from tree2code.formatting import quote_value
from tree2code.interop.transforms import Imputation
from tree2code.interop.values import convert_values, is_missing
from tree2code.tree import Feature, FeatureKind, IntArray


@dataclass(frozen=True, eq=False)
class ColumnEncoding:
    """The encoding of one column. A level is an input value that the encoder distinguishes."""

    feature: Feature
    codes: IntArray  # the feature's code for each level; None, NaN and "" share the missing code
    has_missing: bool  # the fitted categories include a missing value
    row_indices: IntArray  # each level's row in `outputs`
    outputs: Any  # sparse, because a one-hot encoding has a column per category
    dtype: type[np.floating]  # in which a later scaler computes

    def get_output(self, index: int) -> npt.NDArray[Any]:
        """Return output column `index` for each level."""
        stored = slice(*self.outputs.indptr[index : index + 2])
        column = np.zeros(self.outputs.shape[0], self.dtype)
        column[self.outputs.indices[stored]] = self.outputs.data[stored]
        return column[self.row_indices]


def read_encodings(
    encoder: Any, names: list[str], imputations: Sequence[Imputation | None]
) -> Iterator[ColumnEncoding]:
    """Yield the encoding of each input column of a OneHotEncoder or an OrdinalEncoder."""
    outputs, widths = _transform_categories(encoder), _count_outputs(encoder)
    dtype = np.float32 if encoder.dtype == np.float32 else np.float64
    for name, imputation, categories, width, end in zip(
        names, imputations, encoder.categories_, widths, accumulate(widths), strict=True
    ):
        rows = [(value, row) for row, value in enumerate(categories)]
        unknown_row = outputs.shape[0] - 1
        if imputation:
            fill_row = dict(rows).get(imputation.fill_value, unknown_row)
            replaced = imputation.missing_value
            rows = [pair for pair in rows if is_missing(replaced) or pair[0] != replaced]
            rows.append((replaced, fill_row))
        yield ColumnEncoding(
            *_list_levels(name, rows, unknown_row), outputs[:, end - width : end], dtype
        )


def _list_levels(
    name: str, rows: list[tuple[object, int]], unknown_row: int
) -> tuple[Feature, IntArray, bool, IntArray]:
    """`rows` pairs each known input value with its row in the encoder's outputs."""
    missing_rows = [row for value, row in rows if is_missing(value)]
    present = {value: row for value, row in rows if not is_missing(value)}
    values = convert_values(present, f"the categories of {quote_value(name)}")
    if values and isinstance(values[0], bool):
        feature = Feature(name, FeatureKind.BOOLEAN, ("false", "true"))
        rows_by_code = dict(zip(map(int, values), present.values(), strict=True))
    else:
        kind = FeatureKind.INTEGER if values and isinstance(values[0], int) else FeatureKind.TEXT
        feature = Feature(name, kind, tuple(sorted(values)), ignore_case=False)
        rows_by_code = dict(
            zip(map(feature.codes.__getitem__, values), present.values(), strict=True)
        )
    levels = [(code, rows_by_code.get(code, unknown_row)) for code in range(feature.missing_code)]
    levels += [(feature.missing_code, row) for row in missing_rows or [unknown_row]]
    codes, row_indices = np.array([*levels, (feature.unseen_code, unknown_row)]).T
    return feature, codes, bool(missing_rows), row_indices


def _count_outputs(encoder: Any) -> list[int]:
    """Return the number of output columns for each input column."""
    if not isinstance(encoder, OneHotEncoder):
        return [1] * len(encoder.categories_)
    nones = [None] * len(encoder.categories_)
    infrequent = getattr(encoder, "infrequent_categories_", nones)
    drop_indices = nones if encoder.drop_idx_ is None else encoder.drop_idx_
    return [
        len(known) - (0 if pooled is None else len(pooled) - 1) - (drop_index is not None)
        for known, pooled, drop_index in zip(
            encoder.categories_, infrequent, drop_indices, strict=True
        )
    ]


def _transform_categories(encoder: Any) -> Any:
    """Row n is the output for each column's nth category; the last row, for an unknown one."""
    encoder = copy.deepcopy(encoder).set_output(transform="default")
    if is_one_hot := isinstance(encoder, OneHotEncoder):
        encoder.set_params(sparse_output=True, dtype=np.float32)
    table = np.empty((max(map(len, encoder.categories_)), len(encoder.categories_)), object)
    for index, categories in enumerate(encoder.categories_):
        table[:, index] = np.resize(categories, len(table))
    # The table has no column names, and unknown categories on purpose.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        known = encoder.transform(table)
        if encoder.handle_unknown == "error":
            # scikit-learn raises here, so use the route that needs no additional split.
            unknown = np.full((1, known.shape[1]), 0.0 if is_one_hot else np.nan)
        else:
            unknown = encoder.transform(np.full(table[:1].shape, object()))
    return vstack([csc_array(rows.astype(np.float64)) for rows in (known, unknown)], format="csc")
