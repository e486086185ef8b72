"""Models that exceed what one function, enum or class can hold."""

import re

import numpy as np
import pytest

import tree2code
from tests.targets.braces.models import build_table_model
from tests.targets.braces.projects import PROJECT_CHECKS, get_model_path, run_tool
from tests.targets.braces.test_interfaces import assert_verifies
from tree2code.errors import InputError
from tree2code.tree import Feature, FeatureKind
from tree2code.tree.table_rules import Cell


def build_long_list_model(category_count):
    """It has an inclusive and a negated condition on many categories."""
    categories = tuple(sorted(f"É{index}" for index in range(category_count)))
    features = [
        Feature("code", FeatureKind.TEXT, categories, ignore_case=True),
        Feature("x", FeatureKind.NUMBER),
    ]
    odd_codes, even_codes = (tuple(range(start, category_count, 2)) for start in (1, 0))
    rules = [
        ("odd", [Cell(0, codes=odd_codes, missing=True), Cell(1, ((0.0, np.inf),))]),
        ("not even", [Cell(0, codes=even_codes[1:], is_negated=True), Cell(1, ((-9.0, 9.0),))]),
    ]
    return build_table_model(features, rules)


@pytest.mark.parametrize("category_count", [330, pytest.param(9000, marks=pytest.mark.long)])
@pytest.mark.parametrize("language", PROJECT_CHECKS)
def test_long_category_lists_verify(directory, language, category_count):
    assert_verifies(build_long_list_model(category_count), get_model_path(language, 0))


def test_java_uses_strings_beyond_the_size_of_an_enum(directory):
    table = {name: [f"{name}{index}" for index in range(1100)] * 2 for name in "Éy"}
    assert_verifies(tree2code.train(table, features=["É"]), "Play.java")
    assert "public enum" not in (directory / "Play.java").read_text()


def test_every_java_rule_method_is_small_enough_for_the_jit_compiler(directory):
    rng = np.random.default_rng(0)
    table = {f"x{i}": rng.normal(size=3000) for i in range(4)} | {"y": rng.choice([*"abc"], 3000)}
    assert_verifies(tree2code.train(table), "Play.java", probabilities=True, rule_id=True)
    run_tool("javac", "Play.java")
    listing = run_tool("javap", "-c", "-p", *directory.glob("*.class"))
    assert 2000 < max(map(int, re.findall(r"(\d+): [ai]return", listing))) < 8000


def build_many_features_model(feature_count):
    features = [Feature(f"x{i}", FeatureKind.INTEGER, (1, 2)) for i in range(feature_count)]
    rules = [(column, [Cell(column, codes=(0,))]) for column in range(feature_count)]
    return build_table_model(features, rules)


@pytest.mark.long
@pytest.mark.parametrize("language", PROJECT_CHECKS)
def test_1500_features_verify(directory, language):
    assert_verifies(build_many_features_model(1500), get_model_path(language, 0))


def test_java_refuses_more_features_than_its_parser_holds():
    with pytest.raises(InputError, match="allows 1,500 features, and the model has 1,501"):
        tree2code.emit(build_many_features_model(1501), "java")
