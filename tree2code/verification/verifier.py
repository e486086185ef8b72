"""Compare a runner's predictions with the tree's."""

import threading
from contextlib import AbstractContextManager
from typing import Any

from tree2code.errors import ExecutionError, RunnerUnavailableError
from tree2code.ir.conditions import get_path_conditions
from tree2code.ir.program import Program
from tree2code.ir.reasons import Explainer
from tree2code.tree import Tree
from tree2code.verification.cases import Cases, build_cases
from tree2code.verification.input_formats import Sample
from tree2code.verification.report import MAX_MISMATCHES, Mismatch, Report
from tree2code.verification.runner import BatchResult, Runner


class Verifier:
    """Verifies the files of one model. It is thread-safe, and builds each set of cases once."""

    def __init__(self, sample: Sample | None = None) -> None:
        self.sample = sample
        self._cases: dict[object, Cases] = {}
        self._lock = threading.Lock()

    def get_cases(self, program: Program[Any]) -> Cases:
        key = tuple(program.function_kinds), program.options.number_type
        with self._lock:
            if key not in self._cases:
                self._cases[key] = build_cases(program.tree, *key, program.get_rules)
            return self._cases[key]

    def verify_program(
        self, program: Program[Any], runner_context: AbstractContextManager[Runner]
    ) -> Report:
        """The runner is opened first, so that compilation overlaps with building the cases."""
        report = Report()
        try:
            with runner_context as runner:
                try:
                    for result in runner.run_cases(self.get_cases(program), self.sample):
                        record_result(report, program.tree, result)
                finally:
                    report.runner, report.diagnostics = runner.version, list(runner.diagnostics)
        except RunnerUnavailableError as error:
            report.not_run = str(error)
        except ExecutionError as error:
            report.failure = str(error)
        return report


def record_result(report: Report, tree: Tree, result: BatchResult) -> None:
    """Expected values come from routing the rows through the unmerged tree."""
    batch = result.batch
    terminal_nodes = (result.converted_batch or batch).route_rows(tree).tolist()
    report.n_inputs += batch.row_count
    for entry_point, node_outputs, actual_values, decode in result.predictions:
        expected_values = list(map(node_outputs.__getitem__, terminal_nodes))
        if actual_values == expected_values:
            continue
        for row, (expected, actual) in enumerate(zip(expected_values, actual_values, strict=True)):
            if expected == actual:
                continue
            report.n_mismatches += 1
            if len(report.mismatches) < MAX_MISMATCHES:
                path = _describe_path(tree, terminal_nodes[row])
                values = batch.get_row(tree, row), decode(expected), decode(actual)
                report.mismatches.append(Mismatch(*values, path, entry_point, batch.input_format))


def _describe_path(tree: Tree, node: int) -> list[str]:
    if tree.table_rules:
        return [f"rule {tree.rule_ids[node]}: {Explainer(tree).explain_node(node)}"]
    return [condition.describe() for condition in get_path_conditions(tree, node)]
