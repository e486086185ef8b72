"""One of our figures beside a peer's, and the scikit-learn trees that both sides run."""

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from tests.benchmarks import workloads
from tests.benchmarks.measurement import format_duration

HEADING = ("Work", "Peer", "Peer's figure", "Ours", "Ratio", "Target", "Met")


def format_comparison(work, peer, peer_value, our_value, target=None, unit=format_duration):
    """A row of the report. Lower figures are better, so a ratio above 1 is in our favour."""
    ratio = peer_value / our_value
    status = ("", "") if target is None else (f"{target}x", "yes" if ratio >= target else "no")
    return (work, peer, unit(peer_value), unit(our_value), f"{ratio:.2f}x", *status)


def validate_predictions(expected, our_value, **peers):
    """Only peers may differ on a few rows, as they round thresholds unlike scikit-learn."""
    for side, predictions, allowed in [
        ("tree2code", our_value, 0),
        *((*p, 0.001) for p in peers.items()),
    ]:
        mismatch_count = np.count_nonzero(
            np.asarray(predictions, object) != np.asarray(expected, object)
        )
        if mismatch_count > allowed * len(expected):
            raise RuntimeError(f"{side} differs on {mismatch_count:,} of {len(expected):,} rows")


def build_one_hot_pipeline(features, **options):
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=np.float32)
    texts = workloads.list_text_columns(features)
    numbers = [name for name in features if name not in texts]
    transformers = [
        (step, names) for step, names in [(encoder, texts), ("passthrough", numbers)] if names
    ]
    classifier = DecisionTreeClassifier(criterion="entropy", random_state=0, **options)
    return make_pipeline(make_column_transformer(*transformers), classifier)


def fit_pipeline(run, kind, leaves, rows, *, coded_labels=False):
    """A pipeline with this many leaves, and `rows` other rows from the same hidden tree."""
    training = max(run.choose_size(50_000, 2_000), 20 * leaves)
    table = workloads.generate_table(kind, training + rows, run.seed)
    labels = table.pop("label")
    labels = np.asarray(labels.cat.codes if coded_labels else labels)
    table = workloads.convert_categories(table)
    pipeline = build_one_hot_pipeline(table, max_leaf_nodes=leaves)
    pipeline.fit(table[:training], labels[:training])
    return pipeline, table[training:].reset_index(drop=True)


def describe_leaves(pipeline):
    return f"{pipeline[-1].get_n_leaves():,} leaves"
