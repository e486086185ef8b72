"""The tree as flat arrays, its features, row routing and the model file."""

from tree2code.tree.arrays import (
    LEAF,
    NO_BRANCH,
    RULE_LIST,
    ClassCounts,
    OutputColumn,
    RaggedArray,
    Tree,
)
from tree2code.tree.dataset import Dataset, DictionaryColumn
from tree2code.tree.features import EncodedColumn, Feature, FeatureKind, Label, TextNormalization
from tree2code.tree.routing import route_rows
from tree2code.tree.segments import BoolArray, FloatArray, IntArray

__all__ = [
    "LEAF",
    "NO_BRANCH",
    "RULE_LIST",
    "BoolArray",
    "ClassCounts",
    "Dataset",
    "DictionaryColumn",
    "EncodedColumn",
    "Feature",
    "FeatureKind",
    "FloatArray",
    "IntArray",
    "Label",
    "OutputColumn",
    "RaggedArray",
    "TextNormalization",
    "Tree",
    "route_rows",
]
