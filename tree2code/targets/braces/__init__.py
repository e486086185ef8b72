"""What the TypeScript, Java, Go, Rust and C# targets share.

A language supplies a `Syntax` record, a `BraceRenderer` subclass, a function that prepares the
build, and three templates: `classifier`, `harness` and `test`.
"""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tree2code.options import Name, build_option_error, declare_option
from tree2code.options.generation import GenerationOptions
from tree2code.targets.protocol import Target
lazy from tree2code.ir.program import Program
lazy from tree2code.ir.symbols import SymbolTable
lazy from tree2code.targets.braces.generator import generate_source, generate_test_source
lazy from tree2code.targets.braces.renderer import BraceRenderer
lazy from tree2code.targets.braces.runner import open_runner
lazy from tree2code.targets.braces.symbols import build_symbol_table, pin_identifiers
lazy from tree2code.targets.braces.toolchains import Build
lazy from tree2code.tree import Tree
lazy from tree2code.verification.cases import Cases
lazy from tree2code.verification.runner import Runner


@dataclass(frozen=True, kw_only=True)
class BraceOptions(GenerationOptions):
    name: Name | None = declare_option(
        None, "The C prefix, or the Java or C# class. The file's stem by default.", "NAME"
    )
    package: Name | None = declare_option(
        None, "The Java or Go package, or the C# namespace.", "NAME"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.package and not re.fullmatch(r"(?a)[A-Za-z]\w*(\.[A-Za-z]\w*)*", self.package):
            raise build_option_error("package", "identifiers separated by dots", self.package)


type BraceProgram = Program[BraceOptions]


class BraceTarget(Target[BraceOptions]):
    options_type = BraceOptions
    is_compiled = True
    test_suffix: str  # follows the stem in the name of the test file

    @property
    def renderer_type(self) -> type[BraceRenderer]:
        """A property, so that the import is deferred."""
        raise NotImplementedError

    def prepare_build(self, directory: Path, source: bytes, renderer: BraceRenderer) -> Build:
        """Write `source` and its harness to `directory`, and return the commands that run them."""
        raise NotImplementedError

    def generate_files(self, program: BraceProgram, path: Path) -> dict[Path, str]:
        return {path: generate_source(self.renderer_type(program, path))}

    def generate_tests(self, program: BraceProgram, path: Path, cases: Cases) -> str:
        return generate_test_source(self.renderer_type(program, path, is_external=True), cases)

    def open_runner(
        self, program: BraceProgram, path: Path, db: str | None
    ) -> AbstractContextManager[Runner]:
        return open_runner(self.renderer_type(program, path, is_external=True), self.prepare_build)

    def format_literal(self, value: str | float) -> str:
        return self.renderer_type.syntax.format_literal(value)

    def resolve_options(self, values: Mapping[str, Any], stem: str) -> BraceOptions:
        return self.renderer_type.resolve_options(BraceOptions.from_values(values), stem)

    def get_test_path(self, path: Path) -> Path:
        return path.with_stem(path.stem + self.test_suffix)

    def build_symbols(self, tree: Tree) -> SymbolTable:
        return build_symbol_table(self.title, tree, self.renderer_type.syntax)

    def pin_identifiers(self, tree: Tree, like: Tree | None) -> Tree:
        return pin_identifiers(tree, like, self.renderer_type.syntax) if like else tree
