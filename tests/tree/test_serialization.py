import json
import random
from pathlib import Path

import pytest

import tree2code
from tests.generators import generate_random_model, generate_table_model
from tests.support import assert_passes_within_limits
from tree2code.tree.serialization import FORMAT_VERSION, deserialize_tree, serialize_tree

MODELS_DIRECTORY = Path(__file__).parent / "models"
INVALID_VALUES = (
    None,
    True,
    -1,
    0,
    1,
    2,
    7,
    2**31,
    10**400,
    0.5,
    1e308,
    "",
    "x",
    "\ud800",
    [],
    [[]],
    {},
)


def generate_model(seed):
    return (
        generate_table_model(seed) if seed % 4 == 3 else generate_random_model(seed, seed % 4 == 2)
    )


def test_serialization_round_trips():
    for seed in range(200):
        text = serialize_tree(generate_model(seed).tree)
        assert serialize_tree(deserialize_tree(text)) == text


def test_each_format_version_has_a_saved_model():
    versions = {json.loads(path.read_bytes())["version"] for path in MODELS_DIRECTORY.iterdir()}
    assert versions == set(range(1, FORMAT_VERSION + 1))


@pytest.mark.parametrize("name", ["version-1.json", "version-2.json"])
def test_a_saved_tree_opens_whole(name):
    path = MODELS_DIRECTORY / name
    model = tree2code.load(path)
    rows = [
        {"plan": " gold", "spend": "1.200,5", "tier": 1, "late": "Y"},
        {"plan": "basic", "spend": "10,5", "tier": 2, "late": "n"},
        {"plan": "basic", "spend": None, "tier": 2, "late": "n"},
        {"plan": "trial", "spend": "3", "tier": 3, "late": "y"},
        {"plan": "other", "spend": "3", "tier": 3, "late": "y"},
        {"plan": "TRIAL", "spend": "3", "tier": 3, "late": "y"},
    ]
    upper_case_label = "review" if name == "version-1.json" else "drop"
    assert model.predict(rows) == ["call", "drop", "keep", "drop", "review", upper_case_label]
    assert serialize_tree(model.tree) == path.read_text(encoding="utf-8")


def test_a_saved_decision_table_opens_whole():
    path = MODELS_DIRECTORY / "version-2-table.json"
    model = tree2code.load(path)
    rows = {
        "country": ["de", "DE", "US", "FR", "US"],
        "kg": [4.99, 5, 1, 1, None],
        "sent": ["2026-03-31", "2026-04-01", "2026-03-31", "2026-04-01", None],
    }
    assert model.predict(rows) == [
        ("post", 4.9),
        ("courier", 12.0),
        ("air", 30.0),
        ("post", 4.9),
        None,
    ]
    assert model.rule_ids(rows).tolist() == [1, 2, 5, 1, 0]
    assert serialize_tree(model.tree) == path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("keys", "value", "cause"),
    [
        (("version",), FORMAT_VERSION + 1, "upgrade tree2code"),
        (("format",), "other", "not a tree2code model"),
        (("nodes", "parent", 1), 1, "cycle"),
        (("nodes", "parent", 2), 5, "cycle"),
        (("nodes", "feature", 0), 99, "out of range"),
        (("nodes", "label", 0), "yes", "wrong type"),
        (("nodes", "members", 0), 1, "two branches"),
        (("nodes", "missing", 0), 3, "routes to no branch"),
        (("nodes", "count_rows", 0), -1, "row count"),
        (("nodes", "cut"), [], "entries"),
        (("classes",), ["no", 1], "wrong type"),
        (("features", 1, "name"), "outlook", "same name"),
    ],
)
def test_the_error_names_the_damage(weather, keys, value, cause):
    container = document = json.loads(serialize_tree(weather.tree))
    for key in keys[:-1]:
        container = container[key]
    container[keys[-1]] = value
    with pytest.raises(tree2code.InputError, match=cause):
        deserialize_tree(json.dumps(document))


def generate_damaged_model(seed):
    rng = random.Random(seed)
    text = serialize_tree(generate_model(seed).tree)
    if rng.random() < 0.2:
        index = rng.randrange(len(text))
        return text[:index] + rng.choice(["", "[" * 100_000, text[index + 1 :]])
    container = document = json.loads(text)
    while True:
        extra_keys = [[*document][-1]] * 2 if container is document else []
        key = rng.choice([*_list_keys(container), *extra_keys])
        if not (isinstance(container[key], list | dict) and container[key]) or rng.random() < 0.1:
            break
        container = container[key]
    if rng.random() < 0.15:
        del container[key]
    else:
        container[key] = rng.choice(INVALID_VALUES)
    return json.dumps(document)


def _list_keys(container):
    return container if isinstance(container, dict) else range(len(container))


def use_damaged_models(count):
    """Each model is either rejected, or its generated code agrees with it."""
    rejected_count = 0
    for seed in range(count):
        print(seed)
        try:
            model = tree2code.Model(deserialize_tree(generate_damaged_model(seed)))
            for view in ("text", "rules", "svg", *["dict"] * (not model.tree.table_rules)):
                model.show(view)
            for language in ("c", "sql"):
                tree2code.emit(model, language, probabilities=not model.tree.table_rules)
            module = {}
            exec(tree2code.emit(model, "python"), module)
            tree2code.testing.assert_matches(model, module["predict"])
        except tree2code.InputError:
            rejected_count += 1
    assert count / 2 < rejected_count < count


def test_a_damaged_model_works_or_is_rejected_within_limits():
    assert_passes_within_limits(use_damaged_models, 1500, seconds=300)
