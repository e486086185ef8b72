"""Compare the learner with the reference implementation, and test its determinism."""

import dataclasses
from typing import get_args

import numpy as np
import pytest

from tests.training.datasets import build_dataset, generate_random_dataset
from tests.training.reference_learner import describe_reference_tree, describe_tree
from tree2code import concurrency
from tree2code.options.training import Criterion, SplitKind, TrainingOptions
from tree2code.training import encoded_dataset
from tree2code.training.evaluation import select_rows
from tree2code.training.greedy import node_batch, split_selection
from tree2code.training.kernels import category_search, number_search
from tree2code.training.trainer import train_tree
from tree2code.tree import segments
from tree2code.tree.serialization import deserialize_tree, serialize_tree

LIMITS = (
    {},
    {},
    {"min_leaf": 3},
    {"max_depth": 2},
    {"max_leaves": 7},
    {"max_leaves": 4, "min_leaf": 2},
    {"prune": "error"},
    {"prune": "cost", "prune_strength": 0.02},
)


def draw_options(seed, **fixed):
    random = np.random.default_rng(seed)
    sampled = {
        "criterion": random.choice(get_args(Criterion)),
        "splits": random.choice(get_args(SplitKind)),
    }
    return TrainingOptions(search="greedy", **sampled | LIMITS[seed % len(LIMITS)] | fixed)


def assert_matches_reference(data, options):
    tree = deserialize_tree(serialize_tree(train_tree(data, options)))
    assert describe_tree(tree) == describe_reference_tree(data, options), options


@pytest.fixture
def tiny_batches(monkeypatch):
    """Make small datasets take the code paths of large ones."""
    monkeypatch.setattr(node_batch, "CHUNK_ROW_LIMITS", (16, 16))
    monkeypatch.setattr(split_selection, "BATCH_CELLS", 32)
    monkeypatch.setattr(encoded_dataset, "BLOCK_ROWS", 8)
    monkeypatch.setattr(encoded_dataset, "WORD_BITS", 12)
    monkeypatch.setattr(category_search, "MIN_JOINT_ROWS", 1)
    monkeypatch.setattr(category_search, "BLOCK_ROWS", 8)
    monkeypatch.setattr(number_search, "MIN_SAMPLED_POSITIONS", 1)
    monkeypatch.setattr(number_search, "STRIDE", 3)
    monkeypatch.setattr(segments, "NARROW_BITS", 8)
    monkeypatch.setattr(concurrency, "MIN_PARALLEL_CELLS", 0)


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("weighting", [None, "integer", "fractional"])
@pytest.mark.parametrize("splits", get_args(SplitKind))
@pytest.mark.parametrize("criterion", get_args(Criterion))
def test_tree_matches_the_reference(criterion, splits, weighting, balanced):
    first_seed = (
        1000 * get_args(Criterion).index(criterion)
        + 100 * get_args(SplitKind).index(splits)
        + 50 * balanced
    )
    for seed in range(first_seed, first_seed + 16):
        options = draw_options(seed, criterion=criterion, splits=splits, balanced=balanced)
        assert_matches_reference(generate_random_dataset(seed, weighting), options)


@pytest.mark.parametrize("weighting", [None, "fractional"])
def test_tree_matches_the_reference_across_batches_and_threads(tiny_batches, weighting):
    for seed in range(48):
        assert_matches_reference(
            generate_random_dataset(seed, weighting, max_rows=90), draw_options(seed)
        )


def test_joint_histograms_match_the_reference(tiny_batches):
    for seed in range(6):
        random = np.random.default_rng(seed)
        widths = random.permutation([1, 2, 2, 3, 4, 5])
        columns = {f"c{i}": random.choice(["", *"abcd"][-n:], 900) for i, n in enumerate(widths)}
        weights = random.random(900) + 0.5 if seed % 2 else None
        data = build_dataset(random.integers(0, 3, 900), weights, **columns)
        assert_matches_reference(data, TrainingOptions(max_depth=2))


def test_lowest_threshold_wins_a_tie_within_one_class():
    data = build_dataset("aaaabb", [1, 1, 1, 1e-13, 1, 1], x=range(6))
    assert train_tree(data, TrainingOptions()).threshold[0] == 2


@pytest.mark.parametrize("balanced", [False, True])
def test_integer_weight_equals_repeated_rows(balanced):
    for seed in range(60):
        data, options = (
            generate_random_dataset(seed, "integer"),
            draw_options(seed, balanced=balanced),
        )
        copies = select_rows(data, np.arange(data.row_count).repeat(data.weights.astype(int)))
        copies = dataclasses.replace(copies, weights=None)
        assert serialize_tree(train_tree(data, options)) == serialize_tree(
            train_tree(copies, options)
        )


@pytest.mark.parametrize("weighting", [None, "fractional"])
def test_model_is_independent_of_row_order(weighting):
    for seed in range(60):
        data, options = (
            generate_random_dataset(seed, weighting),
            draw_options(seed, balanced=seed % 3 == 0),
        )
        shuffled = select_rows(data, np.random.default_rng(seed).permutation(data.row_count))
        assert serialize_tree(train_tree(data, options)) == serialize_tree(
            train_tree(shuffled, options)
        )


def test_model_is_independent_of_thread_count(tiny_batches, monkeypatch):
    for seed in range(16):
        data, models = generate_random_dataset(seed, "fractional", max_rows=150), set()
        for thread_count in (1, 4):
            monkeypatch.setattr(concurrency, "get_thread_count", lambda n=thread_count: n)
            models.add(serialize_tree(train_tree(data, draw_options(seed))))
        assert len(models) == 1
