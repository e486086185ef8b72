"""The result of a search for the regions in which two models predict different labels."""

from collections.abc import Hashable
from typing import NamedTuple

from tree2code.formatting import format_label, format_number
from tree2code.ir.regions import Region
from tree2code.tree import Tree


class ChangedRegion(NamedTuple):
    label_ids: tuple[int, int]  # in the old and in the new model
    region: Region
    row_count: int


class SearchResult(NamedTuple):
    regions: list[ChangedRegion]  # disjoint
    exceeded_limit: str | None  # such as `200,000 regions`


def assign_label_ids(old: Tree, new: Tree) -> tuple[list[int], list[int]]:
    """Return an id for each class of each model. Labels with the same text have the same id.

    A change of their type, or of the order of the outputs, is an interface change.
    """
    ids: dict[Hashable, int] = {}
    has_same_outputs = set(old.output_names) == set(new.output_names)

    def assign_ids(tree: Tree) -> list[int]:
        names = tree.output_names if has_same_outputs else range(len(tree.output_names))
        keys = (
            frozenset(zip(names, map(_get_label_key, label), strict=True))
            if isinstance(label, tuple)
            else _get_label_key(label)
            for label in tree.classes
        )
        return [ids.setdefault(key, len(ids)) for key in keys]

    return assign_ids(old), assign_ids(new)


def _get_label_key(label: object) -> str | None:
    if label is None:
        return None
    return format_number(label + 0.0) if isinstance(label, float) else format_label(label)
