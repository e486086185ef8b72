"""The SQL target: one CASE expression or a SELECT around it, in any of nine dialects."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from tree2code.database.column_types import ColumnType
from tree2code.targets.protocol import Target
from tree2code.targets.sql.options import SqlOptions
lazy from tree2code.database.literals import format_standard_string
lazy from tree2code.ir.program import Program
lazy from tree2code.targets.rendering import format_finite_number
lazy from tree2code.targets.sql.generator import generate_query, generate_rule_id_expression
lazy from tree2code.targets.sql.runner import open_runner
lazy from tree2code.targets.sql.table_validation import add_column_types
lazy from tree2code.targets.sql.test_query import generate_test_query
lazy from tree2code.tree import Tree
lazy from tree2code.verification.cases import Cases
lazy from tree2code.verification.runner import Runner


class SqlTarget(Target[SqlOptions]):
    name = "sql"
    title = "SQL"
    extensions = (".sql",)
    options_type = SqlOptions

    def generate_files(self, program: Program[SqlOptions], path: Path) -> dict[Path, str]:
        return {path: generate_query(program)}

    def generate_tests(self, program: Program[SqlOptions], path: Path, cases: Cases) -> str:
        return generate_test_query(program, path.stem, cases)

    def generate_rule_id_expression(
        self, tree: Tree, dialect: str, column_types: Mapping[str, ColumnType]
    ) -> str:
        return generate_rule_id_expression(tree, dialect, column_types)

    def inspect_database(self, program: Program[SqlOptions], db: str) -> SqlOptions:
        return add_column_types(program, db)

    def open_runner(
        self, program: Program[SqlOptions], path: Path, db: str | None
    ) -> AbstractContextManager[Runner]:
        return open_runner(program, path, db)

    def format_literal(self, value: str | float) -> str:
        if isinstance(value, str):
            return format_standard_string(value)
        return format_finite_number(value)
