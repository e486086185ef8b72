"""Headers, titles, column roles, allowed values and hit policies."""

import datetime

import openpyxl
import pytest
from odf import opendocument, table, text

import tree2code
from tests.decision_tables.tables import compile_text, predict_values
from tree2code import InputError

GOLD_NORTH = [{"tier": "gold", "region": "north"}]
RULES = "gold,-,free / -,north,low"


def save_sheet(rows, merged_ranges=()):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for merged in merged_ranges:
        workbook.active.merge_cells(merged)
    workbook.save("rules.xlsx")
    return "rules.xlsx"


def test_first_hit_with_empty_cells():
    model = compile_text(
        "queue,site,owner / billing,north,team1 / billing,,team2 / ,,team3", hit_policy="first"
    )
    rows = [{"queue": "billing", "site": "south"}, {"queue": "repairs", "site": "north"}]
    assert model.predict(rows) == ["team2", "team3"]
    assert model.classes == ("team1", "team2", "team3")


def test_sheet_as_people_write_it():
    path = save_sheet(
        [
            [None, "Shipping rates 2026"],
            [],
            [None, "U", "country", "kg", "carrier", "fee", "Description"],
            [None, None, None, ">=0", "post, dhl, ups"],
            [None, "Europe"],
            [None, 10, "DE, FR", "<5", "post", 4.9, "Small\nparcels"],
            [None, 20, None, ">=5", "dhl", 12],
            [None, 30, "US", "-", "ups", 30.5, "Overseas"],
            [],
            [None, "Valid until revoked"],
        ],
        ["B1:G1", "B3:B4", "B5:G5", "C6:C7"],
    )
    model = tree2code.compile_table(path, target=["carrier", "fee"])
    rows = [{"country": c, "kg": kg} for c, kg in [("FR", 1), ("DE", 5), ("US", None), ("IT", 5)]]
    assert model.features == ("country", "kg")
    assert model.predict(rows) == [("post", 4.9), ("dhl", 12.0), ("ups", 30.5), None]
    assert model.rule_ids(rows).tolist() == [10, 20, 30, 0]
    assert "Small parcels" in tree2code.emit(model, "python")


def test_typed_cells_of_a_sheet():
    rows = [["day", "member", "open"], [datetime.date(2026, 4, 1), True, False]]
    model = tree2code.compile_table(save_sheet([*rows, [">2026-04-01", False, True]]))
    rows = [{"day": "2026-04-01", "member": "yes"}, {"day": "2027-01-01", "member": "no"}]
    assert model.predict(rows) == [False, True]


@pytest.mark.parametrize("cell", ["#REF!", "=A9"])
def test_sheet_cell_without_a_value_is_no_wildcard(cell):
    with pytest.raises(InputError, match=f"row 3 .*column 'tier': '{cell}'"):
        tree2code.compile_table(save_sheet([["tier", "fee"], ["gold", 1], [cell, 2]]))


def test_merged_cells_in_ods():
    document, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Rules")
    for cells in (["tier", "kg", "fee"], ["gold", "<5", "a"], [None, ">=5", "b"]):
        sheet.addElement(row := table.TableRow())
        for value in cells:
            span = {"numberrowsspanned": 2} if value == "gold" else {}
            cell = (
                table.TableCell(valuetype="string", **span) if value else table.CoveredTableCell()
            )
            row.addElement(cell)
            if value:
                cell.addElement(text.P(text=value))
    document.spreadsheet.addElement(sheet)
    document.save("rules.ods")
    rows = [{"tier": "gold", "kg": 9}, {"tier": "silver", "kg": 9}]
    assert tree2code.compile_table("rules.ods").predict(rows) == ["b", None]


@pytest.mark.parametrize(
    "text",
    [
        "F,tier,region,fee / 1,gold,-,free / 2,-,north,low",
        "FIRST,tier,region,fee / ,gold,-,free / ,-,north,low",
        f"Fees / Hit policy: first /  / tier,region,fee / {RULES}",
        f"Hit policy,F, / Version,3, / tier,region,fee / {RULES}",
        "F / #,tier,region,fee,Notes / 1,gold,-,free,a / ,,,,a remark / 2,-,north,low,",
        "Fees / F / Rule,tier,region,fee / R1,gold,-,free / # Regions / R2,-,north,low",
        f"F / If,,Then / tier,region,fee / {RULES}",
        "F / out:fee,in:tier,in:region / free,gold,- / low,-,north",
        f"F / in: tier,in: region,fee / {RULES}",
        'P,tier,region,fee / ,,,"free, low" / 2,-,north,low / 1,gold,-,free',
        f'F / tier,region,fee / text,text,text / "gold, silver",,"low, free" / {RULES}',
        "F / |tier|region|fee| / |---|---|---| / |gold|-|free| / |-|north|low|",
    ],
)
def test_layouts(text):
    model = compile_text(text)
    assert (model.features, model.target) == (("tier", "region"), "fee")
    rows = [*GOLD_NORTH, {"tier": "silver", "region": "north"}]
    assert model.predict(rows) == ["free", "low"]
    assert model.rule_ids(rows).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("text", "features"),
    [
        ("A,B,y / 2,1,p / 1,2,q", ("A", "B")),
        ("A,size,y / <1,1,p / >1,2,q", ("A", "size")),
        ("id,y / 1,p / 2,q", ("id",)),
        ("id,x,y / 7,1,p / 3,2,q", ("id", "x")),
        ("in:id,in:x,y / 1,1,p / 2,2,q", ("id", "x")),
        (",x,y / 0,1,p / 1,2,q", ("x",)),
        ("status,comment / open,p / closed,q", ("status",)),
    ],
)
def test_input_is_not_mistaken_for_rule_numbers(text, features):
    assert compile_text(text).features == features


def test_inserted_row_gets_an_unused_number_and_default_row_applies():
    model = compile_text("F,x,result / 1,a,p / ,b,q / 2,c,r / default,-,s")
    rows = [{"x": value} for value in "abcd"]
    assert model.predict(rows) == [*"pqrs"]
    assert model.rule_ids(rows).tolist() == [1, 3, 2, 0]


@pytest.mark.parametrize("allowed", [">0", "-", "", "decimal", '"9.9, 4.9"', '"9.9,4.9,1"'])
def test_allowed_values_of_a_numeric_output(allowed):
    model = compile_text(f'U,kg,out:via,out:fee / ,>0,"a, b",{allowed} / 1,<5,a,4.9 / 2,>=5,b,9.9')
    assert predict_values(model, [1, 5]) == [("a", 4.9), ("b", 9.9)]


def test_targets_select_and_order_the_outputs():
    model = compile_text("x,owner,p,q / a,me,1,2", target=["q", "p"], ignore="owner")
    assert predict_values(model, ["a"]) == [(2, 1)]


def test_overlap_stops_unless_the_policy_resolves_it():
    text = f"tier,region,fee / {RULES}"
    message = "rows 2 and 3 .*tier = gold, region = north.*hit_policy='first'"
    with pytest.raises(InputError, match=message):
        compile_text(text)
    agreeing = text.replace("low", "free")
    assert compile_text(agreeing).predict(GOLD_NORTH) == ["free"]
    with pytest.raises(InputError, match="'unique' requires rules not to overlap"):
        compile_text(agreeing, hit_policy="unique")


def test_priority_compares_outputs_from_left_to_right():
    model = compile_text('P,x,out:p,out:q / ,,"b, a","2, 1" / 1,-,a,2 / 2,>0,b,1 / 3,>5,b,2')
    assert predict_values(model, [0, 1, 9]) == [("a", 2), ("b", 1), ("b", 2)]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("C+,x,fee / 1,a,1", {}, "hit policy 'COLLECT' is not supported"),
        ("Hit policy: rule order / x,fee / a,1", {}, "'RULE ORDER' is not supported"),
        ("x,fee / a,1", {"hit_policy": "collect"}, "hit_policy must be .*'collect'"),
        ("x,fee / a,1", {"hit_policy": "priority"}, "needs an output's allowed values"),
        ("x,fee", {}, "has no rules"),
        (">=18,any,allow / <18,any,deny", {}, "row 1: '>=18' is a condition"),
        ("zone;fee / 1,2;a / 3;b", {}, "row 2 .*'1,2' could be a list or a number"),
        ('kg,fee / <5,"4,90" / >=5,12', {}, "row 2 .*'4,90' has a decimal comma"),
        ('x,y / "text (trim "" "")", / """ a""",p', {}, "row 3 .*has padding"),
        ('x,y / "number (drop ""."")", / 1,p', {}, "row 2: .*drops its own decimal"),
        ("x,x,fee / a,b,1", {}, "two inputs are named 'x'"),
        ("#,x,fee / 1,a,1 / 1,b,2", {}, "rows 2 and 3 are both rule 1"),
        ("x,fee / a,1", {"target": "cost"}, "no column 'cost' for target"),
        ("x,fee / a,1", {"integer": "x"}, "column 'x': 'a' is not an integer"),
        ("x,fee / a,1", {"integer": "z"}, "no input 'z' for integer"),
        ("x,fee / a,1", {"decision": "z"}, "decision does not apply"),
        ("in:x,y,out:fee / a,b,1", {}, "'y' is neither an input nor an output"),
        ("x,fee / US,1 / IT,3 / DE, FR,2", {}, "row 4: .*put quotes around a list"),
        ("x,fee,note / US,a, / IT,a, / DE, FR,b,", {}, "row 4: .*put quotes around a list"),
        ('x,fee / "a,1 / b,2', {}, "line 2: .*not closed"),
        ('x,fee / "a, b","p, q" / c,p', {}, "row 3 .*'c' is not an allowed value"),
        ('x,fee / "a, b","p, q" / a,p / b,r', {}, "row 4 .*'r' is not an allowed value"),
        ('kg,via / <5,"mail, sms" / >=5,mail', {}, "row 3 .*'>=5' has no allowed value"),
        ("x,out:p,out:q / a,null,1", {}, "row 2 .*'p' has no value"),
    ],
)
def test_invalid_tables(text, options, message):
    with pytest.raises(InputError, match=message):
        compile_text(text, **options)


def test_too_many_rules_stop_quickly():
    with pytest.raises(InputError, match="at most 50,000"):
        compile_text(" / ".join(["x,y", *(f"{n},a" for n in range(60_000))]))
