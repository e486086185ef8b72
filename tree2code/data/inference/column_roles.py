"""Decide which column is the target, which is the weight, and which may be features."""

import re
from dataclasses import dataclass, replace
from itertools import combinations

from tree2code.data.inference.feature_types import FeatureRequest
from tree2code.data.schema_binding import bind_columns
from tree2code.data.source import TableSource
from tree2code.errors import InputError
from tree2code.formatting import format_option, quote_value
from tree2code.options.data import ColumnOptions
from tree2code.tree import FeatureKind, Tree

PANDAS_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?")
COLUMN_OPTIONS = ("target", "weight", "features", "ignore", "categorical", "numeric", "date")
COMPATIBLE_OPTIONS = (
    *({"features", "categorical"}, {"features", "numeric"}, {"target", "categorical"}),
    *({"weight", "numeric"}, {"weight", "ignore"}, {"features", "date"}),
)


@dataclass(frozen=True)
class ColumnRoles:
    """Columns are identified by their index in the table."""

    target: int
    weight: int | None
    requests: dict[int, FeatureRequest]  # in feature order
    unnamed: list[int]
    is_target_categorical: bool

    @property
    def indices(self) -> list[int]:
        indices = {*self.requests, *self.unnamed, self.target, self.weight}
        return sorted(index for index in indices if index is not None)


def assign_roles(table: TableSource, options: ColumnOptions, like: Tree | None) -> ColumnRoles:
    if not table.names:
        raise table.build_error("the table is empty")
    previous = {feature.name: feature for feature in like.features} if like else {}
    # A feature of `like` can be ignored whether or not the new table has it.
    ignored = tuple(n for n in options.ignore if n in table.indices or n not in previous)
    named = {o: _find_columns(table, replace(options, ignore=ignored), o) for o in COLUMN_OPTIONS}
    if like:
        for option, name in (("target", like.target), ("weight", like.options.get("weight"))):
            if name and not named[option]:
                named[option] = set(bind_columns(table, like, [str(name)]))
    if not (named["target"] or table.last_column):
        raise table.build_error(f"the records' last keys differ; pass {format_option('target')}")
    [target] = named["target"] or {len(table.names) + table.last_column}
    weight = min(named["weight"], default=None)
    _check_conflicts(table, named, target)

    required = named["features"] | named["categorical"] | named["numeric"] | named["date"]
    names = dict(enumerate(table.names))
    if like:
        kept = [n for n in previous if n not in options.ignore and n in (options.features or [n])]
        names = dict(zip(bind_columns(table, like, kept), kept, strict=True))
        names |= {index: table.names[index] for index in sorted(required) if index not in names}
        required = set(names)
    excluded = named["ignore"] | {target, weight}
    candidates = [i for i in names if i not in excluded and i in (named["features"] or names)]
    unnamed = [i for i in candidates if i not in required and _is_unnamed(table, i)]
    selected = [i for i in candidates if i in required or not _is_unnamed(table, i)]

    def build_request(index: int) -> FeatureRequest:
        feature = previous.get(names[index])
        is_categorical = index in named["categorical"] or options.all_categorical
        kind = feature.kind if feature else None
        if index in named["numeric"] | named["date"]:
            kind = FeatureKind.DATE if index in named["date"] else FeatureKind.NUMBER
            is_categorical = False
        elif is_categorical and feature and feature.is_number:
            kind = None
        return FeatureRequest(names[index], kind, is_categorical, index in required, feature)

    requests = {index: build_request(index) for index in selected}
    return ColumnRoles(target, weight, requests, unnamed, target in named["categorical"])


def _find_columns(table: TableSource, options: ColumnOptions, option: str) -> set[int]:
    value = getattr(options, option)
    names = [value] if isinstance(value, str) else value or ()
    return {table.get_index(table.resolve_name(n), f"for {format_option(option)}") for n in names}


def _check_conflicts(table: TableSource, named: dict[str, set[int]], target: int) -> None:
    columns = named | {"target": {target}}
    for pair in combinations(columns, 2):
        if (shared := columns[pair[0]] & columns[pair[1]]) and set(pair) not in COMPATIBLE_OPTIONS:
            name, (first, second) = quote_value(table.names[min(shared)]), map(format_option, pair)
            if not named[pair[0]]:
                cause = f"as the last column it is the target; choose another with {first}"
                raise InputError(f"{name} is named in {second}, but {cause}")
            raise InputError(f"{name} cannot be both in {first} and in {second}")


def _is_unnamed(table: TableSource, index: int) -> bool:
    name = table.header[index]
    return not table.is_headerless and (not name or bool(PANDAS_UNNAMED.fullmatch(name)))
