"""Arrow and the `json` module read JSON Lines alike."""

import json
import random
from contextlib import suppress

import pytest

from tests.data.samples import (
    corrupt_bytes,
    decode_dataset,
    fit_tree,
    generate_rows,
    read_table,
    run_prediction,
)
from tree2code.data.readers import json_records
from tree2code.data.readers.registry import open_table
from tree2code.errors import InputError
from tree2code.options.data import ReadOptions
from tree2code.options.training import TrainingOptions
from tree2code.training.trainer import train_tree

LINES = [json.dumps(row) for row in generate_rows(30)]
EDGE_CASE_VALUES = [
    *("null", "true", "3", "-0", "2.5", "1e999", "NaN", "Inf", "9007199254740993", "9" * 30),
    *(
        '"7"',
        '""',
        '"\\udc00"',
        '"\\u0000"',
        "[1]",
        '{"a": 1}',
        '1, "id": 2',
        '1, "new": 2',
        '"},{"',
        '[{"a": 1},{"a": 2}]',
    ),
]


def mutate_lines(rng):
    lines, index = list(LINES), rng.randrange(len(LINES))
    if rng.random() < 0.3:
        return corrupt_bytes("\n".join(lines).encode(), rng)
    if rng.random() < 0.2:
        lines[index] = rng.choice(["", "null", "{}", lines[0] * 2, lines[0].replace(",", ",\n")])
    else:
        record = json.loads(lines[index])
        record[rng.choice(list(record))] = "ODD"
        lines[index] = json.dumps(record).replace('"ODD"', rng.choice(EDGE_CASE_VALUES))
    return rng.choice(["\n", "\r\n"]).join(lines)


def get_outcome(path):
    try:
        training = read_table(path)
        tree = train_tree(training.dataset, TrainingOptions())
        return (
            decode_dataset(training),
            training.excluded_columns,
            training.diagnostics,
            run_prediction(path, tree)[1],
        )
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("is_document", [False, True])
def test_arrow_and_json_parsers_agree(is_document, save, monkeypatch):
    monkeypatch.setattr(json_records, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(json_records, "HEAD_RECORDS", 5)
    rng, arrow_count = random.Random(0), 0
    for _ in range(150 if is_document else 300):
        content = mutate_lines(rng)
        content = content.encode() if isinstance(content, str) else content
        if is_document:
            content = b"[\n" + content.replace(b"\n", b",\n") + b"\n]\n"
        path = save(content, "table.json")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(json_records, "_read_with_arrow", lambda *_: None)
            expected = get_outcome(path)
        assert get_outcome(path) == expected, path.read_bytes()
        with suppress(InputError), open_table(path, ReadOptions()) as table:
            arrow_count += not isinstance(next(table.get_loaders([0]))().columns[0], list)
    assert arrow_count > (10 if is_document else 20)


def test_last_key_that_is_mostly_null_is_still_the_default_target(save):
    rows = [{"x": n % 4, "k": n % 3, "y": None if n % 3 else "ab"[n % 2]} for n in range(30)]
    assert read_table(save("\n".join(map(json.dumps, rows)), "table.jsonl")).dataset.target == "y"


@pytest.mark.parametrize("integer", [9_999_999_999, 10**10, 123456789012345, 2**53 + 1])
def test_predicting_keeps_the_digits_of_an_integer_among_fractions(save, integer):
    path = save(f'{{"x": 2.5, "k": "a"}}\n{{"x": {integer}, "k": "b"}}\n', "table.jsonl")
    text, _ = run_prediction(path, fit_tree({"k": ["a", "b"], "y": [1, 2]}))
    assert text.decode() == f"x,k,prediction\n2.5,a,1\n{integer},b,2\n"
