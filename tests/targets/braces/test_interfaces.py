"""What a caller sees: names, packages, stable values, and checks that cannot run."""

import os
from pathlib import Path

import pytest

import tree2code
from tests.support import skip_or_fail
from tests.targets.braces.models import build_hard_name_model, build_hard_number_model
from tests.targets.braces.projects import PROJECT_CHECKS, get_model_path
from tree2code.errors import InputError
from tree2code.targets.registry import TARGETS

COMPILED_LANGUAGES = ["java", "go", "rust", "csharp"]


def train_on_categories(categories, **options):
    table = {"age": [*categories] * 2, "y": [f"y{i}" for i in range(len(categories))] * 2}
    return tree2code.train(table, features=["age"], **options)


def get_symbols(language, model):
    return TARGETS[language].build_symbols(model.tree).categories["age"]


def assert_verifies(model, path, **options):
    Path(path).parent.mkdir(exist_ok=True)
    (report,) = tree2code.write(model, path, **options)
    if report.not_run:
        skip_or_fail(report.not_run)
    assert report.ok


@pytest.mark.parametrize("build_model", [build_hard_name_model, build_hard_number_model])
@pytest.mark.parametrize("language", PROJECT_CHECKS)
def test_hard_names_verify(directory, language, build_model):
    assert_verifies(build_model(), get_model_path(language, 0), package="com.example.main")


@pytest.mark.parametrize("language", COMPILED_LANGUAGES)
def test_a_new_category_never_takes_over_a_name(language):
    before = get_symbols(language, train_on_categories(["a-b", "b"]))
    after = get_symbols(language, train_on_categories(["AB", "a b", "a-b", "b"]))
    assert before["a-b"].name not in {symbol.name for symbol in after.values()}
    assert after["b"].name == before["b"].name


@pytest.mark.parametrize("language", COMPILED_LANGUAGES)
def test_like_keeps_names_and_values(language):
    old = train_on_categories(["a-b", "b", "c"])
    new = train_on_categories(["a b", "a-b", "c"], like=old)
    before, after = get_symbols(language, old), get_symbols(language, new)
    assert (after["a-b"], after["c"]) == (before["a-b"], before["c"])
    assert after["a b"].name not in {symbol.name for symbol in before.values()}
    assert after["a b"].value in (None, 4)


def test_diff_reports_a_renamed_constant(cli):
    train_on_categories(["a-b", "c"]).save("old.json")
    train_on_categories(["a b", "a-b", "c"]).save("new.json")
    output = cli("diff", "old.json", "new.json").out
    assert "Java, Go, Rust, C# names of categories changed: 'a-b'" in output


@pytest.mark.parametrize(("third", "expected"), [("no", "true"), (None, "YES")])
def test_a_boolean_is_an_enum_only_if_missing_and_unseen_differ(third, expected):
    model = tree2code.train({"age": ["yes", "no", third], "y": [*"abc"]})
    assert get_symbols("java", model)["yes"].name == expected


@pytest.mark.parametrize(
    ("file_name", "options", "expected"),
    [
        ("Play.java", {}, "\npublic final class Play {"),
        ("play.java", {}, "\nfinal class Play {"),
        ("HTTPRules.java", {"package": "com.acme"}, "\npublic final class HTTPRules {"),
        ("my-rules.cs", {"package": "Acme.Rules"}, "\nnamespace Acme.Rules;"),
        ("my-rules.cs", {}, "\npublic static class MyRules\n"),
        ("play.cs", {"name": "Weather"}, "\npublic static class Weather\n"),
        ("my-rules.go", {}, "\npackage myrules\n"),
        ("play.go", {"package": "com.acme.rules"}, "\npackage rules\n"),
        ("type.go", {}, "\npackage typevalue\n"),
    ],
)
def test_the_class_and_package_follow_the_options(directory, weather, file_name, options, expected):
    tree2code.write(weather, file_name, verify=False, **options)
    assert expected in Path(file_name).read_text()


@pytest.mark.parametrize("language", ["java", "go", "csharp"])
@pytest.mark.parametrize("package", ["a b", "a;b", "a..b", "1a", "a.default", "a\n"])
def test_an_invalid_package_is_refused(weather, language, package):
    with pytest.raises(InputError, match="package must be"):
        tree2code.emit(weather, language, package=package)


def test_identifiers_keep_the_letters_of_any_script_where_that_is_portable():
    model = tree2code.train({"天气": ["晴朗", "雨"] * 2, "größe": [1.5, 1.5, 2, 2], "y": [*"abcd"]})
    assert "switch (input.天气)" in tree2code.emit(model, "csharp")
    assert "case X天气晴朗:" in tree2code.emit(model, "go")
    assert "input.Größe" in tree2code.emit(model, "go")
    assert tree2code.emit(model, "java").isascii()


@pytest.mark.parametrize("language", PROJECT_CHECKS)
def test_without_the_toolchain_the_check_is_not_run(directory, monkeypatch, weather, language):
    monkeypatch.setenv("PATH", str(directory))
    path = get_model_path(language, 0).name
    (report,) = tree2code.write(weather, path)
    assert "is not on PATH; install" in report.not_run
    assert Path(path).exists()


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("echo javac 11.0.2", "javac is version 11.0.2; install 17 or later"),
        ("echo Unable to locate a Java Runtime >&2; exit 1", "Unable to locate a Java Runtime"),
    ],
)
def test_an_old_or_stub_compiler_is_not_run(directory, monkeypatch, weather, script, expected):
    Path("javac").write_text(f"#!/bin/sh\n{script}\n")
    Path("javac").chmod(0o755)
    monkeypatch.setenv("PATH", str(directory), prepend=os.pathsep)
    (report,) = tree2code.write(weather, "Play.java")
    assert expected in report.not_run


def test_go_verifies_while_the_user_cross_compiles(directory, monkeypatch, weather):
    for name, value in {"GOOS": "plan9", "GOARCH": "arm", "GOFLAGS": "-mod=vendor"}.items():
        monkeypatch.setenv(name, value)
    assert_verifies(weather, "play.go")


@pytest.mark.parametrize(
    ("file_name", "test_name", "expected"),
    [
        ("my #1.ts", "my #1.test.ts", 'from "../my%20%231.ts";'),
        ("play.rs", "play_test.rs", '#[path = "../play.rs"]'),
    ],
)
def test_a_test_in_another_directory_finds_its_module(
    directory, weather, file_name, test_name, expected
):
    Path("tests").mkdir()
    tree2code.write(weather, file_name, verify=False, tests=True, tests_directory="tests")
    assert expected in Path("tests", test_name).read_text()


def test_go_refuses_a_test_in_another_directory(directory, weather):
    Path("tests").mkdir()
    with pytest.raises(InputError, match="must be in its package's directory"):
        tree2code.write(weather, "play.go", tests=True, tests_directory="tests")
