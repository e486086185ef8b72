"""Every kind of model and output, through the verifier and the generated test program."""

import math
from datetime import date

import pytest

import tree2code
from tests.generators import generate_random_model, generate_table_model
from tests.hosts import STRICT_C, run_c_program
from tests.support import find_program, run_program
from tests.targets.c.models import build_shipping_table, build_table_model
from tree2code.targets.c import renderer
from tree2code.tree import Feature, FeatureKind
from tree2code.tree.table_rules import Cell, TableRule


def assert_passes_both_checks(model, directory, **options):
    (report,) = tree2code.write(model, "m.c", tests=True, **options)
    assert report.ok
    run_program(find_program("gcc"), "-std=c99", *STRICT_C, "test_m.c", "m.c", "-o", "test")
    assert "agree" in run_program(directory / "test")


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("kind", ["tree", "table"])
def test_random_model(directory, monkeypatch, kind, seed):
    options = {"c_style": "misra" if seed % 2 else "plain", "c_batch": True, "reasons": True}
    if seed % 4 > 1:
        monkeypatch.setattr(renderer, "MAX_FUNCTION_SIZE", 12)
        monkeypatch.setattr(renderer, "MAX_COMPARISONS", 1)
    if kind == "tree":
        model, options["probabilities"] = generate_random_model(seed, extended=True), True
    else:
        model = generate_table_model(seed)
    assert_passes_both_checks(model, directory, rule_id=seed % 3 > 0, **options)


def test_table_returns_its_outputs_together(directory):
    tree2code.write(build_shipping_table(), "m.h", rule_id=True, reasons=True)
    body = """
    m_input input = M_INPUT_INIT;
    input.country = m_parse_country("de");
    input.kg = 4.5;
    input.sent = m_parse_sent("2026-03-31T23:59:59");
    for (int i = 0; i < 3; i++) {
        const m_outputs outputs = m_predict(&input);
        const double fee = outputs.fee < 0 ? 0 : outputs.fee;
        printf("%s %g %d %d\\n", m_label_carrier(outputs.carrier), fee,
               outputs.carrier == M_CARRIER_NO_MATCH && outputs.fee == M_FEE_NO_MATCH,
               (int)m_rule_id(&input));
        input.sent = 20260401;
        input.kg += i * 0.5;
    }"""
    lines = run_c_program(directory, body, "m.h").splitlines()
    assert lines == ["DHL 4.9 0 1", "UPS 5.5 0 2", "no match 0 1 0"]
    code = (directory / "m.h").read_text()
    assert "input->kg < 5.0" in code
    assert "input->sent < 20260401" in code
    assert "/* rule 1: Old * / tariff */" in code


def test_edited_reason_fails_verification(directory, weather):
    tree2code.write(weather, "m.c", reasons=True)
    source = directory / "m.c"
    source.write_text(source.read_text().replace('return "outlook', 'return "forecast', 1))
    report = tree2code.verify(weather, "m.c")
    assert report.failed
    assert "m_explain()" in str(report)


@pytest.mark.parametrize("style", ["plain", "misra"])
@pytest.mark.parametrize("c_type", ["uint8", "uint16", "int16", "float"])
def test_bounds_at_the_limits_of_a_type(directory, c_type, style):
    below = [math.nextafter(bound, -math.inf) for bound in (0, 18, 256)]
    features = [Feature("age", FeatureKind.NUMBER), Feature("size", FeatureKind.NUMBER)]
    rules = [
        TableRule(1, "negative", (Cell(1, ((-math.inf, below[0]),)),)),
        TableRule(2, "unknown", (Cell(0, missing=True),)),
        TableRule(3, "child", (Cell(0, ((below[0], below[1]),)), Cell(1, ((3, 255),)))),
        TableRule(4, "adult", (Cell(0, ((below[1], below[2]),)),)),
    ]
    model = build_table_model(features, ["group"], rules)
    assert_passes_both_checks(model, directory, c_type=c_type, c_style=style, c_batch=True)


@pytest.mark.parametrize(("c_type", "bound"), [("float", 4.9), ("int16", 4.5), ("uint8", -1.0)])
def test_type_that_would_move_a_bound_is_rejected(c_type, bound):
    rules = [TableRule(1, "small", (Cell(0, ((-math.inf, bound),)),))]
    model = build_table_model([Feature("kg", FeatureKind.NUMBER)], ["size"], rules)
    with pytest.raises(tree2code.InputError, match="cannot hold the bounds of 'kg'"):
        tree2code.emit(model, "c", c_type=c_type)


def test_date_member_is_yyyymmdd(directory):
    tree2code.write(build_shipping_table(), "m.h", verify=False)
    days = [date(1, 1, 1), date(2024, 2, 29), date(9999, 12, 31)]
    body = "".join(f'printf("%ld ", (long)m_parse_sent("{day}"));' for day in days)
    assert run_c_program(directory, body, "m.h") == "10101 20240229 99991231 "
