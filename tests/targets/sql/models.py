"""Small models that several SQL tests share."""

import csv
import gzip
import random
from dataclasses import replace
from functools import cache

import numpy as np

import tree2code
from tests.generators import generate_random_model, generate_table_model
from tree2code.tree import FeatureKind

PARCELS = {
    "kg": [1.0, 2.0, 30.0, 40.0, 1.5, 35.0, 2.5],
    "zone": ["city", "city", "city", "city", "hill", "hill", "hill"],
    "vehicle": ["bike", "bike", "van", "van", "mule", "van", "mule"],
}

NUMBER_TYPES = ["double", "float", "integer", "decimal"]
COLUMN_TYPES = {
    FeatureKind.NUMBER: NUMBER_TYPES,
    FeatureKind.INTEGER: NUMBER_TYPES,
    FeatureKind.BOOLEAN: ["boolean", "boolean", *NUMBER_TYPES],
    FeatureKind.DATE: ["date", "timestamp"],
    FeatureKind.TEXT: [],
}


def generate_model(seed):
    """Return a random decision table or a random tree with every kind of feature."""
    return generate_table_model(seed) if seed % 2 else generate_random_model(seed, extended=True)


def generate_options(model, seed, rename=frozendict()):
    """A dbt model is a statement whose table need not exist on the server."""
    rng, column_types = random.Random(seed), {}
    for feature in model.tree.features if rng.random() < 0.4 else ():
        types = NUMBER_TYPES if feature.numeric_aliases else COLUMN_TYPES[feature.kind]
        column_types[rename.get(feature.name, feature.name)] = rng.choice(
            [*types, "text", "exact-text"]
        )
    return {
        "probabilities": rng.random() < 0.3 and not model.tree.table_rules,
        "rule_id": rng.random() < 0.3,
        "reasons": rng.random() < 0.3,
        "sql_plain": rng.random() < 0.2,
        "sql_alias": rng.choice([None, None, "t", "order by"]),
        "dbt_ref": rng.choice([None, "t"]),
        "column_types": column_types,
        "rename": rename,
    }


@cache
def train_parcels_model():
    return tree2code.train(PARCELS)


@cache
def generate_customers(row_count=3000):
    rng = np.random.default_rng(0)
    tenure, monthly = rng.integers(0, 72, row_count), rng.uniform(20, 120, row_count).round(2)
    plan, failed = rng.choice(["basic", "Pro", "kids"], row_count), rng.random(row_count) < 0.3
    risk = monthly / 60 - tenure / 25 + 2 * failed + 2 * (plan == "basic")
    columns = {"tenure": tenure, "monthly": monthly, "plan": plan, "payment_failed": failed}
    columns["churned"] = risk + rng.normal(size=row_count) > 1
    return {name: values.tolist() for name, values in columns.items()}


@cache
def train_churn_model(splits="multiway"):
    return tree2code.train(generate_customers(), max_leaves=15, splits=splits, search="greedy")


def set_ignore_case(model, ignore_case):
    features = tuple(
        replace(feature, ignore_case=ignore_case and feature.kind is FeatureKind.TEXT)
        for feature in model.tree.features
    )
    return tree2code.Model(replace(model.tree, features=features))


def train_lookup_model(values, name="x"):
    """Return a model that predicts `is 0`, `is 1` and so on for `values`."""
    table = {name: values, "outcome": [f"is {index}" for index in range(len(values))]}
    is_text = any(isinstance(value, str) for value in values)
    return tree2code.train(table, **{"categorical" if is_text else "features": [name]})


def train_from_csv(directory, text, **options):
    path = directory / "table.csv"
    path.write_text(text, encoding="utf-8")
    return tree2code.train(path, **options)


def read_csv_text(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return file.read()


def read_text_columns(path):
    rows = list(csv.DictReader(read_csv_text(path).splitlines()))
    return {name: [row[name] for row in rows] for name in rows[0]}
