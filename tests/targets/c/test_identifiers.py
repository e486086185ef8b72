"""A name or a value keeps its meaning when a model is retrained, or it no longer compiles."""

import random
import re
from dataclasses import replace

import pytest

import tree2code
from tests.hosts import run_c_program
from tree2code.targets.c.symbols import Interface

COLLISIONS = [
    ({"x": ["A", "b"]}, {"x": ["A", "a", "b"]}),
    ({"x": ["Self Employed", "b"]}, {"x": ["Self Employed", "self_employed", "b"]}),
    ({"age": ["group a", "b"]}, {"age": ["group a", "b"], "age_group": ["a", "c"]}),
    ({"age_group": ["a", "c"]}, {"age": ["group a", "b"], "age_group": ["a", "c"]}),
    ({"age": ["group missing", "b"]}, {"age": ["group missing", "b"], "age_group": ["a", "c"]}),
    ({"1a": ["p", "q"]}, {"1a": ["p", "q"], "x_1a": ["p", "q"]}),
    ({"x": ["p", "q"], "y": ["A", "b"]}, {"x": ["p", "q", "r"], "y": ["A", "b", "a"]}),
    ({"x": ["p", "q"], "y": ["a b", "c"]}, {"class a": ["b", "q"], "x": ["p", "q"], "y": ["a b"]}),
]


def train_model(columns, **options):
    columns = {"y": ["yes", "no"]} | columns
    table = {name: (values * 12)[:12] for name, values in columns.items()}
    features = [name for name in table if name != "y"]
    options |= {"features": features, "categorical": features, "case_sensitive": True}
    return tree2code.train(table, target="y", **options)


def get_meanings(model):
    """Return what each member and each constant denotes."""
    interface, meanings = Interface(model.tree, "m"), {}
    for member in interface.members:
        texts = [*member.feature.categories, "(missing)", "(unseen)"]
        meanings[member.name] = member.feature.name
        meanings |= {
            c: (member.feature.name, t) for c, t in zip(member.constants, texts, strict=True)
        }
    return meanings | {
        constant: label for label, constant in interface.outputs[0].constants.items()
    }


def assert_no_name_changes_meaning(old, new):
    before, after = get_meanings(old), get_meanings(new)
    assert {name: after.get(name, meaning) for name, meaning in before.items()} == before


@pytest.mark.parametrize(("old_columns", "new_columns"), COLLISIONS)
def test_like_keeps_every_name(directory, old_columns, new_columns):
    old = train_model(old_columns)
    train_model(new_columns, like=old).save("m.json")
    new = tree2code.load("m.json")
    assert get_meanings(old).items() < get_meanings(new).items()
    assert all(tree2code.write(new, "m.c"))


@pytest.mark.parametrize(("old_columns", "new_columns"), COLLISIONS)
def test_without_like_no_name_changes_meaning(old_columns, new_columns):
    assert_no_name_changes_meaning(train_model(old_columns), train_model(new_columns))


def test_version_1_names_survive_like():
    """A model without pinned names gives the plain name to the text that equals it."""
    columns = {"x": ["A", "a"], "age": ["group a", "b"], "age_group": ["a", "c"]}
    old = tree2code.Model(replace(train_model(columns).tree, identifiers={}))
    assert get_meanings(old)["M_X_A"] == ("x", "a")
    assert get_meanings(train_model(columns, like=old)) == get_meanings(old)


def test_names_survive_a_sequence_of_retrainings():
    rng = random.Random(0)
    names = ["age", "age_group", "Age", "age x", "1a", "x_1a", "class a"]
    texts = ["a", "A", "group a", "x group a", "group_a", "group missing", "missing", "a b", "b"]
    old = None
    for _ in range(60):
        columns = {name: rng.sample(texts, 3) for name in [*rng.sample(names, 3), "y"]}
        new = train_model(columns, like=old)
        if old:
            assert_no_name_changes_meaning(old, new)
            before, after = (
                {meaning: name for name, meaning in get_meanings(m).items()} for m in (old, new)
            )
            assert all(after.get(meaning, name) == name for meaning, name in before.items())
        old = new


def test_deleted_category_is_gone_and_its_value_is_not_reused(directory):
    model = train_model({"x": ["amber", "secret", "zinc"]})
    for categories in (["amber", "zinc"], ["amber", "new", "zinc"]):
        model = train_model({"x": categories}, like=model)
    model.save("m.json")
    tree2code.write(tree2code.load("m.json"), "m.h")
    assert not any("secret" in path.read_text().lower() for path in directory.iterdir())
    body = 'printf("%d %d %d", M_X_AMBER, M_X_ZINC, M_X_NEW);'
    assert run_c_program(directory, body, "m.h") == "1 3 4"


def test_diff_reports_a_name_that_no_longer_compiles(cli):
    train_model({"job": ["self-employed", "clerk"]}).save("old.json")
    train_model({"job": ["self-employed", "Self Employed", "clerk"]}).save("new.json")
    stdout = cli("diff", "old.json", "new.json").out
    assert re.search(r"C\b.* names of categories changed.*'self-employed'", stdout)
