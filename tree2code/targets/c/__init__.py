"""The C target: a source file with its header, or a header-only library."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from tree2code.targets.c.options import COptions
from tree2code.targets.protocol import Target
from tree2code.targets.provenance import parse_provenance, read_text
lazy from tree2code.ir.program import Program
lazy from tree2code.ir.symbols import SymbolTable
lazy from tree2code.targets.c.case_program import generate_test_program
lazy from tree2code.targets.c.generator import generate_files
lazy from tree2code.targets.c.identifiers import pin_identifiers, to_member_name
lazy from tree2code.targets.c.literals import format_string
lazy from tree2code.targets.c.runner import open_runner
lazy from tree2code.targets.c.symbols import build_symbol_table
lazy from tree2code.targets.rendering import format_finite_number, locate_from_tests
lazy from tree2code.tree import Tree
lazy from tree2code.verification.cases import Cases
lazy from tree2code.verification.runner import Runner


class CTarget(Target[COptions]):
    name = "c"
    title = "C"
    extensions = (".h", ".c")
    options_type = COptions
    is_compiled = True

    def generate_files(self, program: Program[COptions], path: Path) -> dict[Path, str]:
        return generate_files(program, self.list_output_paths(path))

    def generate_tests(self, program: Program[COptions], path: Path, cases: Cases) -> str:
        return generate_test_program(
            program, locate_from_tests(program, self.list_output_paths(path)[-1]), cases
        )

    def open_runner(
        self, program: Program[COptions], path: Path, db: str | None
    ) -> AbstractContextManager[Runner]:
        return open_runner(program, path)

    def format_literal(self, value: str | float) -> str:
        return format_string(value) if isinstance(value, str) else format_finite_number(value)

    def resolve_options(self, values: Mapping[str, Any], stem: str) -> COptions:
        options = COptions.from_values(values)
        return replace(options, name=options.name or to_member_name(stem) or "model")

    def resolve_path(self, path: Path) -> Path:
        """A generated header that holds only declarations resolves to its source file."""
        if path.suffix.lower() != ".h" or not (path.is_file() and path.with_suffix(".c").exists()):
            return path
        text = read_text(path)
        has_only_declarations = parse_provenance(text) and "\nstatic inline " not in text
        return path.with_suffix(".c") if has_only_declarations else path

    def list_output_paths(self, path: Path) -> list[Path]:
        return [path, path.with_suffix(".h")] if path.suffix.lower() == ".c" else [path]

    def get_test_path(self, path: Path) -> Path:
        return path.with_name(f"test_{path.stem}.c")

    def pin_identifiers(self, tree: Tree, like: Tree | None) -> Tree:
        return pin_identifiers(tree, like)

    def build_symbols(self, tree: Tree) -> SymbolTable:
        return build_symbol_table(tree)
