"""Compare compiled tables with independent predicates, with zen-engine and with brute force."""

import datetime
import random
from itertools import combinations

import pytest
import zen

import tree2code
from tests.decision_tables.random_tables import (
    CATEGORIES,
    SHAPES,
    generate_large_inputs,
    generate_large_table,
    generate_table,
)
from tests.decision_tables.tables import assert_verifies_in_target, compile_text
from tests.hosts import load_python_module, predict_with_python
from tree2code.targets.registry import TARGETS

POLICIES = ("any", "unique", "first", "priority")


def compile_random_table(table, directory):
    return tree2code.compile_table(table.write_csv(directory / "rules.csv"))


@pytest.mark.parametrize("policy", POLICIES)
def test_model_and_python_agree_with_the_predicates(directory, policy):
    for seed in range(30):
        table = generate_table(seed, policy)
        model, rows = compile_random_table(table, directory), table.list_inputs()
        rule_ids = list(map(table.find_rule_id, rows))
        expected = list(map(table.get_label, rule_ids))
        assert model.rule_ids(rows).tolist() == rule_ids, seed
        assert model.predict(rows) == expected, seed
        assert predict_with_python(model, rows) == expected, seed
        if "boolean" not in table.kinds.values():  # its invalid values are not in `rows`
            assert (None in model.classes) == (0 in rule_ids), seed


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "seeds", [range(1), pytest.param(range(1, 4), marks=pytest.mark.long)], ids=["quick", "long"]
)
def test_every_target_agrees_with_the_interpreter(directory, target, seeds):
    for seed in seeds:
        index = seed + list(TARGETS).index(target)
        table = generate_table(100 + index, POLICIES[index % len(POLICIES)])
        model = compile_random_table(table, directory)
        assert_verifies_in_target(model, target, directory, table.list_inputs(), rule_id=True)


def test_first_hit_tables_agree_with_zen_engine(directory):
    """zen-engine has other rules for a missing value, and no date type in its cells."""
    for seed in range(25):
        table = generate_table(seed, "first", kinds=("number", "text", "boolean"))
        rows = [row for row in table.list_inputs() if None not in row.values()][::3]
        decision = zen.ZenEngine().create_decision(table.build_zen_model())
        expected = [decision.evaluate(row)["result"].get("result") for row in rows]
        assert predict_with_python(compile_random_table(table, directory), rows) == expected, seed


def parse_example(table, finding):
    return {
        name: datetime.date.fromisoformat(value) if value and table.kinds[name] == "date" else value
        for name, value in finding.example.items()
    }


def is_gap_candidate(row):
    return all(
        value in CATEGORIES if isinstance(value, str) else value is not None
        for value in row.values()
    )


@pytest.mark.parametrize("policy", POLICIES)
def test_lint_agrees_with_brute_force(directory, policy):
    kinds_seen = set()
    for seed in range(60):
        table = generate_table(seed, policy, allows_conflicts=True)
        findings = tree2code.lint_table(table.write_csv(directory / "rules.csv"))
        kinds_seen |= {finding.kind for finding in findings}
        by_kind = {
            k: [f for f in findings if f.kind == k] for k in ("conflict", "gap", "unreachable")
        }
        rows = table.list_inputs()
        matches = list(map(table.list_matches, rows))

        pairs = {*combinations(numbers, 2) for numbers in matches if policy in ("any", "unique")}
        if policy == "any":
            pairs = {(a, b) for a, b in pairs if table.get_label(a) != table.get_label(b)}
        assert sorted(finding.rules for finding in by_kind["conflict"]) == sorted(pairs), seed
        for finding in by_kind["conflict"]:
            assert {*finding.rules} <= {*table.list_matches(parse_example(table, finding))}, seed

        has_gap = any(is_gap_candidate(row) and not m for row, m in zip(rows, matches, strict=True))
        assert bool(by_kind["gap"]) == has_gap, seed
        for finding in by_kind["gap"]:
            example = parse_example(table, finding)
            assert is_gap_candidate(example) and not table.list_matches(example), seed

        # Where rules conflict, each of them counts as deciding.
        deciding = {numbers[0] for numbers in matches if numbers}
        if policy in ("any", "unique"):
            by_label = ({table.get_label(n): n for n in reversed(m)} for m in matches)
            deciding = {*firsts.values() for firsts in by_label}
        unreachable = {finding.rules[0] for finding in by_kind["unreachable"]}
        assert unreachable == set(range(1, len(table.rules) + 1)) - deciding, seed

        for finding in findings:
            assert finding.rows == tuple(number + 2 for number in finding.rules)
            if finding.kind == "mergeable":
                assert_merge_keeps_results(table, matches, *finding.rules)
    assert kinds_seen >= {"gap", "unreachable", "mergeable"}


def assert_merge_keeps_results(table, matches, first, second):
    """The merged rule takes the position of one of the two."""
    assert table.get_label(first) == table.get_label(second)
    if table.policy != "first":
        return
    expected = [table.get_label(min(numbers, default=0)) for numbers in matches]
    assert any(
        expected
        == [
            table.get_label(min((kept if n in (first, second) else n for n in m), default=0))
            for m in matches
        ]
        for kept in (first, second)
    )


def count_function_lines(model):
    """Count the lines of `predict`, which is all that grows with the rules."""
    source = tree2code.emit(model, "python")
    start = source.index("def predict(")
    end = source.find("\n\n\n", start)
    return source[start : end if end > 0 else None].count("\n")


@pytest.mark.parametrize("shape", SHAPES)
def test_python_has_at_most_15_lines_per_rule(directory, shape):
    table = generate_large_table(0, 120, shape)
    model, rows = compile_random_table(table, directory), generate_large_inputs(0, 300)
    assert 120 < count_function_lines(model) <= 15 * 120
    expected = [table.get_label(table.find_rule_id(row)) for row in rows]
    assert list(map(load_python_module(model)["predict"], rows)) == expected


def test_sparse_boolean_table_gives_short_code(directory):
    """The plain tree of these rules is exponential."""
    generator, lines = random.Random(0), [",".join([*(f"flag{i}" for i in range(20)), "result"])]
    for number in range(40):
        cells = ["-"] * 20
        for column in generator.sample(range(20), 2):
            cells[column] = generator.choice(["true", "false"])
        lines.append(",".join([*cells, f"result{number}"]))
    model = compile_text(" / ".join(lines), hit_policy="first")
    assert count_function_lines(model) <= 5 * 40
    assert_verifies_in_target(model, "python", directory)
