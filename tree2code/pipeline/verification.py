"""Verify files as they are on disk, or a command."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tree2code.errors import InputError
from tree2code.formatting import escape_text, format_choices, format_option
from tree2code.ir.program import Program
from tree2code.options.generation import CommandOptions, DatabaseOptions
from tree2code.pipeline.output_plan import find_target
from tree2code.progress import report_progress
from tree2code.targets.provenance import read_provenance
from tree2code.targets.registry import EXTENSIONS
from tree2code.tree import Tree
from tree2code.tree.serialization import compute_model_hash
from tree2code.verification.report import Report
from tree2code.verification.verifier import Verifier
lazy from tree2code.pipeline.prediction import read_rows, resolve_source
lazy from tree2code.verification.external import verify_command


def verify_code(
    tree: Tree, paths: list[Path], data: Any, values: Mapping[str, Any]
) -> list[Report]:
    """`values` holds `db`, `run` and the reader's options."""
    db, command = DatabaseOptions.from_values(values).db, CommandOptions.from_values(values).run
    if not paths and not command:
        raise InputError(f"verify needs a generated file, or {format_option('run')} with a command")
    read_values = {name: value for name, value in values.items() if name not in ("db", "run")}
    sample = None
    if data is not None:
        data, read_values = resolve_source([tree], data, read_values, is_sample=True)
        sample = read_rows(tree, data, read_values, all_features=bool(command)).get_sample()
    reports = _verify_files(tree, paths, Verifier(sample), db)
    return [*reports, verify_command(tree, sample, command)] if command else reports


def _verify_files(
    tree: Tree, paths: list[Path], verifier: Verifier, db: str | None
) -> list[Report]:
    jobs, model_hashes = [], []
    for path in paths:
        if path.suffix.lower() not in EXTENSIONS or (target := find_target(path)) is None:
            raise InputError(
                f"{escape_text(path)}: verify runs a {format_choices(list(EXTENSIONS))} file; "
                f"for other code, give {format_option('run')} a command"
            )
        if (provenance := read_provenance(path)) is None:
            raise InputError(
                f"{escape_text(path)} has no `tree2code: model=...` line in its header, "
                "which records how to call it; emit it again"
            )
        program = Program(tree, provenance.parse_options(target.options_type))
        jobs.append((program, target.open_runner(program, target.resolve_path(path), db)))
        model_hashes.append(provenance.model_hash)
    report_progress("Verifying")
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda job: verifier.verify_program(*job), jobs))
    for report, path, model_hash in zip(reports, paths, model_hashes, strict=True):
        report.file = str(path)
        if model_hash != compute_model_hash(tree):
            report.diagnostics.append("it was generated from another model")
    return reports
