"""Compile a generated file with a harness, and run input batches through it."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from tree2code.errors import ExecutionError, RunnerUnavailableError
from tree2code.formatting import format_label
from tree2code.ir.merging import get_node_outputs
from tree2code.ir.program import Program
from tree2code.targets.c.compilers import find_compilers
from tree2code.targets.c.generator import build_interface_context
from tree2code.targets.c.options import COptions
from tree2code.targets.c.symbols import Interface, Member
from tree2code.templating import render_template
from tree2code.tree import DictionaryColumn, FeatureKind
from tree2code.tree.number_types import NUMBER_TYPES
from tree2code.verification import input_formats
from tree2code.verification.cases import Cases
from tree2code.verification.input_formats import InputBatch, Sample
from tree2code.verification.runner import BatchResult, Predictions, Runner
from tree2code.verification.subprocesses import start_process


@contextmanager
def open_runner(program: Program[COptions], path: Path) -> Iterator[Runner]:
    with tempfile.TemporaryDirectory() as directory, ExitStack() as processes:
        yield CRunner(program, path, Path(directory, "tree2code-check.c"), processes)


class HarnessOutput:
    """A cursor over the doubles that the harness writes. A sequence starts with its length."""

    def __init__(self, data: bytes) -> None:
        self._values = np.frombuffer(data, count=len(data) // 8)
        self._byte_count, self._index = len(data), 0

    def read_values(self, count: float) -> list[Any]:
        if not 0 <= count <= len(self._values) - self._index:
            raise ExecutionError("its output is truncated or corrupt: it exits early, or prints")
        start, self._index = self._index, self._index + int(count)
        values: list[Any] = self._values[start : self._index].tolist()
        return values

    def read_sequence(self) -> list[Any]:
        return self.read_values(*self.read_values(1))

    def read_text(self) -> str:
        """The text is UTF-8, padded with NUL bytes to a whole number of doubles."""
        start = self._index + 1
        self.read_sequence()
        return self._values[start : self._index].tobytes().rstrip(b"\0").decode(errors="replace")

    def validate_end(self) -> None:
        if extra_count := self._byte_count - 8 * self._index:
            raise ExecutionError(f"it writes {extra_count:,} extra bytes to standard output")


class CRunner(Runner):
    """Compilation starts at once, so that it overlaps with building the cases."""

    def __init__(
        self, program: Program[COptions], path: Path, harness: Path, processes: ExitStack
    ) -> None:
        self.program, self.path, self.harness, self.processes = program, path, harness, processes
        context = build_interface_context(program)
        context |= {"columns": program.tree.used_features, "file_name": path.name}
        self.interface: Interface = context["interface"]
        harness.write_text(render_template("c/harness.c.j2", context), encoding="utf-8")
        self.compilers = find_compilers()
        self._start_next_compiler()

    def _start_next_compiler(self) -> None:
        while True:
            self.compiler = next(self.compilers)
            with suppress(OSError):  # the file is not a program for this machine
                build = self.compiler.start_build(self.harness, self.path.resolve().parent)
                self.build, self.version = self.processes.enter_context(build), self.compiler.name
                return

    def _run_harness(self, stdin: bytes) -> HarnessOutput:
        while True:
            try:
                self.build.read_output()
                break
            except ExecutionError:
                if self.compiler.can_build(self.harness.parent):
                    raise
                self._start_next_compiler()
        try:
            with start_process(
                [str(self.harness.with_suffix(".exe"))], "it does not run"
            ) as process:
                return HarnessOutput(process.read_output(stdin))
        except OSError as error:
            raise RunnerUnavailableError(
                f"this machine cannot run the programs that {self.version} builds "
                f"({error.strerror}); name a native compiler in CC"
            ) from None

    def run_cases(self, cases: Cases, sample: Sample | None) -> Iterator[BatchResult]:
        tree, interface = self.program.tree, self.interface
        batches = [
            input_formats.build_typed_batch(tree, cases),
            input_formats.build_text_batch(tree, cases),
            *input_formats.build_sample_batches(self.program.model, sample),
        ]
        pairs = list(map(self._narrow_batch, batches))
        packed = [self._pack_batch(*pair, use_parsers=pair is not pairs[0]) for pair in pairs]
        output = self._run_harness(b"".join([_pack_int32(len(packed)), *packed]))
        if version := re.search(r"[\d.]*\d", output.read_text()):
            self.version += f" {version[0]}"
        label_texts = [{value: output.read_text() for value in o.values} for o in interface.outputs]
        types: list[Any] = [*interface.members, *interface.outputs]
        constants = [output.read_values(len(entry.values)) for entry in types]
        results = [
            BatchResult(
                batch, list(self._read_predictions(narrowed, output, label_texts)), narrowed
            )
            for batch, narrowed in pairs
        ]
        output.validate_end()
        yield from results
        for entry, actual in zip(types, constants, strict=True):
            expected = entry.values.values() if isinstance(entry.values, dict) else entry.values
            if actual != list(expected):
                raise ExecutionError(f"the constants of {entry.type} differ from the model's")

    def _narrow_batch(self, batch: InputBatch) -> tuple[InputBatch, InputBatch]:
        """Return the rows that `c_type` can hold, before and after their conversion to it."""
        if (c_type := self.interface.c_type) == "double":
            return batch, batch
        is_valid, columns = np.ones(batch.row_count, bool), dict(batch.columns)
        for column, (values, indices) in batch.columns.items():
            if (feature := self.program.tree.features[column]).kind is FeatureKind.NUMBER:
                numbers = np.array(list(map(feature.encode_value, values)))
                with np.errstate(over="ignore", invalid="ignore"):
                    narrowed = numbers.astype(c_type.replace("float", "float32")).astype(np.float64)
                if not NUMBER_TYPES[c_type].has_missing:
                    is_valid &= (narrowed == numbers)[indices]
                columns[column] = DictionaryColumn(narrowed.tolist(), indices)
        rows, converted = np.flatnonzero(is_valid), replace(batch, columns=columns)
        return batch.select_rows(rows), converted.select_rows(rows)

    def _pack_batch(self, batch: InputBatch, narrowed: InputBatch, *, use_parsers: bool) -> bytes:
        parts = [_pack_int32(batch.row_count, len(batch.columns))]
        for column, (values, indices) in batch.columns.items():
            member = self.interface.members[column]
            is_text = use_parsers and member.has_parser
            is_text = is_text and all(isinstance(v, str) and "\0" not in v for v in values)
            parts.append(_pack_int32(column, is_text, len(values)))
            if is_text:
                parts += [_pack_int32(len(text)) + text for text in map(str.encode, values)]
            else:
                numbers = [_convert_value(member, v) for v in narrowed.columns[column].values]
                parts.append(np.array(numbers, float).tobytes())
            parts.append(indices.astype(np.int32).tobytes())
        return b"".join(parts)

    def _read_predictions(
        self, batch: InputBatch, output: HarnessOutput, label_texts: list[dict[Any, str]]
    ) -> Iterator[Predictions]:
        """Read each entry point's results, in the order in which the harness writes them."""
        tree, options, interface = self.program.tree, self.program.options, self.interface
        prefix, row_count = interface.prefix, batch.row_count
        functions = ["predict"] + ["predict_array"] * interface.is_numeric
        functions += ["predict_many"] * options.c_batch
        node_labels: list[Any] = list(get_node_outputs(tree, "label"))
        for index, (member, texts) in enumerate(zip(interface.outputs, label_texts, strict=True)):
            labels = [interface.split_label(label)[index] for label in node_labels]
            expected = list(map(member.values.__getitem__, labels))
            decoded = {value: label for label, value in member.values.items()}
            for function in functions:
                name = f"{prefix}_{function}()" + f".{member.name}" * interface.has_output_struct
                actual = output.read_values(row_count)
                yield Predictions(name, expected, actual, partial(_decode_label, decoded))
            if any(text != format_label(label) for label, text in texts.items()):
                actual = [texts[labels[node]] for node in batch.route_rows(tree).tolist()]
                name = f"{member.label_function}()"
                yield Predictions(name, list(map(format_label, labels)), actual)
        if options.rule_id:
            expected_ids = get_node_outputs(tree, "rule_id")
            yield Predictions(
                f"{prefix}_rule_id()", expected_ids, output.read_values(row_count), int
            )
        if options.probabilities:
            yield Predictions(
                f"{prefix}_predict_proba()",
                get_node_outputs(tree, "shares"),
                [tuple(batched(output.read_sequence(), 2, strict=False)) for _ in range(row_count)],
                lambda pairs: {tree.classes[int(index)]: weight for index, weight in pairs},
            )
        if options.reasons:
            addresses = output.read_values(row_count)
            reasons = {address: output.read_text() for address in sorted(set(addresses))}
            actual = list(map(reasons.get, addresses))
            yield Predictions(f"{prefix}_explain()", get_node_outputs(tree, "reason"), actual)


def _decode_label(labels: dict[float, Any], value: float) -> Any:
    return labels.get(value, value)


def _pack_int32(*values: int) -> bytes:
    return np.array(values, np.int32).tobytes()


def _convert_value(member: Member, value: object) -> float:
    """Return what a caller would assign to `member`."""
    feature = member.feature
    if feature.kind is FeatureKind.INTEGER and type(value) is int and abs(value) < member.limit:
        return value
    return member.convert_encoded(feature.encode_value(value))
