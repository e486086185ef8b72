"""The Python target: one module that needs only the standard library."""

from contextlib import AbstractContextManager
from pathlib import Path

from tree2code.options.generation import GenerationOptions
from tree2code.targets.protocol import Target
lazy from tree2code.ir.program import Program
lazy from tree2code.targets.python.generator import format_literal, generate_module
lazy from tree2code.targets.python.runner import generate_test_module, open_runner
lazy from tree2code.targets.rendering import locate_from_tests
lazy from tree2code.verification.cases import Cases
lazy from tree2code.verification.runner import Runner

type PythonProgram = Program[GenerationOptions]


class PythonTarget(Target[GenerationOptions]):
    name = "python"
    title = "Python"
    extensions = (".py",)
    options_type = GenerationOptions

    def generate_files(self, program: PythonProgram, path: Path) -> dict[Path, str]:
        return {path: generate_module(program)}

    def generate_tests(self, program: PythonProgram, path: Path, cases: Cases) -> str:
        return generate_test_module(program, locate_from_tests(program, path), cases)

    def open_runner(
        self, program: PythonProgram, path: Path, db: str | None
    ) -> AbstractContextManager[Runner]:
        return open_runner(program, path)

    def format_literal(self, value: str | float) -> str:
        return format_literal(value)
