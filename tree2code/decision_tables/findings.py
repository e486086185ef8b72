"""What `lint` reports."""

from dataclasses import dataclass
from typing import Literal

type FindingKind = Literal["conflict", "unreachable", "gap", "mergeable", "limit"]


@dataclass(frozen=True)
class Finding:
    """One problem of a decision table. The kind `limit` means that the list is incomplete."""

    kind: FindingKind
    message: str
    rows: tuple[int, ...] = ()  # lines or sheet rows; in a DMN file, the positions of the rules
    rules: tuple[int, ...] = ()  # the rule number of each of `rows`
    # A value for every input, as `predict` takes it. None is a missing value.
    example: dict[str, str | int | float | bool | None] | None = None

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"
