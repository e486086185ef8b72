import json

import numpy as np
import pytest
from sklearn import metrics

import tree2code
from tests.training.datasets import build_dataset, generate_noisy_dataset
from tree2code.errors import InputError
from tree2code.options.training import TrainingOptions
from tree2code.training.evaluation import cross_validate, evaluate_predictions, select_rows


@pytest.mark.parametrize("is_weighted", [False, True])
def test_scores_agree_with_scikit_learn(is_weighted):
    random = np.random.default_rng(0)
    actual, predicted = random.integers(0, 30, (2, 3000), np.int8)
    weights = random.random(3000) if is_weighted else None
    scores = evaluate_predictions(actual, predicted, range(30), weights)
    arguments = {"y_true": actual, "y_pred": predicted, "sample_weight": weights}
    precision, recall, _, support = metrics.precision_recall_fscore_support(
        **arguments, average=None
    )
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(**arguments))
    assert scores.baseline == pytest.approx(support.max() / support.sum())
    assert np.allclose(scores.confusion, metrics.confusion_matrix(**arguments))
    assert np.allclose(
        [scores.precision, scores.recall, scores.support], [precision, recall, support]
    )


def test_undefined_scores_are_null_in_json():
    scores = evaluate_predictions(np.array([0, 0, 1]), np.array([0, 2, 0]), ("a", "b", "c"), None)
    assert json.loads(json.dumps(scores.as_dict(), allow_nan=False)) == {
        "rows": 3,
        "accuracy": 1 / 3,
        "baseline": 2 / 3,
        "classes": [
            {"label": "a", "precision": 0.5, "recall": 0.5, "support": 2},
            {"label": "b", "precision": None, "recall": 0, "support": 1},
            {"label": "c", "precision": 0, "recall": None, "support": 0},
        ],
        "confusion": [[1, 0, 1], [1, 0, 0], [0, 0, 0]],
    }


def test_empty_input_is_rejected():
    with pytest.raises(InputError, match="no labeled rows"):
        evaluate_predictions(np.zeros(0, int), np.zeros(0, int), ("a",), None)


def test_held_out_accuracy_exposes_overfitting_and_ignores_row_order():
    data = generate_noisy_dataset(600, noise=0.4)
    plain, tuned = (cross_validate(data, TrainingOptions(tune=tune), 3) for tune in (False, True))
    assert plain.accuracy < 0.72 < tuned.accuracy < 0.84
    assert (plain.baseline, plain.folds) == (np.bincount(data.labels).max() / 600, 3)
    assert cross_validate(select_rows(data, np.arange(600)[::-1]), TrainingOptions(), 3) == plain


def test_held_out_rows_are_excluded_from_training():
    data = build_dataset(range(12), x=range(12))
    assert cross_validate(data, TrainingOptions(balanced=True), 12).accuracy == 0


@pytest.mark.parametrize("fold_count", [1, 0, 2.5, True, 4])
def test_invalid_fold_count_is_rejected(fold_count):
    with pytest.raises(InputError, match=r"^cv\b"):
        tree2code.train({"x": [1, 2, 3], "y": list("aba")}, cv=fold_count)
