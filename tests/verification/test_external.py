"""`cases`, `verify --run` and `assert_matches` on dates, several outputs and no match."""

import csv
import json
import sys

import pytest

import tree2code
from tests.generators import generate_random_model, generate_table_model
from tests.hosts import load_python_module
from tests.support import WEATHER

PORT = """
import json, runpy, sys
module = runpy.run_path("m.py")
for line in sys.stdin.buffer:
    label = module["predict"](json.loads(line))
    print(json.dumps(dict(zip(sys.argv[1:], label)) if isinstance(label, tuple) else label))
"""


@pytest.mark.parametrize("seed", range(8))
def test_a_correct_port_passes(directory, seed):
    model = generate_table_model(seed) if seed % 2 else generate_random_model(seed, extended=True)
    tree2code.testing.assert_matches(model, load_python_module(model)["predict"])
    tree2code.write(model, "m.py", verify=False)
    (directory / "port.py").write_text(PORT.replace("sys.argv[1:]", repr(model.tree.output_names)))
    report = tree2code.verify(model, run=f"{sys.executable} port.py")
    assert report.ok and report.n_inputs, str(report)


@pytest.mark.parametrize(
    ("script", "exit_code", "expected"),
    [
        (PORT, 0, "agrees with the tree"),
        (
            PORT.replace("json.loads(line)", 'json.loads(line) | {"wind": "calm"}'),
            1,
            "path: outlook = rain",
        ),
        (PORT.replace("json.dumps", "str"), 1, "invalid JSON: yes"),
        (PORT + "print()", 1, "lines for"),
        ("raise SystemExit('error: broken')", 1, "it does not run: error: broken"),
    ],
)
def test_the_exit_code_and_the_report(cli, directory, script, exit_code, expected):
    cli("train", WEATHER, "-o", "m.json", "-o", "m.py")
    (directory / "port.py").write_text(script)
    code, out, _ = cli("verify", "m.json", "--run", f"{sys.executable} port.py", "--data", WEATHER)
    assert (code, expected in out) == (exit_code, True), out


def test_an_absent_command_is_not_run(cli, weather):
    weather.save("m.json")
    code, out, _ = cli("verify", "m.json", "--run", "no-such-program")
    assert (code, "check not run" in out) == (2, True)


def test_a_boolean_case_is_a_boolean_or_missing(cli):
    tree2code.train({"late": [True, False] * 2, "y": list("abab")}).save("m.json")
    cases = json.loads(cli("cases", "m.json", "--format", "json").out)
    assert {case["input"]["late"] for case in cases} == {True, False, None}


def test_cases_fit_the_number_type(cli):
    tree2code.train({"n": [1, 2, 30, 31, 90, 91], "y": list("aabbcc")}, features="n").save("m.json")
    cases = json.loads(cli("cases", "m.json", "--format", "json", "--c-type", "int16").out)
    values = [case["input"]["n"] for case in cases]
    assert all(type(value) is int for value in values)
    assert {-32768, 16, 17, 32767} <= set(values) <= set(range(-32768, 32768))


def test_csv_cases_contain_no_formula(cli):
    table = {"x": ["=1+1", "plain", "-5"] * 2, "y": list("abc") * 2}
    tree2code.train(table, categorical="x").save("m.json")
    code, out, err = cli("cases", "m.json")
    assert (code, "omitted 1 case" in err) == (0, True)
    assert {row["x"] for row in csv.DictReader(out.splitlines())} == {"plain", "-5", "", "unseen"}
    assert "=1+1" in cli("cases", "m.json", "--format", "json").out
