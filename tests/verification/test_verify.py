import subprocess
import sys

import pytest

import tree2code
from tests.generators import generate_random_model, train_random_model
from tests.hosts import STRICT_C
from tests.support import WEATHER, find_program, read_directory, run_program
from tree2code.targets.python import generator

PARCELS = "kg,kind,size\n2,box,small\n6,box,large\n2,tube,long\n6,tube,long\n1,box,small\n"


@pytest.fixture
def parcels(cli, directory):
    (directory / "t.csv").write_text(PARCELS)
    extras = ("--probabilities", "--rule-id", "--c-batch", "--tests")
    assert cli("train", "t.csv", "-om.json", "-om.py", "-om.c", "-om.sql", *extras).code == 0
    return directory


def edit_file(path, old, new, last=False):
    text = path.read_text()
    before, found, after = text.rpartition(old) if last else text.partition(old)
    assert found
    path.write_text(before + new + after)


def test_unchanged_files_pass_with_the_options_in_their_headers(cli, parcels):
    code, out, _ = cli("verify", "m.json", "m.py", "m.c", "m.h", "m.sql", "--data", "t.csv")
    assert (code, out.count("agrees with the tree")) == (0, 4)


@pytest.mark.parametrize(
    ("name", "old", "new", "entry_point"),
    [
        ("m.py", 'return "small"', 'return "large"', "predict()"),
        ("m.py", "> 4", "> 4.000001", "predict()"),
        ("m.py", "> 4", ">= 4", "predict()"),
        ("m.py", "return 2  #", "return 3  #", "rule_id()"),
        ("m.py", '"long": 1.0', '"long": 0.9', "predict_proba()"),
        ("m.c", "return M_CLASS_SMALL", "return M_CLASS_LARGE", "m_predict()"),
        ("m.c", "> 4.0", "> 4.000001", "m_predict()"),
        ("m.c", "> 4.0", ">= 4.0", "m_predict()"),
        ("m.c", "{4.0,", "{4.1,", "m_predict_many()"),
        ("m.c", 'return "long"', 'return "wide"', "m_label()"),
        ("m.c", '{"box"', '{"bow"', "m_predict()"),
        ("m.c", "return 2;", "return 3;", "m_rule_id()"),
        ("m.c", "= 1.0;", "= 0.9;", "m_predict_proba()"),
        ("m.sql", "'small'  --", "'large'  --", "prediction"),
        ("m.sql", "CAST(4", "CAST(4.000001", "prediction"),
        ("m.sql", "> CAST(4", ">= CAST(4", "prediction"),
    ],
)
def test_one_edit_exits_1_with_an_input_that_proves_it(cli, parcels, name, old, new, entry_point):
    edit_file(parcels / name, old, new, last=name == "m.sql")
    code, out, _ = cli("verify", "m.json", name)
    assert code == 1
    assert all(part in out for part in ("input (", "the tree: ", f"{entry_point}: ", "path: kind"))
    model = tree2code.load("m.json")
    report = tree2code.verify(model, name)
    assert not report.ok
    if entry_point.endswith(("predict()", "prediction")):
        mismatch = report.mismatches[0]
        assert model.predict([mismatch.input]) == [mismatch.expected] != [mismatch.actual]


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("m.py", "def predict(", "def predict((", "SyntaxError"),
        ("m.py", "def predict(", "raise SystemExit\ndef predict(", "exits the interpreter"),
        ("m.py", 'FEATURES = ("kg", "kind")', 'FEATURES = ("kind", "kg")', "FEATURES"),
        ("m.c", "switch (", "switch ((", "does not compile"),
        ("m.c", "switch (", "*(volatile int *)0 = 0; switch (", "does not run"),
        ("m.h", "M_KIND_UNSEEN = -1", "M_KIND_UNSEEN = -7", "constants of m_kind"),
        ("m.sql", "WHEN", "WHERE", "FAILED"),
    ],
)
def test_a_broken_file_fails(cli, parcels, name, old, new, cause):
    edit_file(parcels / name, old, new)
    code, out, _ = cli("verify", "m.json", name)
    assert code == 1
    assert cause in out


def test_a_check_that_cannot_run_never_passes(cli, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    code, _, err = cli("train", WEATHER, "-o", "m.json", "-o", "m.c")
    assert (code, "not run" in err, "agrees" in err) == (0, True, False)
    code, out, _ = cli("verify", "m.json", "m.c")
    assert (code, "not run" in out) == (2, True)
    assert not tree2code.verify(tree2code.load("m.json"), "m.c").ok


def test_a_defect_in_the_generator_changes_no_file(cli, parcels, monkeypatch):
    before = read_directory(parcels)
    monkeypatch.setattr(generator.Renderer, "_format_condition", lambda *_: "True")
    code, _, err = cli("train", WEATHER, "-om.json", "-om.py", "-om.c")
    assert (code, read_directory(parcels)) == (1, before)
    assert "No file was written" in err


def run_generated_tests(directory):
    """Return the exit codes of the pytest file and the C program, without tree2code."""
    (directory / "tree2code.py").write_text("raise ImportError")
    pytest_run = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_m.py"]
    run_program(find_program("gcc"), "-std=c99", *STRICT_C, "test_m.c", "m.c", "-o", "test")
    return [subprocess.run(command).returncode for command in (pytest_run, [directory / "test"])]


def test_the_generated_tests_pass_and_then_detect_an_edit(parcels):
    assert run_generated_tests(parcels) == [0, 0]
    edit_file(parcels / "m.py", "> 4", ">= 4")
    edit_file(parcels / "m.c", "> 4.0", ">= 4.0")
    assert run_generated_tests(parcels) == [1, 1]


@pytest.mark.parametrize("build_model", [train_random_model, generate_random_model])
def test_the_generated_tests_pass_on_random_trees(directory, build_model):
    for seed in range(3):
        extras = {"probabilities": True, "rule_id": True, "tests": True, "verify": False}
        tree2code.write(build_model(seed), "m.py", "m.c", **extras)
        assert run_generated_tests(directory) == [0, 0]
