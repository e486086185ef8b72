"""Datasets for the learner's tests, built without the reader."""

import numpy as np

from tree2code.tree import Dataset, Feature, FeatureKind


def build_dataset(labels, weights=None, **columns):
    """Text columns are categorical, with "" for a missing value. All others are numeric."""
    features, encoded = [], []
    for name, values in columns.items():
        values = np.asarray(values)
        if values.dtype.kind == "U":
            categories = sorted(set(values.tolist()) - {""})
            codes = {text: code for code, text in enumerate([*categories, ""])}
            features.append(Feature(name, FeatureKind.TEXT, tuple(categories)))
            encoded.append(np.array([codes[text] for text in values.tolist()], np.int16))
        else:
            features.append(Feature(name, FeatureKind.NUMBER))
            encoded.append(values.astype(float))
    classes, labels = np.unique(list(labels), return_inverse=True)
    weights = None if weights is None else np.asarray(weights, float)
    return Dataset(tuple(features), tuple(encoded), "y", tuple(classes.tolist()), labels, weights)


def generate_random_dataset(seed, weighting=None, max_rows=60):
    """Include ties, missing values, infinities, duplicate columns, and few or many classes."""
    random = np.random.default_rng(seed)
    row_count = int(random.integers(2, max_rows))
    columns = {}
    for index in range(random.integers(1, 5)):
        is_missing = random.random(row_count) < random.choice([0, 0, 0.2])
        if random.random() < 0.5:
            codes = random.integers(0, random.choice([2, 3, 5, 14]), row_count)
            columns[f"c{index}"] = np.where(is_missing, "", np.char.add("v", codes.astype(str)))
        else:
            values = random.normal(size=row_count).round(random.choice([0, 1, 6]))
            values[random.random(row_count) < 0.03] = random.choice([-np.inf, np.inf])
            columns[f"x{index}"] = np.where(is_missing, np.nan, values)
    if random.random() < 0.3:
        columns["duplicate"] = next(iter(columns.values()))
    class_count = random.choice([2, 2, 3, 5, 30])
    ranks = np.unique(next(iter(columns.values())), return_inverse=True)[1]
    signal = ranks * class_count // (ranks.max() + 1)
    is_noisy = random.random(row_count) < random.choice([0.1, 1])
    labels = np.where(is_noisy, random.integers(0, class_count, row_count), signal)
    weights = {
        None: None,
        "integer": random.integers(1, 5, row_count),
        "fractional": random.choice([0.1, 0.2, 0.3, 1 / 3, 2.5, np.pi], row_count),
    }[weighting]
    return build_dataset(labels, weights, **columns)


def generate_noisy_dataset(row_count, seed=0, noise=0.2):
    """Four rules on two of five columns decide the label, and then some labels are redrawn."""
    random = np.random.default_rng(seed)
    numbers = {name: random.random(row_count).round(4) for name in ("a", "b", "c")}
    texts = {name: random.choice(list("pqrs"), row_count) for name in ("d", "e")}
    labels = np.where(np.isin(texts["d"], ["p", "r"]), numbers["a"] > 0.3, numbers["a"] > 0.8)
    labels = np.where(random.random(row_count) < noise, random.integers(0, 2, row_count), labels)
    return build_dataset(labels, **numbers, **texts)


def generate_rare_dataset(row_count, seed=0):
    """About 3% of the rows are "yes": 25% in one region, and 1.2% outside it."""
    random = np.random.default_rng(seed)
    numbers = {name: random.random(row_count).round(3) for name in ("a", "b", "c")}
    plan = random.choice(list("pqrs"), row_count)
    probabilities = np.where((numbers["a"] > 0.7) & (plan == "q"), 0.25, 0.012)
    labels = np.where(random.random(row_count) < probabilities, "yes", "no")
    return build_dataset(labels, **numbers, plan=plan)
