"""Models and options that the C tests share."""

import math
from datetime import date

import numpy as np

import tree2code
from tests.generators import generate_random_model, generate_table_model, train_random_model
from tree2code.tree import Feature, FeatureKind
from tree2code.tree.arrays import build_table_tree
from tree2code.tree.dates import encode_date
from tree2code.tree.table_rules import DEFAULT_RULE_NUMBER, Cell, TableRule

ALL_OUTPUTS = {"probabilities": True, "rule_id": True, "c_batch": True, "reasons": True}


def train_sensor_model(*, is_integer=True, row_count=200, low=-900, high=900, **options):
    """Three numeric features, and the labels 3 and 8."""
    rng = np.random.default_rng(0)
    readings = {name: rng.integers(low, high, row_count) for name in ("heat", "tilt", "load")}
    noise = rng.integers(-300, 300, row_count)
    labels = np.where(readings["heat"] + noise > readings["tilt"], 3, 8)
    columns = {name: values if is_integer else values / 10 for name, values in readings.items()}
    return tree2code.train(columns | {"state": labels}, **options)


def write_random_models(weather, extension, seed_count=25):
    """Write m0 (the weather model), m1 and so on, and return the file names."""
    seeds = range(seed_count)
    models = [weather, *map(train_random_model, seeds), *map(generate_random_model, seeds)]
    jobs = [(model, ALL_OUTPUTS if index % 2 else {}) for index, model in enumerate(models)]
    jobs += [(generate_table_model(seed), {"c_batch": True}) for seed in seeds[::3]]
    jobs += [(generate_random_model(s, extended=True), {"c_style": "misra"}) for s in seeds[::3]]
    sensors = train_sensor_model(low=0, high=256)
    jobs += [
        (sensors, ALL_OUTPUTS | {"c_type": name}) for name in ("float", "int16", "int32", "uint8")
    ]
    file_names = [f"m{index}{extension}" for index in range(len(jobs))]
    for file_name, (model, options) in zip(file_names, jobs, strict=True):
        tree2code.write(model, file_name, verify=False, **options)
    return file_names


def build_table_model(features, output_names, rules):
    rules = [*rules, TableRule(DEFAULT_RULE_NUMBER, None)]
    return tree2code.Model(build_table_tree(features, output_names, rules))


def build_shipping_table():
    features = [
        Feature("country", FeatureKind.TEXT, ("DE", "FR", "US"), ignore_case=True),
        Feature("kg", FeatureKind.NUMBER),
        Feature("sent", FeatureKind.DATE),
    ]
    is_light = Cell(1, ((-math.inf, math.nextafter(5, 0)),))
    is_old = Cell(2, ((-math.inf, math.nextafter(encode_date(date(2026, 4, 1)), 0)),))
    rules = [
        TableRule(1, ("DHL", 4.9), (Cell(0, codes=(0, 1)), is_light, is_old), "Old */ tariff"),
        TableRule(2, ("UPS", 5.5), (Cell(0, codes=(2,), is_negated=True), is_light)),
    ]
    return build_table_model(features, ["carrier", "fee"], rules)
