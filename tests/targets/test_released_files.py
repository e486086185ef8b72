"""Files that release 0.1.0 generated still verify. Never regenerate them."""

from pathlib import Path

import pytest

import tree2code
from tests.support import ROOT

MODEL_PATH = ROOT / "tests" / "tree" / "models" / "version-1.json"


@pytest.mark.parametrize("name", ["churn.py", "churn.c", "churn.h", "churn.sql", "view.sql"])
def test_a_released_file_verifies(name):
    report = tree2code.verify(MODEL_PATH, Path(__file__).with_name("release_0_1_0") / name)
    assert (report.ok, report.diagnostics) == (True, []), str(report)
