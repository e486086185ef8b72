"""The JSON schema of the model file. docs/model-format.md describes each key."""

import sys
from typing import Annotated, Literal

from msgspec import Meta, Struct

from tree2code.limits import MAX_CLASSES, MAX_NODES
from tree2code.tree.features import MAX_EXACT_INTEGER, PADDING, FeatureKind

Text = Annotated[str, Meta(pattern=r"\A[^\ud800-\udfff]*\Z")]  # no lone surrogate
Integer = Annotated[int, Meta(ge=-MAX_EXACT_INTEGER, le=MAX_EXACT_INTEGER)]
Finite = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
Scalar = Text | Integer | bool | Finite
Identifier = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_]+\Z")]
Index = Annotated[int, Meta(ge=0, lt=2**31)]
OptionalIndex = Annotated[int, Meta(ge=-1, lt=2**31)]


class FeatureRecord(Struct, frozen=True, omit_defaults=True):
    name: Text
    kind: FeatureKind
    categories: tuple[Text | Integer, ...] = ()
    trim: Annotated[str, Meta(pattern=rf"\A[{PADDING}]*\Z", max_length=32)] = ""
    drop: Annotated[str, Meta(pattern=r"\A[^-+0-9eE\0\ud800-\udfff]*\Z", max_length=32)] = ""
    decimal: Literal[".", ","] = "."
    fits: tuple[Literal["float", "int16", "int32", "uint8", "uint16"], ...] = ()
    infinite: bool = False
    ignore_case: bool = False
    retired_codes: tuple[Index, ...] = ()


class CellRecord(Struct, omit_defaults=True):
    feature: Index
    intervals: tuple[tuple[Finite | None, Finite | None], ...] = ()
    codes: tuple[Index, ...] = ()
    negated: bool = False
    missing: bool = False


class RuleRecord(Struct, omit_defaults=True):
    number: Index
    label: Index
    cells: tuple[CellRecord, ...] = ()
    description: Text = ""


class NodeArrays(Struct):
    parent: Annotated[list[OptionalIndex], Meta(min_length=1, max_length=MAX_NODES)]
    feature: list[OptionalIndex]
    cut: list[Finite | None]
    missing: list[OptionalIndex]
    unseen: list[OptionalIndex]
    gaps: list[Literal[0, 1]]
    label: list[Index]
    member_sizes: list[Index]
    members: list[Index]
    count_sizes: list[Index]
    count_classes: list[Index]
    count_rows: list[Finite]


class ModelDocument(Struct, kw_only=True):
    format: str
    version: Annotated[int, Meta(ge=1)]
    target: Text
    # One more than MAX_CLASSES, for the label of the `unseen` option.
    classes: Annotated[
        tuple[Scalar | tuple[Scalar, ...] | None, ...],
        Meta(min_length=1, max_length=MAX_CLASSES + 1),
    ]
    unseen_label: Index | None = None
    options: dict[Text, Text | int | Finite | bool | tuple[Text, ...]]
    features: list[FeatureRecord]
    identifiers: tuple[tuple[tuple[Text, ...], Identifier], ...] = ()
    outputs: tuple[Text, ...] = ()
    rules: Annotated[tuple[RuleRecord, ...], Meta(max_length=MAX_NODES)] = ()
    nodes: NodeArrays | None = None
