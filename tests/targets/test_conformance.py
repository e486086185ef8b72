"""The contract of the Target protocol, for every target in the registry."""

import math
import random
from datetime import date, datetime
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tree2code
from tests.generators import generate_random_model, generate_table_model, train_random_model
from tests.support import skip_or_fail
from tests.targets import test_sizes
from tree2code.targets.provenance import read_provenance
from tree2code.targets.registry import TARGETS
from tree2code.tree import Feature, FeatureKind
from tree2code.tree.arrays import build_table_tree
from tree2code.tree.serialization import compute_model_hash
from tree2code.tree.table_rules import Cell, TableRule

# The other toolchains take a second or more for each run, so most of their cases are long tests.
FAST_TARGETS = ("python", "c", "sql")
ALL_TARGETS = pytest.mark.parametrize("target", TARGETS.values(), ids=list(TARGETS))
GENERATORS = {
    "trained": train_random_model,
    "tree": generate_random_model,
    "extended": partial(generate_random_model, extended=True),
    "table": generate_table_model,
}


def parametrize_cases(cases, is_quick):
    """Run each case on each target; `is_quick(target name, case)` picks the quick suite's part."""
    parameters = [
        pytest.param(
            target,
            case,
            id=f"{name}-{case}",
            marks=() if is_quick(name, case) else pytest.mark.long,
        )
        for name, target in TARGETS.items()
        for case in cases
    ]
    return pytest.mark.parametrize(("target", "case"), parameters)


def get_path(target):
    return Path(f"model{target.extensions[-1]}")


def assert_passes(report):
    if report.not_run:
        skip_or_fail(report.not_run)
    assert report.ok and report.n_inputs, str(report)


def assert_verifies(model, target, **options):
    assert_passes(*tree2code.write(model, get_path(target), reset="all", **options))


def verify_seeds(generator_name, seeds, target):
    for seed in seeds:
        rng, model = random.Random(seed), GENERATORS[generator_name](seed)
        options = {
            n: rng.random() < 0.3 for n in ("probabilities", "rule_id", "c_batch", "reasons")
        }
        options["probabilities"] &= not model.tree.table_rules
        print("seed", seed, options)
        assert_verifies(model, target, **options)


@ALL_TARGETS
@pytest.mark.parametrize("generator_name", GENERATORS)
def test_random_models_verify(directory, target, generator_name):
    seed_count = 60 if generator_name in ("trained", "tree") else 30
    verify_seeds(generator_name, range(seed_count if target.name in FAST_TARGETS else 2), target)


@pytest.mark.long
@ALL_TARGETS
@pytest.mark.parametrize("block", range(10))
@pytest.mark.parametrize("generator_name", GENERATORS)
def test_many_random_models_verify(directory, target, generator_name, block):
    """10,000 models for each fast target, and 120 for each other."""
    size = 250 if target.name in FAST_TARGETS else 3
    verify_seeds(generator_name, range(60 + block * size, 60 + (block + 1) * size), target)


def build_column_case(values, labels, inputs=None, expected=None, **options):
    model = tree2code.train(pd.DataFrame({"x": values, "y": labels}), features="x", **options)
    return model, {"x": inputs or values}, expected or labels


def build_syntax_case():
    texts = ['12" pan', "o'clock", "dir\\", "c\\temp", "*/", "??/", "{{ x }}", "${x}", "100%"]
    texts += ["晴朗", "two\nlines", "\\u000a", "__proto__", "Leeds, UK", "NA", "None", "007", "7"]
    return build_column_case(texts, texts[1:] + texts[:1])


def build_names_case():
    names = ["unit price", "unit-price", "Unit_Price", "2nd", "class", "int", "order", "errno"]
    names += ["label", "input", "größe", "天气", "type", "self", "constructor", "toString"]
    columns = {name: ["on" if name == active else "off" for active in names] for name in names}
    labels = [f"class {index % 3}" for index in range(len(names))]
    return tree2code.train(columns | {"y": labels}), columns, labels


def build_date_case():
    before_april = math.nextafter((date(2026, 4, 1) - date(1970, 1, 1)).days, 0)
    rules = [
        TableRule(1, ("old", 4.9), (Cell(0, ((-math.inf, before_april),)),)),
        TableRule(2, ("new", 5.0), (Cell(0, ((before_april, math.inf),)),), "*/ -- from April"),
        TableRule(0, None),
    ]
    tree = build_table_tree([Feature("valid_from", FeatureKind.DATE)], ["rate", "fee"], rules)
    days = ["2026-03-31", "2026-03-31T23:59:00", "2026-04-01", "2026-04-01 00:00", ""]
    return (
        tree2code.Model(tree),
        {"valid_from": days},
        [*[("old", 4.9)] * 2, *[("new", 5.0)] * 2, None],
    )


AROUND_FOUR = [math.nextafter(4, 0), 4.0, math.nextafter(4, 9)]
CITIES = ["Zürich", "ZÜRICH", "Zu\u0308rich", "bern", "BERN", "Basel"]
EDGE_CASES = {
    "threshold": lambda: build_column_case([2.5, 5.5], ["a", "b"], AROUND_FOUR, list("aab")),
    "float32": lambda: build_column_case([1700000001, 1700000003], ["a", "b"]),
    "digits": lambda: build_column_case([1234567.1, 1234567.3], ["a", "b"]),
    "missing": lambda: build_column_case(
        [1.5, 7.5, 8.5], list("abb"), ["", "NA", "2"], list("bba")
    ),
    "unseen": lambda: build_column_case(
        ["gas", "gas", "wood"], list("aab"), ["peat", ""], ["a", "a"]
    ),
    "syntax": build_syntax_case,
    "names": build_names_case,
    "exact": lambda: build_column_case(["rose", "Rose", "rosé", "rose "], list("abcd")),
    "letter_case": lambda: build_column_case(
        ["Zürich", "Bern"], ["a", "b"], CITIES, [*"aaabb", "other"], unseen="other"
    ),
    "integer_labels": lambda: build_column_case([0, 1, 2], [3, 8, 5], categorical="x"),
    "boolean_labels": lambda: build_column_case(["yes", "no"], [True, False]),
    "constant": lambda: build_column_case([1.5, 2.5], ["a", "a"]),
    "dates": build_date_case,
}


@parametrize_cases(
    EDGE_CASES,
    lambda name, case: name in FAST_TARGETS or case in ("syntax", "letter_case", "dates"),
)
def test_an_edge_case_gets_the_expected_labels(directory, target, case):
    model, columns, expected = EDGE_CASES[case]()
    assert repr(model.predict(columns)) == repr(expected)
    tree2code.write(model, get_path(target), verify=False, reasons=True)
    assert_passes(tree2code.verify(model, get_path(target), data=columns))


def test_a_native_date_is_its_calendar_day():
    days = [date(2026, 3, 31), datetime(2026, 3, 31, 23, 59), date(2026, 4, 1)]
    assert build_date_case()[0].rule_ids({"valid_from": days}).tolist() == [1, 1, 2]


def train_many_features_model(feature_count):
    rng = np.random.default_rng(0)
    columns = {f"x{i}": rng.normal(size=3000).round(3) for i in range(feature_count)}
    return tree2code.train(columns | {"y": rng.choice(["a", "b"], 3000)})


LARGE_MODELS = {
    "depth": cache(lambda: test_sizes.train_deep_model(1200)),
    "leaves": cache(lambda: test_sizes.train_large_model(52000)),
    "categories": cache(lambda: test_sizes.train_wide_model(5000)),
    "features": cache(lambda: train_many_features_model(300)),
}


@parametrize_cases(LARGE_MODELS, lambda name, case: case == "features" and name in FAST_TARGETS)
def test_a_large_model_verifies(directory, target, case):
    assert_verifies(LARGE_MODELS[case](), target, rule_id=True)


MUTATIONS = {
    "threshold": ("7.5", "7.500000000000001"),
    "category": ("carton", "carbon"),
    "label": ("heavy", "heady"),
    "reason": ("kind = crate", "kind = tube"),
}


@parametrize_cases(MUTATIONS, lambda name, case: name in FAST_TARGETS or case == "threshold")
def test_verify_detects_a_mutation(directory, target, case):
    table = {"kind": ["carton", "crate"] * 2, "kg": [7.25, 7.25, 7.75, 7.75]}
    model, path = (
        tree2code.train(table | {"y": ["light", "bulky", "heavy", "bulky"]}),
        get_path(target),
    )
    tree2code.write(model, path, verify=False, reasons=case == "reason")
    text, (old, new) = path.read_text(encoding="utf-8"), MUTATIONS[case]
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")
    report = tree2code.verify(model, path)
    if report.not_run:
        skip_or_fail(report.not_run)
    assert report.failed
    if case == "threshold":
        assert (report.mismatches[0].expected, report.mismatches[0].actual) == ("heavy", "light")


@ALL_TARGETS
def test_it_writes_the_listed_files_with_provenance(directory, target, weather):
    path = get_path(target)
    tree2code.write(weather, path, tests=True, rule_id=True, verify=False)
    expected = [*target.list_output_paths(path), target.get_test_path(path)]
    assert sorted(file.name for file in directory.iterdir()) == sorted(p.name for p in expected)
    for file in expected:
        provenance = read_provenance(file)
        assert provenance.model_hash == compute_model_hash(weather.tree)
        assert provenance.parse_options(target.options_type).rule_id


@ALL_TARGETS
def test_check_accepts_the_output_and_rejects_an_edit(cli, target, weather):
    weather.save("model.json")
    path = get_path(target)
    assert cli("emit", "model.json", "-o", path, "--probabilities", "--no-verify").code == 0
    assert cli("emit", "model.json", "-o", path, "--check").code == 0
    path.write_text(path.read_text(encoding="utf-8") + "\n", encoding="utf-8")
    assert cli("emit", "model.json", "-o", path, "--check").code == 1


@ALL_TARGETS
def test_a_language_is_named_by_its_name_or_its_extension(target, weather):
    assert tree2code.emit(weather, target.name) == tree2code.emit(weather, target.extensions[0][1:])


@ALL_TARGETS
def test_without_its_toolchain_a_check_is_never_reported_as_passed(
    directory, target, weather, monkeypatch
):
    for name in ("PATH", "CC", "JAVA_HOME", "DOTNET_ROOT"):
        monkeypatch.setenv(name, "")
    (report,) = tree2code.write(weather, get_path(target))
    is_embedded = target.name in ("python", "sql")
    assert (report.ok, bool(report.not_run)) == (is_embedded, not is_embedded)
