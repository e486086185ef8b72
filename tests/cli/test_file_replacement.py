"""Every command replaces only what tree2code wrote, and regenerates with the recorded options."""

import json
import os
import subprocess
import sys

import pytest

import tree2code
from tests.support import WEATHER, read_directory, run_program

TREE2CODE = f"{sys.executable} -m tree2code"
RESULT_COMMANDS = [
    ("cases", "-o", "package.json"),
    ("cases", "-o", "days.csv"),
    ("show", "-o", "README.md"),
    ("show", "-o", "logo.svg"),
    ("predict", WEATHER, "-o", "customers.csv"),
    ("predict", WEATHER, "-o", "customers.parquet"),
]


@pytest.fixture(autouse=True)
def models(directory, weather):
    weather.save("m.json")
    tree2code.train(WEATHER, max_depth=1).save("short.json")


@pytest.mark.parametrize("arguments", RESULT_COMMANDS)
def test_a_users_file_is_replaced_only_with_force(cli, directory, arguments):
    command, *options = arguments
    (directory / options[-1]).write_text('{"name": "mine"}\n')
    before = read_directory(directory)
    code, _, err = cli(command, "m.json", *options)
    assert (code, "--force" in err, read_directory(directory)) == (2, True, before)
    assert cli(command, "m.json", *options, "--force").code == 0
    assert b"mine" not in (directory / options[-1]).read_bytes()


@pytest.mark.parametrize("arguments", RESULT_COMMANDS)
def test_a_command_replaces_its_own_result(cli, directory, arguments):
    command, *options = arguments
    assert cli(command, "m.json", *options).code == 0
    first = (directory / options[-1]).read_bytes()
    assert cli(command, "short.json", *options).code == 0
    assert (directory / options[-1]).read_bytes() != first


def test_edited_predictions_are_the_users_file(cli, directory):
    cli("predict", "m.json", WEATHER, "-o", "out.csv")
    with (directory / "out.csv").open("a") as file:
        file.write("fog,hot,high,calm,no,checked by hand\n")
    code, _, err = cli("predict", "m.json", WEATHER, "-o", "out.csv")
    assert (code, "has changed since" in err) == (2, True)


def test_an_identical_result_from_another_machine_is_replaced(cli, directory):
    (directory / "rules.txt").write_text(tree2code.load("m.json").show("rules"))
    assert cli("show", "m.json", "--format", "rules", "-o", "rules.txt").code == 0


@pytest.mark.parametrize("arguments", [("show", "-o", "tree.txt"), ("emit", "-o", "m.py")])
def test_a_read_only_file_is_not_replaced(cli, directory, arguments):
    command, *options = arguments
    cli(command, "m.json", *options)
    (directory / options[-1]).chmod(0o444)
    before = read_directory(directory)
    code, _, err = cli(command, "short.json", *options)
    assert (code, "read-only" in err, read_directory(directory)) == (2, True, before)


@pytest.mark.parametrize(
    ("command", "redirection"),
    [
        ("show m.json -o /dev/stdout", ">>"),
        ("show m.json -o log.txt", ">>"),
        ("cases m.json -o /dev/fd/3", "3>>"),
        (f"predict m.json {WEATHER} -o /dev/stdout", ">>"),
    ],
)
def test_an_open_descriptor_is_appended_to(directory, command, redirection):
    (directory / "log.txt").write_text("earlier line\n")
    run_program("sh", "-c", f"{TREE2CODE} {command} {redirection} log.txt")
    first_line, appended = (directory / "log.txt").read_text().split("\n", 1)
    assert (first_line, "overcast" in appended) == ("earlier line", True)


@pytest.mark.parametrize(
    "command", ["show m.json", "diff m.json short.json", f"predict m.json {WEATHER}"]
)
def test_a_closed_stdout_is_a_clear_error(command):
    process = subprocess.run(["sh", "-c", f"{TREE2CODE} {command} >&-"], capture_output=True)
    assert process.returncode == 2
    assert process.stderr.startswith(b"error: standard output is closed")


def read_options(path):
    return path.read_text().split("tree2code: model=")[1].split("\n")[0].split()[1:]


def test_recorded_options_hold_until_they_are_overridden_or_reset(cli, directory):
    options = ("--dialect", "duckdb", "--table", "days", "--tests", "--rename", "wind=gust")
    cli("emit", "short.json", "-o", "m.sql", *options)
    assert cli("emit", "m.json", "-o", "m.sql").code == 0
    (directory / "fresh").mkdir()
    cli("emit", "m.json", "-o", "fresh/m.sql", *options)
    for name in ("m.sql", "test_m.sql"):
        assert (directory / name).read_text() == (directory / "fresh" / name).read_text()

    cli("emit", "m.json", "-o", "m.sql", "--table", "weeks", "--rename", "outlook=sky")
    renames = ["rename=outlook:sky", "rename=wind:gust"]
    assert read_options(directory / "m.sql") == [*renames, "tests", "dialect=duckdb", "table=weeks"]
    cli("emit", "m.json", "-o", "m.sql", "--reset", "tests", "--reset", "rename")
    assert read_options(directory / "m.sql") == ["dialect=duckdb", "table=weeks"]
    assert not (directory / "test_m.sql").exists()
    tree2code.write("m.json", "m.sql", reset="all")
    assert read_options(directory / "m.sql") == []
    assert "'dialekt'" in cli("emit", "m.json", "-o", "m.sql", "--reset", "dialekt").err


def test_an_error_names_the_recorded_option_that_causes_it(cli):
    cli("emit", "m.json", "-o", "m.sql", "--table", "days", "--view", "scored")
    code, _, err = cli("emit", "m.json", "-o", "m.sql", "--reset", "table")
    assert (code, "records --view scored, which --reset removes" in err) == (2, True)


def test_a_rename_of_a_dropped_column_is_forgotten(cli, directory):
    cli("emit", "m.json", "-o", "m.py", "--rename", "wind=gust", "--rename", "outlook=sky")
    assert cli("train", WEATHER, "--ignore", "wind", "-o", "m.py").code == 0
    assert read_options(directory / "m.py") == ["rename=outlook:sky"]


def test_the_tests_directory_is_recorded_relative_to_the_output(cli, directory):
    for name in ("source", "checks"):
        (directory / name).mkdir()
    assert cli("emit", "m.json", "-o", "source/m.py", "--tests-directory", "checks").code == 0
    assert "1 passed" in run_program(sys.executable, "-m", "pytest", "-q", "checks/test_m.py")
    os.chdir("source")
    assert cli("emit", "../m.json", "-o", "m.py", "--check").code == 0
    (directory / "checks" / "test_m.py").unlink()
    assert cli("emit", "../m.json", "-o", "m.py", "--check").out == "../checks/test_m.py: missing\n"


def test_a_repeated_flag_does_not_override_silently(cli):
    code, _, err = cli("train", WEATHER, "-t", "wind", "-t", "play")
    assert (code, err) == (2, "error: --target takes one value, not 'wind' and 'play'\n")


def test_no_message_follows_code_on_standard_output():
    text = run_program("sh", "-c", f"{TREE2CODE} emit m.json -o - --lang json 2>&1")
    assert json.loads(text.partition("\n")[2])["target"] == "play"
