"""Deep, wide and large trees give working code whose size is linear in the tree."""

import numpy as np
import pytest

import tree2code
from tests.hosts import STRICT_C, assert_verifies
from tests.support import find_program, run_program


def train_deep_model(n):
    return tree2code.train({"n": range(1, n + 1), "y": ["odd", "even"] * (n // 2)}, features=["n"])


def train_deep_categorical_model(n):
    """Each split separates one category, so every level negates or lists categories."""
    rng = np.random.default_rng(0)
    columns = {f"c{i}": np.where(np.arange(n + 1) == i, "on", "off") for i in range(n)}
    return tree2code.train(columns | {"y": [*rng.choice(["a"], n), "calm"]})


def train_wide_model(n):
    table = {"code": [f"c{i}" for i in range(n)] * 2, "x": [0] * n + [1] * n}
    labels = [f"y{i % 7}" for i in range(n)] + [f"y{i % 5}" for i in range(n)]
    return tree2code.train(table | {"y": labels}, features=["code", "x"])


def train_large_model(n):
    rng = np.random.default_rng(0)
    columns = {f"x{i}": rng.normal(size=n).round(5) for i in range(4)}
    return tree2code.train(columns | {"y": rng.choice(["a", "b", "c"], n)})


@pytest.mark.parametrize(
    ("train_model", "size", "has_size"),
    [
        (train_deep_model, 1200, lambda model: model.depth > 1000),
        (train_deep_categorical_model, 500, lambda model: model.depth == 500),
        (train_wide_model, 5000, lambda model: len(model.tree.get_children(0)) == 5000),
        (train_large_model, 52000, lambda model: model.n_leaves >= 20000),
    ],
)
def test_any_size_works_and_grows_linearly(directory, train_model, size, has_size):
    model, quarter = train_model(size), train_model(size // 4)
    assert has_size(model)
    assert_verifies(model, directory, rule_id=train_model is not train_large_model, c_batch=True)
    run_program(find_program("clang"), "-std=c99", *STRICT_C, "-fsyntax-only", "model.c")
    for language in ("python", "c", "sql"):
        full_ratio, quarter_ratio = (
            len(tree2code.emit(m, language)) / m.tree.node_count for m in (model, quarter)
        )
        assert full_ratio < 1.3 * quarter_ratio, language
