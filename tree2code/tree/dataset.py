"""In-memory columns."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from tree2code.tree.features import EncodedColumn, Feature, Label
from tree2code.tree.segments import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labeled rows. Categories and classes are sorted: numbers by value, text by code point."""

    features: tuple[Feature, ...]
    columns: tuple[EncodedColumn, ...]  # one per feature, as `Feature.encode_value` returns them
    target: str
    classes: tuple[Label, ...]
    labels: IntArray  # indices into `classes`
    weights: FloatArray | None = None  # positive and finite

    @property
    def row_count(self) -> int:
        return len(self.labels)


class DictionaryColumn(NamedTuple):
    """A dictionary-encoded column, so that each distinct value is formatted or parsed once."""

    values: list[Any]
    indices: IntArray  # per row, an index into `values`

    def to_list(self) -> list[Any]:
        return list(map(self.values.__getitem__, self.indices.tolist()))
