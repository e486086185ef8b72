"""Write small tables, and run a compiled one in every target."""

from pathlib import Path

import tree2code
from tree2code.targets.registry import TARGETS


def write_table(text, name="rules.csv"):
    """` / ` ends a line. The working directory is the test's own."""
    Path(name).write_text(text.replace(" / ", "\n") + "\n", encoding="utf-8")
    return name


def compile_text(text, **options):
    return tree2code.compile_table(write_table(text), **options)


def lint_text(text, **options):
    return tree2code.lint_table(write_table(text), **options)


def predict_values(model, values):
    """Predict with a model of one input."""
    return model.predict([{model.features[0]: value} for value in values])


def assert_verifies_in_target(model, target, directory, data=None, **options):
    """`data` adds its rows to the cases that are built from the rules."""
    path = directory / f"rules{TARGETS[target].extensions[0]}"
    reports = tree2code.write(model, path, verify=data is None, force=True, **options)
    (report,) = reports or [tree2code.verify(model, path, data=data)]
    assert report.ok, report.status
    assert report.n_inputs
