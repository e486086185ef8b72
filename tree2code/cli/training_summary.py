"""The summary that `train` prints."""

from collections.abc import Iterator

from tree2code.cli.text_table import align_columns, format_rate
from tree2code.formatting import (
    escape_text,
    format_count,
    format_label,
    format_list,
    format_options,
    format_percent,
)
from tree2code.options.training import TrainingOptions
from tree2code.pipeline.training import TrainingResult, get_hyperparameters
from tree2code.tree import FeatureKind
lazy from tree2code.training.evaluation import CrossValidationScore

KIND_HEADINGS = {
    FeatureKind.NUMBER: "numbers",
    FeatureKind.DATE: "dates",
    FeatureKind.TEXT: "categories",
    FeatureKind.INTEGER: "integer categories",
    FeatureKind.BOOLEAN: "booleans",
}
MAX_LISTED_COLUMNS = 100
MAX_LISTED_CLASSES = 30
BAR_WIDTH = 30


def describe_training(result: TrainingResult) -> str:
    tree, data = result.tree, result.data
    classes = format_list([escape_text(format_label(label)) for label in data.dataset.classes])
    rows = format_count((result.scan or data.dataset).row_count, "row")
    lines = [f"Read {rows} to predict {escape_text(tree.target)}: {classes}"]
    lines += [f"  {result.scan.describe_scan()}"] if result.scan else []
    for kind, heading in KIND_HEADINGS.items():
        if names := [escape_text(f.name) for f in tree.features if f.kind is kind]:
            lines.append(f"  {heading}: {format_list(names, MAX_LISTED_COLUMNS)}")
    lines += [f"  excluded {escape_text(name)}: {reason}" for name, reason in data.excluded_columns]
    lines += [f"  note: {message}" for message in data.diagnostics]

    lines.append(
        f"Learned {format_count(tree.leaf_count, 'leaf', 'leaves')}, depth {tree.depth}; "
        f"training accuracy {format_percent(result.accuracy)}"
    )
    if result.trade_off:
        lines.append(f"  tuning chose: {format_options(get_hyperparameters(tree))}")
        lines += _draw_trade_off(result)
    if result.cross_validation:
        lines += _describe_cross_validation(result.cross_validation)
    lines += [f"  note: {message}" for message in result.list_diagnostics()]
    return "\n".join(lines)


def _draw_trade_off(result: TrainingResult) -> Iterator[str]:
    """The bars span the range of the accuracies, so that small differences show."""
    options = TrainingOptions.from_values(result.tree.options)
    is_weighted = options.cost or options.resolved_metric != "accuracy"
    accuracies = [point.accuracy for point in result.trade_off]
    low, span = min(accuracies), (max(accuracies) - min(accuracies)) or 1
    yield f"    leaves  {'class-weighted ' * bool(is_weighted)}held-out accuracy"
    for leaf_count, accuracy, is_selected in result.trade_off:
        bar = "#" * (1 + round((accuracy - low) / span * (BAR_WIDTH - 1)))
        yield f"    {leaf_count:6,}  {accuracy:6.1%}  {bar}{'  <- chosen' * is_selected}"


def _describe_cross_validation(score: CrossValidationScore) -> Iterator[str]:
    yield (
        f"  held-out accuracy {format_percent(score.accuracy)} over {score.folds} folds; "
        f"the majority-class baseline is {format_percent(score.baseline)}"
    )
    rows, labels = [["class", "precision", "recall"]], list(score.recall)
    if len(labels) > MAX_LISTED_CLASSES:
        rows[0][0] = f"the {MAX_LISTED_CLASSES} classes of lowest recall"
        labels = sorted(labels, key=lambda label: score.recall[label] or 0)[:MAX_LISTED_CLASSES]
    for label in labels:
        rates = map(format_rate, (score.precision[label], score.recall[label]))
        rows.append([escape_text(format_label(label)), *rates])
    yield from (f"    {line}" for line in align_columns(rows))
