"""The output is clean under each language's strict checks, and its generated tests pass."""

import os

import pytest

import tree2code
from tests.support import ROOT
from tests.targets.braces.models import generate_models, list_sample_models
from tests.targets.braces.projects import PROJECT_CHECKS, CommandFailure, get_model_path, run_tool


def check_models(language, models):
    for index, model in enumerate(models):
        path = get_model_path(language, index)
        path.parent.mkdir(exist_ok=True)
        options = {"rule_id": index % 2 == 0, "reasons": index % 3 == 0, "tests": True}
        options["probabilities"] = index % 4 != 0 and not model.tree.table_rules
        options["package"] = "com.example.rules" if index % 5 == 0 else None
        tree2code.write(model, path, verify=False, **options)
    assert PROJECT_CHECKS[language]() >= len(models)


@pytest.mark.parametrize("language", PROJECT_CHECKS)
def test_linters_and_generated_tests_pass(directory, language):
    check_models(language, list_sample_models(range(3)))


@pytest.mark.long
@pytest.mark.parametrize("language", PROJECT_CHECKS)
def test_linters_and_generated_tests_pass_on_many_models(directory, language):
    check_models(language, generate_models(range(3, 33)))


@pytest.mark.long
@pytest.mark.parametrize("language", ["java", "go", "rust", "csharp"])
def test_the_oldest_toolchains_build_and_verify(directory, monkeypatch, language):
    path = run_tool(ROOT / ".ci" / "install-toolchains", "--oldest").splitlines()[-1]
    monkeypatch.setenv("PATH", path, prepend=os.pathsep)
    models = list_sample_models(range(3))
    check_models(language, models)
    (report,) = tree2code.write(models[2], get_model_path(language, 2))
    oldest = {"java": "javac 17", "go": "go 1.22", "rust": "rustc 1.81", "csharp": "dotnet 8"}
    assert report.ok and report.runner.startswith(oldest[language])


@pytest.mark.long
@pytest.mark.parametrize("language", PROJECT_CHECKS)
def test_generated_tests_detect_an_edit(directory, language):
    model = tree2code.train({"kg": [7.25, 7.75], "size": ["small", "large"]})
    path = get_model_path(language, 0)
    path.parent.mkdir(exist_ok=True)
    tree2code.write(model, path, verify=False, tests=True)
    path.write_text(path.read_text().replace("7.5", "7.500000000000001"))
    with pytest.raises(CommandFailure, match=r"(?i)small"):
        PROJECT_CHECKS[language]()
