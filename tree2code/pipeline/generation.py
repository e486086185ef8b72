"""Generate outputs, verify them in a staging directory, and only then replace the files."""

import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tree2code.errors import Disagreement, InputError
from tree2code.formatting import escape_text, format_option, format_options
from tree2code.garbage_collection import pause_garbage_collection
from tree2code.ir.program import Program, RuleCache
from tree2code.options.generation import DatabaseOptions, WriteOptions
from tree2code.pipeline.atomic_files import STDOUT, is_stream, replace_files
from tree2code.pipeline.output_plan import Output
from tree2code.progress import report_progress
from tree2code.targets.provenance import read_provenance, read_text
from tree2code.tree import Tree
from tree2code.tree.serialization import compute_model_hash, read_model, serialize_tree
lazy from tree2code.pipeline.inspection import compare_interfaces
lazy from tree2code.targets.custom_template import render_custom_template
lazy from tree2code.verification.input_formats import Sample
lazy from tree2code.verification.report import Report
lazy from tree2code.verification.verifier import Verifier


@dataclass(frozen=True)
class OutputResult:
    output: Output
    texts: dict[Path, str]
    report: Report | None  # None if the output was not verified
    interface_changes: list[str]  # from the model file that was replaced


def generate_text(tree: Tree, output: Output) -> str:
    return _generate_files(Program(tree, output.resolve_options(tree)), output, None)[STDOUT]


def write_outputs(
    tree: Tree, outputs: list[Output], values: Mapping[str, Any], sample: Sample | None = None
) -> list[OutputResult]:
    """If verification fails, raise Disagreement and change no file."""
    should_verify, db = (
        WriteOptions.from_values(values).verify,
        DatabaseOptions.from_values(values).db,
    )
    verifier = Verifier(sample)
    rule_cache: RuleCache = {}
    texts: dict[Output, dict[Path, str]] = {}
    futures: dict[Output, Future[Report]] = {}
    with tempfile.TemporaryDirectory() as staging, ThreadPoolExecutor() as pool:
        # Compilation is the slowest step, so it starts first and overlaps with the rest.
        for output in sorted(outputs, key=lambda o: not (o.target and o.target.is_compiled)):
            report_progress(f"Writing {escape_text(output.path)}")
            with _name_recorded_options(output):
                program = Program(tree, output.resolve_options(tree), rule_cache)
                if db and output.target:
                    program = Program(tree, output.target.inspect_database(program, db), rule_cache)
                texts[output] = _generate_files(program, output, verifier)
            if should_verify and output.target:
                path = _stage_files(output, texts[output], Path(staging, str(len(texts))))
                runner = output.target.open_runner(program, path, db)
                futures[output] = pool.submit(verifier.verify_program, program, runner)
        report_progress("Verifying")
        reports = {
            o: replace(futures[o].result(), file=str(o.path)) for o in outputs if o in futures
        }
    if failed := [report for report in reports.values() if report.failed]:
        raise Disagreement("\n".join([*map(str, failed), "No file was written."]))
    results = [
        OutputResult(o, texts[o], reports.get(o), _list_interface_changes(tree, o)) for o in outputs
    ]
    obsolete_paths = list(filter(None, map(_find_obsolete_test, outputs)))
    replace_files({p: text for files in texts.values() for p, text in files.items() if p != STDOUT})
    for path in obsolete_paths:
        path.unlink()
    return results


@contextmanager
def _name_recorded_options(output: Output) -> Iterator[None]:
    """An error may come from an option that the caller did not pass, and so cannot see."""
    try:
        yield
    except InputError as error:
        if not (recorded := {k: v for k, v in output.recorded.items() if k not in output.values}):
            raise
        raise InputError(
            f"{error} ({escape_text(output.path)} records {format_options(recorded)}, "
            f"which {format_option('reset')} removes)"
        ) from None


@pause_garbage_collection()
def _generate_files(
    program: Program[Any], output: Output, verifier: Verifier | None
) -> dict[Path, str]:
    """`verifier` supplies the cases of a test file, which is omitted without it."""
    if output.template:
        return {output.path: render_custom_template(program, output.template)}
    if (target := output.target) is None:
        return {output.path: serialize_tree(program.model)}
    texts = target.generate_files(program, output.file_path)
    if output.path == STDOUT:
        return {STDOUT: texts[output.file_path]}
    if verifier and (test_path := output.get_test_path(program.options.get_non_defaults())):
        test_text = target.generate_tests(program, output.path, verifier.get_cases(program))
        return texts | {test_path: test_text}
    return texts


def _stage_files(output: Output, texts: dict[Path, str], directory: Path) -> Path:
    directory.mkdir()
    for path, text in texts.items():
        (directory / (output.file_path if path == STDOUT else path).name).write_bytes(text.encode())
    return directory / output.file_path.name


def _list_interface_changes(tree: Tree, output: Output) -> list[str]:
    with suppress(InputError):  # the file is absent or damaged
        if output.is_model and not is_stream(output.path):
            return compare_interfaces(read_model(output.path), tree)
    return []


def _find_obsolete_test(output: Output) -> Path | None:
    """Return the generated test file of the file that is replaced, if it is no longer written."""
    provenance = read_provenance(output.path) if output.target and output.path.is_file() else None
    path = provenance and output.get_test_path(provenance.values)
    if path and path not in output.list_paths() and path.is_file():
        test_provenance = read_provenance(path)
        return path if test_provenance == provenance else None
    return None


def find_stale_files(tree: Tree, output: Output) -> list[str]:
    """Compare an output's files with what their recorded options generate from `tree`."""
    if output.path == STDOUT:
        raise InputError("--check compares files; name them with -o")
    if not output.path.exists():
        return [f"{escape_text(output.path)}: missing"]
    provenance = read_provenance(output.path)
    if provenance and provenance.model_hash != compute_model_hash(tree):
        return [f"{escape_text(output.path)}: stale, generated from another model"]
    messages = []
    program = Program(tree, output.resolve_options(tree))
    for path, text in _generate_files(program, output, Verifier()).items():
        if not path.exists():
            messages.append(f"{escape_text(path)}: missing")
        elif (actual := read_text(path)) != text.replace("\r\n", "\n").replace("\r", "\n"):
            pairs = enumerate(zip(actual.split("\n"), [*text.split("\n"), None], strict=False), 1)
            line = next((n for n, (old, new) in pairs if old != new), actual.count("\n") + 1)
            messages.append(f"{escape_text(path)}: edited or stale, from line {line}")
    return messages
