"""cppcheck's MISRA C:2012 addon, without suppressions."""

import re
import subprocess

import pytest

import tree2code
from tests.generators import generate_random_model, generate_table_model
from tests.support import find_program
from tests.targets.c.models import ALL_OUTPUTS, build_shipping_table, train_sensor_model
from tree2code.targets.c import renderer


def list_findings(file_name):
    options = ["--addon=misra", "--enable=style", "--language=c", "--quiet"]
    template = "--template={severity} {id} {file}:{line} {message}"
    command = [find_program("cppcheck"), *options, template, file_name]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    lines = (result.stdout + result.stderr).splitlines()
    # cppcheck's own remarks concern the model, such as an unused feature or an unreachable branch.
    return [line for line in lines if not re.match(r"(style|warning) (?!misra)", line)]


def assert_compliant(model, file_name="m.c", **options):
    tree2code.write(model, file_name, verify=False, reset="all", c_style="misra", **options)
    assert list_findings(file_name) == []


def test_plain_style_has_findings(directory):
    """cppcheck skips a file whose #error guards it cannot get past."""
    tree2code.write(train_sensor_model(is_integer=False, row_count=20), "m.c", verify=False)
    assert (directory / "m.c").read_text().count("#error") == 2
    assert "misra-c2012-15.5" in " ".join(list_findings("m.c"))


@pytest.mark.parametrize("file_name", ["m.c", "m.h"])
def test_categories(directory, weather, file_name):
    assert_compliant(weather, file_name, **ALL_OUTPUTS)


@pytest.mark.parametrize("c_type", ["double", "float", "int16", "uint8"])
def test_numbers(directory, c_type):
    model = train_sensor_model(row_count=60, low=0, high=256)
    assert_compliant(model, c_type=c_type, c_batch=True)


@pytest.mark.parametrize("c_type", ["double", "uint16"])
def test_parsers(directory, c_type):
    (directory / "t.csv").write_text(
        'price,tier,town,y\n"$1,200",1, Köln\\1,a\n$300,2, Ulm,b\n"$2,500",2, http://x,a\n',
        encoding="utf-8",
    )
    model = tree2code.train("t.csv", features=["price", "tier", "town"], categorical="tier")
    assert_compliant(model, c_type=c_type, reasons=True)


def test_decision_table(directory, monkeypatch):
    monkeypatch.setattr(renderer, "MAX_FUNCTION_SIZE", 4)
    monkeypatch.setattr(renderer, "MAX_COMPARISONS", 1)
    assert_compliant(build_shipping_table(), c_type="int32", rule_id=True, c_batch=True)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(15))
def test_random_models(directory, seed):
    assert_compliant(generate_random_model(seed, extended=True), **ALL_OUTPUTS)
    assert_compliant(generate_table_model(seed), rule_id=True, reasons=True)
