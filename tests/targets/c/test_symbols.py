import re

import pytest

import tree2code
from tree2code.targets.c.symbols import build_symbol_table


def test_member_names_do_not_depend_on_column_order():
    table = {name: ["p", "q"] for name in ("unit price", "unit-price", "label", "input", "x")}
    members = []
    for columns in (table, dict(reversed(table.items()))):
        code = tree2code.emit(tree2code.train(columns | {"y": ["a", "b"]}), "c", name="m")
        members.append(sorted(re.findall(r"^    m_\w+ \w+;.*", code, re.MULTILINE)))
    assert members[0] == members[1]
    assert len(members[0]) == 5


def test_constants_of_different_features_do_not_collide(directory):
    table = {"age": ["group a", "group missing"], "age_group": ["a", "b"], "n": ["classes", "x"]}
    model = tree2code.train(table | {"y": ["missing", "Missing"]})
    assert all(tree2code.write(model, "m.c", probabilities=True))


def test_invalid_prefix_is_rejected(weather):
    with pytest.raises(tree2code.InputError, match="'my model' is not a valid C prefix"):
        tree2code.emit(weather, "c", name="my model")


@pytest.mark.parametrize(("text", "message"), [("a\0b", "NUL"), ("a" * 4096, "4,095 bytes")])
def test_text_that_c_cannot_express_is_rejected_but_has_a_symbol(text, message):
    model = tree2code.train({"x": [text, "c"], "y": ["a", "b"]})
    with pytest.raises(tree2code.InputError, match=message):
        tree2code.emit(model, "c")
    symbols = build_symbol_table(model.tree).categories["x"]
    assert (symbols[text].value, symbols["c"]) == (1, ("MODEL_X_C", 2))
