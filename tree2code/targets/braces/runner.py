"""Verify a generated file with one compilation and one run of its language's harness.

The harness reads little-endian doubles from stdin:

    the string count; for each string, its length and its UTF-8 bytes
    the row count; for each row, 1 for text or 0 for typed values, then a cell per used feature

A text cell is a string index. A typed cell is NaN if it is missing, and otherwise a number, a day,
a boolean as 0 or 1, or the string index of a constant's name or of a category.

For each row and function it writes a result to stdout: UTF-8 values that each end with the byte
0xFE, and then 0xFF. Neither byte occurs in UTF-8.
"""

import math
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from tree2code.errors import ExecutionError
from tree2code.ir.merging import OutputKind, get_node_outputs
from tree2code.targets.braces.renderer import BraceRenderer
from tree2code.targets.braces.symbols import InputField
from tree2code.targets.braces.toolchains import Build
from tree2code.verification import input_formats
from tree2code.verification.cases import Cases
from tree2code.verification.input_formats import InputBatch, Sample
from tree2code.verification.runner import BatchResult, Predictions, Runner
from tree2code.verification.subprocesses import Process, start_process

VALUE_TERMINATOR, RESULT_TERMINATOR = b"\xfe", b"\xff"
BOOLEANS = frozendict({"true": True, "false": False})


@contextmanager
def open_runner(
    renderer: BraceRenderer, prepare_build: Callable[[Path, bytes, BraceRenderer], Build]
) -> Iterator[Runner]:
    with tempfile.TemporaryDirectory() as directory, ExitStack() as stack:
        build = prepare_build(Path(directory), renderer.path.read_bytes(), renderer)
        compilation = None
        if command := list(map(str, build.compile_command)):
            process = start_process(command, "it does not compile", build.environment)
            compilation = stack.enter_context(process)
        yield HarnessRunner(renderer, compilation, list(map(str, build.run_command)), build.version)


@dataclass
class HarnessRunner(Runner):
    renderer: BraceRenderer
    compilation: Process | None
    command: list[str]
    version: str
    string_indices: dict[str, int] = field(default_factory=dict)

    def run_cases(self, cases: Cases, sample: Sample | None) -> Iterator[BatchResult]:
        program, tree = self.renderer.program, self.renderer.tree
        batches = [
            input_formats.build_typed_batch(tree, cases),
            input_formats.build_text_batch(tree, cases),
            *input_formats.build_sample_batches(program.model, sample),
        ]
        rows = np.concatenate([self._encode_batch(b, b is batches[0]) for b in batches])
        strings = [text.encode() for text in self.string_indices]
        header = [len(strings), *[*(len(data), *data) for data in strings], len(rows)]
        if self.compilation:
            self.compilation.read_output()
        with start_process(self.command, "it does not run") as process:
            stdout = process.read_output(np.append(header, rows).astype("<f8").tobytes())
        *results, rest = stdout.split(RESULT_TERMINATOR)
        if rest or len(results) != len(rows) * len(program.outputs):
            raise ExecutionError("it writes to standard output, or ends the program")
        start, stride = 0, len(program.outputs)
        for batch in batches:
            end = start + batch.row_count * stride
            predictions = [
                self._decode_predictions(kind, results[start + offset : end : stride])
                for offset, kind in enumerate(program.outputs)
            ]
            yield BatchResult(batch, predictions)
            start = end

    def _encode_batch(self, batch: InputBatch, is_typed: bool) -> Any:
        cells = (value for values, _ in batch.columns.values() for value in values)
        is_text = not is_typed and all(value is None or type(value) is str for value in cells)
        rows = np.full((batch.row_count, 1 + len(batch.columns)), float(is_text))
        for position, (column, (values, indices)) in enumerate(sorted(batch.columns.items()), 1):
            encode = partial(self._encode_typed_value, self.renderer.fields[column])
            encoded = [self._intern_string(v or "") if is_text else encode(v) for v in values]
            rows[:, position] = np.array(encoded)[indices]
        return rows

    def _intern_string(self, text: str) -> int:
        return self.string_indices.setdefault(text, len(self.string_indices))

    def _encode_typed_value(self, field: InputField, value: object) -> float:
        feature, has_constants = field.feature, self.renderer.syntax.has_constants
        code = feature.encode_value(value)
        if feature.is_number:
            return code
        if code == feature.missing_code:
            return math.nan
        is_unseen = code == feature.unseen_code
        if field.kind == "boolean":  # an unseen one is text in JavaScript, and otherwise missing
            return (math.nan if has_constants else -1) if is_unseen else code
        category = (
            input_formats.find_unseen_value(feature) if is_unseen else feature.categories[int(code)]
        )
        if field.kind == "enum" and has_constants:
            category = field.unseen_constant if is_unseen else field.constants[category]
        return self._intern_string(category) if isinstance(category, str) else category

    def _decode_predictions(self, kind: OutputKind, results: list[bytes]) -> Predictions:
        tree = self.renderer.tree
        expected: Any = get_node_outputs(tree, kind)
        if kind == "shares":
            expected = [{tree.classes[i]: weight for i, weight in pairs} for pairs in expected]
        actual = list(map(cache(partial(self._decode_result, kind)), results))
        return Predictions(f"{self.renderer.get_function_name(kind)}()", expected, actual)

    def _decode_result(self, kind: OutputKind, result: bytes) -> Any:
        """A result of the wrong shape, such as an error message, is returned as text."""
        texts = [data.decode(errors="replace") for data in result.split(VALUE_TERMINATOR)[:-1]]
        types = [output.value_type for output in self.renderer.outputs]
        try:
            if kind == "shares":
                pairs = zip(texts[::2], map(float, texts[1::2]), strict=True)
                return {_parse_value(types[0], label): weight for label, weight in pairs if weight}
            if kind != "label":
                types = [int if kind == "rule_id" else str]
            values = tuple(map(_parse_value, types, texts, strict=True)) if texts else (None,)
        except ValueError, KeyError:
            return " ".join(texts)
        return values if len(values) > 1 else values[0]


def _parse_value(value_type: type, text: str) -> Any:
    return BOOLEANS[text.lower()] if value_type is bool else value_type(text)
