"""Score a model on a labeled table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tree2code.data.prediction_data import PredictionData
from tree2code.database.detection import is_database_source
from tree2code.options.training import EvaluationOptions
from tree2code.pipeline.prediction import read_rows
from tree2code.training.evaluation import Evaluation, evaluate_predictions, evaluate_rules
from tree2code.tree import Tree, route_rows
lazy from tree2code.pipeline.database_rows import RuleCounts, count_source_rules


def evaluate_tree(tree: Tree, data: Any, values: Mapping[str, Any]) -> Evaluation:
    """`values` holds the reader's options and `by_rule`."""
    by_rule = EvaluationOptions.from_values(values).by_rule
    read_values = {name: value for name, value in values.items() if name != "by_rule"}
    rows: RuleCounts | PredictionData
    if is_database_source(data, values):
        rows = count_source_rules(tree, data, values)
        nodes = rows.nodes
    else:
        rows = read_rows(tree, data, read_values, with_labels=True)
        nodes = route_rows(tree, rows.columns, rows.row_count)
    scores = evaluate_predictions(rows.labels, tree.predictions[nodes], rows.classes, rows.weights)
    scores = replace(scores, rows=rows.row_count)
    if not by_rule:
        return scores
    return replace(scores, rules=evaluate_rules(tree, nodes, rows.labels, rows.weights))
