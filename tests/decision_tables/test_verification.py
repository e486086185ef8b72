"""The cases that are built from a table's rules catch an edit that changes a result."""

import re

import pytest

import tree2code
from tests.decision_tables.random_tables import generate_table

EDITS = [
    *((" <= ", " < "), (" < ", " <= "), (" >= ", " > "), (" > ", " >= ")),
    *((" == ", " != "), (" != ", " == "), (" and ", " or "), (" not in ", " in ")),
    *(('"red"', '"blue"'), ('"gray"', '"green"'), ('"high"', '"low"'), ("None", '"low"')),
    *(("2:", "3:"), ("1:", "0:")),
]


def iterate_edited_sources(source):
    start = source.index('"""\n', source.index("def predict("))
    end = source.find("\n\n\n", start)
    for old, new in EDITS:
        for match in re.compile(re.escape(old)).finditer(source, start, end):
            yield source[: match.start()] + new + source[match.end() :]


def is_caught(model, predict):
    try:
        tree2code.testing.assert_matches(model, predict)
    except tree2code.Disagreement:
        return True
    return False


@pytest.mark.parametrize(
    "seeds",
    [range(12), pytest.param(range(12, 90), marks=pytest.mark.long)],
    ids=["quick", "long"],
)
def test_cases_catch_each_edit_that_changes_a_result(directory, seeds):
    edit_count, missed = 0, []
    for seed in seeds:
        policy = ("first", "unique", "priority")[seed % 3]
        table = generate_table(seed, policy, kinds=("number", "text", "boolean"))
        model = tree2code.compile_table(table.write_csv(directory / "rules.csv"))
        expected = model.predict(rows := table.list_inputs())
        for source in iterate_edited_sources(tree2code.emit(model, "python")):
            exec(source, module := {})
            edit_count += 1
            predict = module["predict"]
            if not is_caught(model, predict) and list(map(predict, rows)) != expected:
                missed.append(seed)
    assert edit_count > 100
    assert missed == []
