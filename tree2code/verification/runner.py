"""The interface through which the verifier executes generated code."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from tree2code.verification.cases import Cases
from tree2code.verification.input_formats import InputBatch, Sample


class Predictions(NamedTuple):
    """What one function or result column returned for a batch."""

    entry_point: str
    node_outputs: Sequence[Any]  # the expected value for each terminal node, encoded as `actual` is
    actual: list[Any]  # per row
    decode: Callable[[Any], Any] = lambda value: value  # for display in a mismatch


class BatchResult(NamedTuple):
    batch: InputBatch
    predictions: list[Predictions]
    # The batch as the host received it, if the host converted values before the code ran.
    converted_batch: InputBatch | None = None


class Runner(Protocol):
    """One generated file, loaded in its interpreter, compiler or database."""

    version: str  # the tool's name and version; final once `run_cases` has finished
    diagnostics: Sequence[str] = ()

    def run_cases(self, cases: Cases, sample: Sample | None) -> Iterator[BatchResult]:
        """Run `cases` in each input format, then `sample`. A failure raises ExecutionError."""
