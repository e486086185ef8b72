import math

import numpy as np
import pytest

from tests.support import get_uci_path
from tests.training.datasets import build_dataset, generate_noisy_dataset, generate_rare_dataset
from tree2code.data.training_data import read_training_data
from tree2code.options.data import ColumnOptions, ReadOptions
from tree2code.options.training import TrainingOptions
from tree2code.training.diagnostics import diagnose_tree
from tree2code.training.trainer import train_tree


def list_diagnostics(data, **options):
    return diagnose_tree(train_tree(data, TrainingOptions(**options)), data)


@pytest.mark.parametrize("weights", [None, [0.5, 0.5, 0.2, 9]])
def test_contradictory_rows_are_reported(weights):
    [message] = list_diagnostics(build_dataset("aabb", weights, x=[1, 1, 1, 2]))
    assert message.startswith("3 rows ")
    assert message.endswith("wrong for 1 row")


def test_impure_leaves_under_a_limit_are_not_contradictions():
    assert list_diagnostics(build_dataset("abab", x=range(4)), max_depth=1) == []


@pytest.mark.parametrize(("row_count", "noise"), [(200, 1), (600, 0.2), (30_000, 0.1)])
def test_overfitting_is_reported(row_count, noise):
    data = generate_noisy_dataset(row_count, noise=noise)
    [message] = list_diagnostics(data)
    assert "overfitting" in message
    assert "tune=True" in message
    assert list_diagnostics(data, prune="error") == []


@pytest.mark.parametrize("name", ["contact-lenses", "car", "mushroom", "iris"])
def test_clean_tables_get_no_diagnostic(name):
    assert (
        list_diagnostics(
            read_training_data(get_uci_path(name), ReadOptions(), ColumnOptions()).dataset
        )
        == []
    )


def test_class_that_is_never_predicted_is_reported_with_its_remedy():
    data = generate_rare_dataset(3000)
    [message] = list_diagnostics(data, max_depth=2, min_leaf=50)
    assert message == "the tree never predicts 'yes'; positive='yes' or cost favors it"
    assert list_diagnostics(data, max_depth=2, min_leaf=50, positive="yes") == []


@pytest.mark.parametrize(
    "values",
    [("", "moved", "price"), (math.nan, 3, 7), (0, 12.5, 80)],
    ids=["text", "missing", "zero"],
)
def test_likely_copy_of_the_target_is_reported(values):
    kinds = np.arange(200) % 3
    [message] = list_diagnostics(
        build_dataset(kinds > 0, x=np.arange(200) % 7, exit_reason=np.take(values, kinds))
    )
    assert message.startswith("'exit_reason' alone gives the label")
    assert message.endswith("ignore='exit_reason'")


def test_threshold_rule_is_not_reported_as_a_copy_of_the_target():
    age = np.arange(200) % 60
    assert list_diagnostics(build_dataset(age >= 18, age=age, x=np.arange(200) % 7)) == []
