"""Per-column functions of imputers and scalers, and their inversion into thresholds."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
from scipy.sparse import csr_array
from sklearn import config_context

from tree2code.errors import InputError
from tree2code.formatting import quote_value
from tree2code.interop.values import is_missing
from tree2code.tree import FloatArray

type Transform = Callable[[npt.NDArray[Any]], npt.NDArray[Any]]

MAGNITUDE_MASK = np.int64(2**63 - 1)


@dataclass(frozen=True, eq=False)
class Imputation:
    """What a SimpleImputer does to one column."""

    column_name: str
    missing_value: Any
    fill_value: Any

    def __call__(self, values: npt.NDArray[Any]) -> npt.NDArray[Any]:
        if not isinstance(self.fill_value, int | float | np.number | np.bool_):
            raise InputError(
                f"column {quote_value(self.column_name)} is imputed with the text "
                f"{quote_value(self.fill_value)} but has no encoder; convert it to numbers"
            )
        return np.where(self.find_missing(values), self.fill_value, values).astype(values.dtype)

    def find_missing(self, values: npt.NDArray[Any]) -> npt.NDArray[Any]:
        """The column that `add_indicator` appends."""
        if not is_missing(self.missing_value):
            # Such a value would need its own branch at every split on the column.
            raise InputError(
                f"cannot import SimpleImputer(missing_values={quote_value(self.missing_value)}) "
                f"for the numeric column {quote_value(self.column_name)}; replace that value "
                "with NaN before fitting"
            )
        return np.isnan(values)


def build_scaling(scaler: Any, index: int, *, is_sparse: bool) -> Transform:
    """Return the scaler's own `transform` for column `index`, so that rounding is identical."""
    single = copy.copy(scaler)
    vars(single).pop("feature_names_in_", None)
    vars(single).pop("_sklearn_output_config", None)
    arrays = {name: v for name, v in vars(single).items() if isinstance(v, np.ndarray) and v.ndim}
    vars(single).update(
        {name: v[index : index + 1] for name, v in arrays.items() if name[-1] == "_"}
    )
    single.n_features_in_, single.copy = 1, True
    # Scalers compute in the type of their input, which all but StandardScaler record.
    is_float32 = any(array.dtype == np.float32 for array in arrays.values())

    def scale_values(values: npt.NDArray[Any]) -> npt.NDArray[Any]:
        matrix = values.astype(np.float32 if is_float32 else values.dtype)[:, None]
        with config_context(assume_finite=True, transform_output="default"):
            # The sparse path multiplies by a reciprocal where the dense one divides.
            scaled = single.transform(csr_array(matrix) if is_sparse else matrix)
        return np.ravel(scaled.toarray() if is_sparse else scaled)

    return scale_values


def apply_transforms(transforms: Sequence[Transform], values: npt.NDArray[Any]) -> FloatArray:
    """Return what the tree compares: the transformed values, rounded to float32."""
    with np.errstate(all="ignore"):
        for transform in transforms:
            values = transform(values)
            values = values if values.dtype.kind == "f" else values.astype(np.float64)
        return values.astype(np.float32).astype(np.float64)


def invert_thresholds(transforms: Sequence[Transform], thresholds: FloatArray) -> FloatArray:
    """Return, for each threshold, the largest double that scikit-learn sends left.

    Every transform is non-decreasing, so bisection over the ordered doubles finds it exactly.
    """
    low, high = (_order_bits(np.full(len(thresholds), v).view(np.int64)) for v in (-np.inf, np.inf))
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + ((low | high) & 1)  # rounded up, without overflow
        goes_left = apply_transforms(transforms, _order_bits(middle).view(np.float64)) <= thresholds
        low, high = np.where(goes_left, middle, low), np.where(goes_left, high, middle - 1)
    return _order_bits(low).view(np.float64) + 0.0


def _order_bits(bits: npt.NDArray[np.int64]) -> npt.NDArray[np.int64]:
    """Map the bits of doubles to integers in the same order. The mapping is its own inverse."""
    return np.where(bits < 0, bits ^ MAGNITUDE_MASK, bits)
