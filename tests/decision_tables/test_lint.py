import json
from itertools import combinations

import pytest

import tree2code
from tests.decision_tables.tables import compile_text, lint_text, write_table
from tree2code.ir import coverage

AGES = "age,fee / [0..17],free / 18-64,full / 65+,half"


def list_messages(text, **options):
    return list(map(str, lint_text(text, **options)))


def test_gaps_between_bands():
    assert sorted(list_messages(AGES)) == [
        "gap: no rule matches 17 < age < 18, next to rows 2 and 3 (rules 1 and 2); "
        "for example age = 17.5",
        "gap: no rule matches 64 < age < 65, next to rows 3 and 4 (rules 2 and 3); "
        "for example age = 64.5",
        "gap: no rule matches age < 0, next to row 2 (rule 1); for example age = -1",
    ]
    assert [finding.example for finding in lint_text(AGES, integer="age")] == [{"age": -1}]
    assert lint_text(AGES.replace("fee /", "fee / >=0, /"), integer="age") == []
    assert lint_text(AGES, default="none") == []


def test_missing_values_unnamed_categories_and_times_of_day_are_no_gaps():
    assert lint_text("tier,kg,fee / gold,<5,a / gold,>=5,b / silver,-,c") == []
    assert lint_text("zone,fee / 1,a / 3,b") == []
    assert lint_text("day,rate / <=2026-03-31,old / >=2026-04-01,new") == []


def test_allowed_value_without_a_rule_is_a_gap():
    (finding,) = lint_text('tier,fee / "gold, silver, tin", / gold,a / silver,b')
    assert (finding.kind, finding.example) == ("gap", {"tier": "tin"})


def test_conflict():
    (finding,) = lint_text("tier,region,fee / gold,-,free / -,north,low")
    assert (finding.kind, finding.rows, finding.rules) == ("conflict", (2, 3), (1, 2))
    assert finding.example == {"tier": "gold", "region": "north"}


def test_unreachable_rules():
    assert list_messages("F,kg,fee / 1,<5,a / 2,>=5,b / 3,4..6,c / 4,(1..2),d", integer="kg") == [
        "unreachable: row 4 (rule 3) never decides: rows 2 and 3 (rules 1 and 2) take all its "
        "inputs; for example kg = 4",
        "unreachable: row 5 (rule 4) can never match: no value of kg satisfies its cell",
    ]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("a,<5,p / b,<5,p", [(1, 2)]),
        ("a,<5,p / a,5..9,p", [(1, 2)]),
        ("a,<5,p / a,>9,p", []),
        ("a,<5,p / b,<6,p", []),
        ("a,<5,p / b,<5,q", []),
        ("a,<5,p / -,-,p", [(1, 2)]),
        ("a,<5,p / -,<1,q / b,<5,p", []),
        ("a,<5,p / b,<1,q / b,<5,p", [(1, 3)]),
    ],
)
def test_mergeable_rules(rules, expected):
    findings = lint_text(f"x,kg,fee / {rules}", hit_policy="first")
    assert [finding.rules for finding in findings if finding.kind == "mergeable"] == expected


def build_pigeonhole_table(hole_count):
    """Every input matches a rule, and a proof of that takes exponential time."""
    pigeons, holes = range(hole_count + 1), [f"h{hole}" for hole in range(hole_count)]
    lines = [",".join([*(f"pigeon{pigeon}" for pigeon in pigeons), "result"])]
    for pair in combinations(pigeons, 2):
        lines += (",".join([*(h if p in pair else "-" for p in pigeons), "shared"]) for h in holes)
    return " / ".join(lines)


def test_analysis_past_the_limit_says_so(cli, monkeypatch):
    assert [f for f in lint_text(build_pigeonhole_table(4)) if f.kind != "mergeable"] == []
    monkeypatch.setattr(coverage, "MAX_ANALYSIS_STEPS", 100_000)
    table = write_table(build_pigeonhole_table(11))
    message = "limit: the search for gaps stopped at its limit of 100,000 steps"
    result = cli("lint", table)
    assert result.code == 1 and message in result.out
    result = cli("compile", table, "-o", "rules.json")
    assert result.code == 0 and message in result.err


def test_long_list_of_findings_is_truncated_and_says_so():
    findings = lint_text(" / ".join(["x,y", *(f"[{n}..{n}.5],r{n}" for n in range(150))]))
    assert [finding.kind for finding in findings] == ["gap"] * 100 + ["limit"]


def test_lint_command(cli):
    result = cli("lint", write_table(AGES), "--json", "--integer", "age")
    (finding,) = json.loads(result.out)
    assert result.code == 1
    assert finding | {"message": ""} == {
        **{"kind": "gap", "message": "", "rows": [2], "rules": [1], "example": {"age": -1}}
    }
    result = cli("lint", "rules.csv", "--default", "none")
    assert (result.code, result.out) == (0, "No findings in 3 rules, hit policy any.\n")


def test_compile_reports_gaps(cli, caplog):
    result = cli("compile", write_table(AGES), "-o", "fee.py")
    assert result.code == 0
    assert "gap: no rule matches 17 < age < 18" in result.err
    assert "Wrote fee.py" in result.err
    compile_text(AGES)
    assert "17 < age < 18" in caplog.text


def test_conflict_writes_nothing(cli, directory):
    table = write_table("tier,region,fee / gold,-,free / -,north,low")
    result = cli("compile", table, "-o", "fee.py")
    assert result.code == 2 and "--hit-policy first" in result.err
    assert not (directory / "fee.py").exists()


def test_unknown_keyword_is_rejected():
    with pytest.raises(TypeError, match="max_depth"):
        tree2code.lint_table(write_table(AGES), max_depth=3)
