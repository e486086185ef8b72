from pathlib import Path
from xml.sax.saxutils import escape

import pytest
from defusedxml.ElementTree import parse

import tree2code
from tests.decision_tables.tables import assert_verifies_in_target, predict_values
from tests.hosts import predict_with_python
from tests.support import get_shared_path
from tree2code import InputError
from tree2code.targets.registry import TARGETS

KIT_CASES = (
    *("0004-simpletable-U", "0006-simpletable-P1", "0010-multi-output-U"),
    "0111-first-hitpolicy-singleoutputcol",
)
NAMESPACES = (
    *(
        "http://www.omg.org/spec/DMN/20151101/dmn.xsd",
        "http://www.omg.org/spec/DMN/20180521/MODEL/",
    ),
    *(f"https://www.omg.org/spec/DMN/{day}/MODEL/" for day in (20191111, 20211108, 20230324)),
)


def parse_kit_value(node):
    if components := node.findall("{*}component"):
        return tuple(map(parse_kit_value, components))
    value = node.find("{*}value")
    type_name = value.get("{http://www.w3.org/2001/XMLSchema-instance}type")
    return {"xsd:decimal": float, "xsd:boolean": "true".__eq__}.get(type_name, str)(value.text)


def load_kit_case(name):
    cases = parse(get_shared_path(f"dmn/{name}-test-01.xml")).findall("{*}testCase")
    rows = [{n.get("name"): parse_kit_value(n) for n in c.findall("{*}inputNode")} for c in cases]
    expected = [parse_kit_value(case.find("{*}resultNode/{*}expected")) for case in cases]
    return tree2code.compile_table(get_shared_path(f"dmn/{name}.dmn")), rows, expected


@pytest.mark.parametrize("name", KIT_CASES)
def test_compatibility_kit(name):
    model, rows, expected = load_kit_case(name)
    assert len(rows) >= 3
    assert model.predict(rows) == predict_with_python(model, rows) == expected


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if "multi" in n else pytest.mark.long) for n in KIT_CASES]
)
def test_compatibility_kit_in_every_target(directory, name, target):
    model, rows, expected = load_kit_case(name)
    assert model.predict(rows) == expected
    assert_verifies_in_target(model, target, directory, rows)


def format_text(tag, text, attributes=""):
    return f"<{tag} {attributes}><text>{escape(text)}</text></{tag}>"


def format_decision(rules, *, name="Fee", policy="FIRST", expression="x", type_name="", output=""):
    rows = "".join(
        f"<rule>{format_text('inputEntry', cell)}{format_text('outputEntry', result)}</rule>"
        for cell, result in rules
    )
    clause = format_text("inputExpression", expression, f'typeRef="{type_name}"')
    return (
        f'<decision name="{name}"><decisionTable hitPolicy="{policy}"><input label="X">{clause}'
        f"</input><output>{output}</output>{rows}</decisionTable></decision>"
    )


def compile_dmn(content, namespace=NAMESPACES[-1], prolog="", **options):
    Path("rules.dmn").write_text(
        f'{prolog}<definitions xmlns="{namespace}">{content}</definitions>'
    )
    return tree2code.compile_table("rules.dmn", **options)


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_each_version(namespace):
    rules = [("1,5", "4.90"), ("]5..9] /* heavy */", "7"), ("null", "0"), ("not(<0)", "null")]
    model = compile_dmn(format_decision(rules, type_name="feel:number"), namespace)
    assert (model.features, model.target) == (("x",), "Fee")
    assert predict_values(model, [1, 1.5, 5, 9, None, -1]) == [4.9, None, 4.9, 7.0, 0.0, None]


def test_strings_are_exact_and_dates_are_days():
    model = compile_dmn(format_decision([('"a//b", "\\u00e9"', "true"), ("", "false")]))
    assert predict_values(model, ["a//b", "é", "A//B"]) == [True, True, False]
    model = compile_dmn(format_decision([('> date("2016-10-01")', 'date("2017-01-01")')]))
    assert predict_values(model, ["2016-10-01", "2016-10-02"]) == [None, "2017-01-01"]


def test_default_output_entry_and_priority():
    output = format_text("outputValues", '"b","a","c"') + format_text("defaultOutputEntry", '"c"')
    decision = format_decision([(">0", '"a"'), (">5", '"b"')], policy="PRIORITY", output=output)
    assert predict_values(compile_dmn(decision), [0, 1, 9, None]) == ["c", "a", "b", "c"]
    assert predict_values(compile_dmn(decision, default="none"), [0]) == ["none"]


def test_item_definitions_give_types_and_allowed_values():
    allowed = format_text("allowedValues", '"gold","tin"')
    compile_dmn(
        f'<itemDefinition name="tTier"><typeRef>string</typeRef>{allowed}</itemDefinition>'
        '<itemDefinition name="tCustomer"><itemComponent name="tier"><typeRef>tTier</typeRef>'
        '</itemComponent></itemDefinition><inputData name="customer">'
        '<variable name="customer" typeRef="tCustomer"/></inputData>'
        + format_decision([('"gold"', "1")], expression="customer.tier")
    )
    assert [f.example for f in tree2code.lint_table("rules.dmn")] == [{"customer.tier": "tin"}]


def test_decision_selects_among_several():
    content = format_decision([("-", "1")]) + format_decision([("-", "2")], name="Tax")
    assert predict_values(compile_dmn(content, decision="Tax"), ["a"]) == [2]
    with pytest.raises(InputError, match=r"several .* decision from 'Fee', 'Tax'"):
        compile_dmn(content)
    with pytest.raises(InputError, match="no table 'Toll'"):
        compile_dmn(content, decision="Toll")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (format_decision([("-", "1")], policy="COLLECT"), "'COLLECT' is not supported"),
        (format_decision([(">1", "1"), (">2", "1")], policy="UNIQUE"), "rules 1 and 2 overlap"),
        (format_decision([("limit", "1")]), "rule 1, column 'x': 'limit' is a variable"),
        (format_decision([("[a..b]", "1")]), "rule 1, column 'x'"),
        (format_decision([("18-64", "1")]), "'18-64' is a variable or an expression"),
        (format_decision([('starts with(?, "a")', "1")]), "starts with"),
        (format_decision([("-", '"a" + x')]), "column 'Fee': .* is an expression"),
        (format_decision([("-", "1")], expression="x + 1"), "input expression 'x \\+ 1'"),
        (format_decision([("-", "1")], type_name="date and time"), "'date and time'"),
        (format_decision([("1", "1")], type_name="string"), "'1' is not text"),
        (
            "<decision><literalExpression/></decision>",
            "no decision in this file is a decision table",
        ),
        ("<decision>", "invalid XML"),
    ],
)
def test_unsupported_models(content, message):
    with pytest.raises(InputError, match=message):
        compile_dmn(content)


def test_entities_are_not_expanded(directory):
    (directory / "entity.txt").write_text("Fee")
    prolog = '<!DOCTYPE definitions [<!ENTITY name SYSTEM "entity.txt">]>'
    with pytest.raises(InputError, match="must not have a DTD"):
        compile_dmn(format_decision([("-", "1")], name="&name;"), prolog=prolog)
