"""The names and values that a target exposes to its callers, for comparing two interfaces."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tree2code.tree import Label


class Symbol(NamedTuple):
    name: str
    value: int | None = None  # if callers can store or pass the symbol as an integer


@dataclass(frozen=True)
class SymbolTable:
    """Empty for a target whose callers use the model's own names and values."""

    language: str
    features: Mapping[str, Symbol] = frozendict()  # by feature name, in declaration order
    categories: Mapping[str, Mapping[Label, Symbol]] = frozendict()  # by feature name
    classes: Mapping[Label, Symbol] = frozendict()
