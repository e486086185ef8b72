"""Apply a model to a table."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tree2code.database.detection import is_database_source, is_streamable
from tree2code.errors import InputError
from tree2code.formatting import escape_text, format_option
from tree2code.options.data import ReadOptions
from tree2code.options.database_source import SourceOptions
from tree2code.options.generation import ForceOptions
from tree2code.tree import Tree
lazy from tree2code.data.prediction_data import PredictionData, read_prediction_data
lazy from tree2code.data.prediction_output import PredictionSummary, write_predictions
lazy from tree2code.ir.reasons import Explainer
lazy from tree2code.pipeline.atomic_files import is_stream
lazy from tree2code.pipeline.database_rows import fetch_source_rows
lazy from tree2code.pipeline.file_ownership import open_result

# The reader's diagnostics. The CLI prints them; a program receives them as warnings.
logger = logging.getLogger("tree2code")


def resolve_source(
    trees: Sequence[Tree], data: Any, values: Mapping[str, Any], *, is_sample: bool = False
) -> tuple[Any, dict[str, Any]]:
    """Fetch the rows of a database source. Return the data and the options for `read_rows`."""
    source_values = SourceOptions.select_values(values)
    if is_database_source(data, values) and not is_streamable(data):
        data = fetch_source_rows(trees, data, values, is_sample=is_sample)
    elif values.get("table"):
        raise InputError(f"{format_option('table')} needs a database URL, such as sqlite:///FILE")
    return data, {name: value for name, value in values.items() if name not in source_values}


def read_rows(
    tree: Tree,
    data: Any,
    values: Mapping[str, Any],
    *,
    with_labels: bool = False,
    all_features: bool = False,
) -> PredictionData:
    """Read `data` by the model's column names and kinds. `values` holds the reader's options."""
    data, values = resolve_source([tree], data, values)
    rows = read_prediction_data(
        data, tree, ReadOptions(**values), with_labels=with_labels, all_features=all_features
    )
    for message in rows.diagnostics:
        logger.warning("%s", message)
    return rows


def predict_to_file(
    tree: Tree, data: Any, path: Path, values: Mapping[str, Any], *, explain: bool
) -> PredictionSummary:
    """Stream the rows with their predictions to `path`. `values` may also hold `force`."""
    if is_database_source(data, {}) and not is_streamable(data):
        raise InputError("predict reads files; to score a table, emit a query and run it there")
    extension = path.suffix.lower()
    if extension not in (".csv", ".parquet") and not is_stream(path):
        raise InputError(f"{escape_text(path)}: predictions are written as .csv or .parquet")
    with open_result(path, [data], force=ForceOptions.from_values(values).force) as file:
        summary = write_predictions(
            data,
            tree,
            ReadOptions.from_values(values),
            file,
            parquet=extension == ".parquet",
            explain=Explainer(tree).explain_node if explain else None,
        )
    return summary
