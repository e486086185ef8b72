"""Ten-fold accuracy and size of tuned trees on the twelve UCI tables, as docs/learning.md's table.

    python -m tests.benchmarks.accuracy [TABLE]...

Row i is in fold i % 10, as it was for the peers' figures in reference.csv.
"""

import csv
import gzip
import sys
import tempfile
from pathlib import Path
from statistics import fmean, geometric_mean

import tree2code
from tests.support import UCI, get_shared_path, get_uci_path

FOLD_COUNT = 10
CONFIGURATIONS = {"`--tune`": {"tune": True}, "Plain ID3": {}}
PEERS = {"J48": "weka-j48", "scikit-learn": "sklearn-entropy", "YDF": "ydf-cart"}


def read_rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return list(csv.reader(file))


def write_rows(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def measure_accuracy(name, options, directory):
    """Return the mean accuracy and the mean leaf count over the folds."""
    header, *rows = read_rows(get_uci_path(name))
    accuracies, leaf_counts = [], []
    for fold in range(FOLD_COUNT):
        training = [row for index, row in enumerate(rows) if index % FOLD_COUNT != fold]
        model = tree2code.train(
            write_rows(directory / "training.csv", [header, *training]), **options
        )
        held_out = write_rows(directory / "held-out.csv", [header, *rows[fold::FOLD_COUNT]])
        accuracies.append(model.evaluate(held_out).accuracy)
        leaf_counts.append(model.n_leaves)
    return fmean(accuracies), fmean(leaf_counts)


def read_reference_scores():
    """Return the accuracy and the count of non-empty leaves, by table and learner."""
    _, *rows = read_rows(get_shared_path("uci/reference.csv"))
    return {
        (table, learner): (float(accuracy), float(reached or leaf_counts))
        for table, learner, _, accuracy, leaf_counts, reached in rows
    }


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def run_benchmark(names):
    peers, results = read_reference_scores(), []
    print_row("Table", *CONFIGURATIONS, *PEERS)
    print_row("---", *["---:"] * (len(CONFIGURATIONS) + len(PEERS)))
    with tempfile.TemporaryDirectory() as directory:
        for name in names:
            scores = [
                measure_accuracy(name, options, Path(directory))
                for options in CONFIGURATIONS.values()
            ]
            scores += [peers[name, learner] for learner in PEERS.values()]
            results.append(scores)
            print_row(
                name, *(f"{accuracy:.1%} ({leaf_counts:,.0f})" for accuracy, leaf_counts in scores)
            )
    by_learner = list(zip(*results, strict=True))
    print_row("**Mean accuracy**", *(f"{fmean(a for a, _ in scores):.2%}" for scores in by_learner))
    j48 = geometric_mean(peers[name, PEERS["J48"]][1] for name in names)
    sizes = (
        geometric_mean(leaf_counts for _, leaf_counts in scores) / j48 for scores in by_learner
    )
    print_row("**Leaves, relative to J48**", *(f"{size:.2f}" for size in sizes))


if __name__ == "__main__":
    run_benchmark(sys.argv[1:] or UCI)
