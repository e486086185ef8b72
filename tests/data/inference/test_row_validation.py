"""Rows that are not observations stop the reader."""

import pytest

import tree2code
from tests.data.samples import (
    build_workbook,
    capture_bytes,
    fit_tree,
    read_rows,
    read_table,
    run_prediction,
)
from tree2code.errors import InputError

BODY = "sun,calm,yes\nsun,gale,no\nfog,calm,no\nfog,gale,no\n"
AGE_BANDS = "<=30 <=30 31..40 >40 >40 >40 31..40 <=30 <=30 >40 <=30 31..40 31..40 >40"
INCOMES, BUYS = "h h h m l l l m l m m m h m", "n n y y y n y n y y y y y n"


@pytest.mark.parametrize(
    "extra_rows",
    [
        "discrete,discrete,discrete\n,,class\n",
        "string,d,nominal\n",
        "sun fog,calm gale,yes no\n,,class\n",
        "Response,Response,Response\n",
        "How was the sky?,How was the wind?,Did you go?\nsun,calm,yes\n",
    ],
)
def test_second_header_stops(extra_rows, save):
    path = save("sky,wind,go\n" + extra_rows + BODY)
    with pytest.raises(InputError, match=r"line 2: this looks like a second header.* header_row=1"):
        read_table(path)
    with pytest.raises(InputError, match="second header"):
        read_rows(path, fit_tree(save("sky,wind,go\n" + BODY, "clean.csv")), with_labels=True)
    assert read_table(path, header_row=1).dataset.row_count > 4


def test_totals_row_stops_prediction_before_any_output(save):
    tree = fit_tree({"sky": ["sun", "fog"], "go": ["yes", "no"]})
    rows = [["who", "sky", "kg"], ["a", "sun", 1], ["b", "fog", 2], ["Total", "", 3]]
    sheet = save(capture_bytes(build_workbook(data=rows).save), "t.xlsx")
    text = save('who,sky,kg\na,sun,"1,000.5"\nb,fog,2\nTotal,,"1,002.5"\n,,\n,,\n')
    for path in (sheet, text):
        for use_table in (run_prediction, read_rows):
            with pytest.raises(InputError, match="4: this is a row of totals"):
                use_table(path, tree)
    assert (
        read_rows(save("who,sky,kg\nShell,sun,1\nEsso,fog,2\nTotal,sun,9\n"), tree).row_count == 3
    )


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("queue,site,owner\nbilling,north,team1\nbilling,,team2\n,,team3\n", ["queue", "site"]),
        ("tier,region,fee\ngold,-,free\n-,north,low\n", ["tier", "region"]),
        ("age,country,y\n>=18,any,allow\n<18,any,deny\n", ["country"]),
        ("rule,kg,to,fee\n1,<5,DE,4.90\n2,<10,not(US),7.50\n3,20,*,9.90\n", ["kg", "to"]),
        ("a,b,y\np,u,1\np,v,2\nq,u,2\nq,v,1\nr,u,1\n,,3\n", ["a", "b"]),
        ("kg,box\n<5,bag\n>=5,crate\n", ["kg"]),
        ("age,member,y\n<18,-,free\n>=18,yes,half\n>=18,no,full\n", ["member"]),
    ],
)
def test_rule_table_stops_and_names_compile(text, columns, save, cli):
    result = cli("train", save(text))
    flags = " ".join(f"--categorical {name}" for name in columns)
    assert result.code == 2
    assert "tree2code compile" in result.err
    assert flags in " ".join(result.err.split())
    assert read_table(save(text), categorical=[*columns, text.split("\n")[0].split(",")[-1]])


@pytest.mark.parametrize(
    "text",
    [
        "x,y\na,a\nb,b\nc,c\nd,d\n",
        "plan,y\ngold,a\n,b\nbasic,a\n,b\n",
        "cough,fever,y\nx,x,flu\nx,,cold\n,x,other\n,,well\n",
        "seat,meal,y\nany,fish,a\naisle,fish,b\nany,fish,a\n",
        "sky,wind,go\n" + BODY.replace("fog,gale", "fog,-"),
    ],
)
def test_observations_with_blanks_are_no_rule_table(text, save):
    training = read_table(save(text))
    assert (training.dataset.row_count, training.diagnostics) == (text.count("\n") - 1, [])


def test_measured_bands_are_categories_and_a_number_for_them_stops(save):
    rows = zip(AGE_BANDS.split(), INCOMES.split(), "abcdabcdeabcfg", BUYS.split(), strict=True)
    path = save("age,income,shop,buys\n" + "\n".join(map(",".join, rows)))
    assert read_table(path).diagnostics == []
    model = tree2code.train(path, ignore="shop")
    assert model.tree.features[0].categories == ("31..40", "<=30", ">40")
    for data in (save("age,income\n35,h\n", "new.csv"), [{"age": "35", "income": "h"}]):
        with pytest.raises(InputError, match=r"'35' in column 'age' is a number, .* bands"):
            model.predict(data)
