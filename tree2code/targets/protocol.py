"""The interface that every output language implements."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from tree2code.options.generation import GenerationOptions
lazy from tree2code.ir.program import Program
lazy from tree2code.ir.symbols import SymbolTable
lazy from tree2code.tree import Tree
lazy from tree2code.verification.cases import Cases
lazy from tree2code.verification.runner import Runner


class Target[O: GenerationOptions](Protocol):
    """Subclass it to inherit the defaults. Import lazily, because `--help` loads every target."""

    name: str  # for `--lang`, and of its filter in custom templates
    title: str
    extensions: tuple[str, ...]  # the first gives a self-contained file, for standard output
    options_type: type[O]
    is_compiled: bool = False

    def generate_files(self, program: Program[O], path: Path) -> dict[Path, str]:
        """Return the text of each of `list_output_paths(path)`."""

    def generate_tests(self, program: Program[O], path: Path, cases: Cases) -> str:
        """Return the text of `get_test_path(path)`: a test that does not need tree2code.

        With the `tests_directory` option, `rendering.locate_from_tests` gives the way to `path`.
        """

    def open_runner(
        self, program: Program[O], path: Path, db: str | None
    ) -> AbstractContextManager[Runner]:
        """Entering the context raises RunnerUnavailableError if the toolchain is absent."""

    def format_literal(self, value: str | float) -> str:
        """Return `value` as a literal of the language."""

    def resolve_options(self, values: Mapping[str, Any], stem: str) -> O:
        """Build the options, with the defaults that depend on the file's `stem`."""
        return self.options_type.from_values(values)

    def inspect_database(self, program: Program[O], db: str) -> O:
        """Return the options, completed with what the user's database says of its columns."""
        return program.options

    def resolve_path(self, path: Path) -> Path:
        """If `path` is an existing companion file, return its main file."""
        return path

    def list_output_paths(self, path: Path) -> list[Path]:
        """Return `path`, followed by its companion files."""
        return [path]

    def get_test_path(self, path: Path) -> Path:
        return path.with_name(f"test_{path.name}")

    def pin_identifiers(self, tree: Tree, like: Tree | None) -> Tree:
        """Record in a new model the identifiers that must survive retraining."""
        return tree

    def build_symbols(self, tree: Tree) -> SymbolTable:
        """Return the generated names and values that callers depend on."""
        return SymbolTable(self.title)
