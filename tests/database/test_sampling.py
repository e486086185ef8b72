"""Tables with more distinct rows than `max_rows`."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import tree2code
from tests.database.stores import assert_exact_counts, generate_orders
from tree2code.errors import InputError
from tree2code.pipeline import database_rows, database_training
from tree2code.tree import LEAF
from tree2code.tree.serialization import serialize_tree


def train_on_sample(table, max_rows, **options):
    relation = duckdb.connect().from_arrow(table)
    return tree2code.train(relation, max_rows=max_rows, **options)


def test_windowing_learns_every_row_and_counts_exactly(store, cli):
    table = generate_orders(4000)
    result = cli(
        "train", store.url, "--table", store.create_table(table), "--max-rows", 400, "-o", "m.json"
    )
    assert "scanned 4,000 rows" in result.err and "sample" in result.err
    model = tree2code.load("m.json")
    assert_exact_counts(model, table)
    assert model.evaluate(table).accuracy == 1


def test_frequent_duplicates_are_grouped_before_sampling(store):
    orders = generate_orders(3000, noise=0.1)
    table = orders.take([*range(3000), *[0, 1] * 2000])
    model = tree2code.train(store.url, table=store.create_table(table), max_rows=2000, max_depth=3)
    assert_exact_counts(model, table)
    reference = tree2code.train(table, max_depth=3).evaluate(table).accuracy
    assert model.evaluate(table).accuracy > reference - 0.02


def test_the_model_does_not_depend_on_the_row_order():
    table = generate_orders(20_000, noise=0.1)
    shuffled = table.take(np.random.default_rng(0).permutation(len(table)))
    first, second = (train_on_sample(rows, 2000, max_depth=6) for rows in (table, shuffled))
    assert serialize_tree(first.tree) == serialize_tree(second.tree)


@pytest.mark.parametrize(
    "options",
    [{"max_depth": 4}, {"prune": "error"}, pytest.param({"tune": True}, marks=pytest.mark.long)],
)
def test_noise_does_not_bias_the_tree(options):
    model = train_on_sample(generate_orders(50_000, noise=0.1), 4000, **options)
    assert model.evaluate(generate_orders(20_000, seed=1)).accuracy > 0.97


def test_a_rare_class_is_fetched_whole_and_weighted_as_in_the_table(monkeypatch):
    table, datasets = generate_orders(50_000, noise=0.1), []
    run_round = database_training._WindowTrainer._run_round

    def record_round(*arguments):
        result = run_round(*arguments)
        datasets.append(result.data.dataset)
        return result

    monkeypatch.setattr(database_training._WindowTrainer, "_run_round", record_round)
    train_on_sample(table, 2000)
    counts = np.unique_counts(np.sort(table["verdict"].to_numpy(False))).counts
    assert len(datasets) > 1
    for dataset in datasets:
        assert dataset.row_count <= 2000
        assert np.bincount(dataset.labels)[1] == table["verdict"].to_pylist().count("fraud")
        fractions = np.bincount(dataset.labels, dataset.weights) / dataset.weights.sum()
        assert sorted(fractions) == pytest.approx(sorted(counts / len(table)), abs=1e-3)


def test_the_distinct_rows_may_fit_once_an_identifier_is_excluded():
    table = generate_orders(20_000, noise=0.1).drop_columns("amount")
    table = table.add_column(0, "email", pa.array(f"user{n}@example.com" for n in range(20_000)))
    model, expected = train_on_sample(table, 2000), tree2code.train(table)
    assert serialize_tree(model.tree) == serialize_tree(expected.tree)
    assert list(model.left_out) == ["email"]


def test_weights_and_missing_labels_are_counted_over_the_whole_table(caplog):
    table = generate_orders(10_000, noise=0.1)
    weights = np.arange(10_000) % 4
    labels = pa.array([None, "", *table["verdict"].to_pylist()[2:]])
    table = table.set_column(3, "verdict", labels).add_column(0, "w", pa.array(weights))
    model = train_on_sample(table, 1000, weight="w", max_depth=3)
    assert_exact_counts(model, table.slice(2), weights[2:])
    assert caplog.messages == ["Skipped 2,501 rows with no label or a weight of 0."]
    invalid = table.set_column(0, "w", pa.array(np.where(np.arange(10_000) == 7, -1, 1)))
    with pytest.raises(InputError, match="weight in column 'w'"):
        train_on_sample(invalid, 1000, weight="w", max_depth=3)


def test_labels_that_differ_by_letter_case_are_counted_as_they_were_read():
    table = generate_orders(5000, noise=0.1)
    labels = [v.upper() if n % 9 == 0 else v for n, v in enumerate(table["verdict"].to_pylist())]
    retyped = table.set_column(3, "verdict", [labels])
    assert_exact_counts(train_on_sample(retyped, 2000, max_depth=2), table)
    assert_exact_counts(train_on_sample(retyped, 2000, max_depth=2, case_sensitive=True), retyped)


def test_min_leaf_counts_rows_of_the_table():
    model = train_on_sample(generate_orders(20_000, noise=0.1), 2000, min_leaf=500)
    assert model.tree.options["min_leaf"] == 500
    assert 500 <= model.tree.counts.totals[model.tree.feature == LEAF].min() < 1500


def test_an_integer_type_must_hold_the_rows_outside_the_sample():
    table = generate_orders(20_000)
    table = table.set_column(1, "age", pa.array([40_000, *table["age"].to_pylist()[1:]]))
    age = train_on_sample(table, 1000, max_depth=1).tree.features[1]
    assert "int32" in age.narrow_types and "int16" not in age.narrow_types


def test_a_tree_too_large_for_the_engine(monkeypatch):
    table = generate_orders(5000, noise=0.3)
    for module in (database_rows, database_training):
        monkeypatch.setattr(module, "MAX_ENGINE_LEAVES", 20)
    with pytest.raises(InputError, match=r"more than 20 leaves.*max_leaves"):
        train_on_sample(table, 1000)
    model, relation = tree2code.train(table, max_depth=6), duckdb.from_arrow(table)
    assert model.evaluate(relation).as_dict() == model.evaluate(table).as_dict()


def test_max_rows_must_allow_a_sample_of_every_class():
    with pytest.raises(InputError, match=r"max_rows must be at least \d+"):
        train_on_sample(generate_orders(1000), 10)
