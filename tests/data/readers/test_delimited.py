"""Text files as people save them give the clean file's table, or a message that names the cause."""

import csv
import io
import random
import re

import pandas as pd
import pytest

from tests.data.samples import (
    decode_dataset,
    decode_rows,
    fit_tree,
    format_csv,
    format_european,
    generate_rows,
    read_rows,
    read_table,
)
from tree2code.errors import InputError

ROWS = generate_rows()
CLEAN = format_csv(ROWS)
LINES = CLEAN.splitlines()
TABS = format_csv(ROWS, delimiter="\t")


def format_dates(spelling):
    return format_csv(
        [row | {"joined": pd.Timestamp(row["joined"]).strftime(spelling)} for row in ROWS]
    )


def map_numbers(spelling):
    return lambda value: spelling(value) if type(value) in (int, float) else value


# The generated code of the clean file's model rejects these numbers, so `predict` needs an option.
GROUPED_VARIANTS = {"thousands spaces": ","} | dict.fromkeys(
    ("thousands commas", "thousands apostrophes", "currency"), "."
)
VARIANTS = {
    "semicolons": format_csv(ROWS, delimiter=";"),
    "pipes": format_csv(ROWS, delimiter="|"),
    "all quoted": format_csv(ROWS, quoting=csv.QUOTE_ALL),
    "crlf and a byte-order mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no final newline": CLEAN.rstrip(),
    "utf-16": TABS.encode("utf-16"),
    "utf-16 without a BOM": TABS.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "mac roman": CLEAN.encode("mac_roman"),
    "sep line": "sep=;\n" + format_csv(ROWS, delimiter=";"),
    "title": "Loans, by branch\n\n" + CLEAN,
    "title from a spreadsheet": "Loans,,,,,,,\n,,,,,,,\n" + CLEAN,
    "title above decimal commas": "Loans, 2021\n\n"
    + format_csv(ROWS, format_european, delimiter=";"),
    "many empty lines first": "\n" * 300 + CLEAN,
    "comments": "# exported, 2021\n# by the branch\n" + CLEAN,
    "export details": "Exported,2021-04-01\nBranch,North\n" + CLEAN,
    "group names": "Who,,Money,,,,,\n" + CLEAN,
    "empty rows": "\n".join([*LINES[:5], "", "   ", *LINES[5:], ",,,,,,,", ",,,,,,,", ""]),
    "a separator after each row": CLEAN.replace("\n", ",\n"),
    "a separator after each row but the header": LINES[0] + "\n" + ",\n".join([*LINES[1:], ""]),
    "separators after the header": "\n".join([LINES[0] + ",,", *LINES[1:]]),
    "spaces around separators": TABS.replace("Leeds, UK", '"Leeds, UK"').replace("\t", " , "),
    "no-break padding": format_csv(ROWS, lambda v: "\u00a0" if v is None else f"{v}\u00a0"),
    "markdown": "\n".join(
        "| " + line.replace("\t", " | ") + " |"
        for line in TABS.replace("\n", "\n" + "\t".join(["---"] * 8) + "\n", 1).splitlines()
    ),
    "decimal commas and thousands points": format_csv(ROWS, format_european, delimiter=";"),
    "quoted decimal commas": format_csv(ROWS, format_european),
    "thousands commas": format_csv(ROWS, map_numbers("{:,}".format)),
    "thousands spaces": format_csv(
        ROWS, map_numbers(lambda v: format_european(v).replace(".", "\u202f"))
    ),
    "thousands apostrophes": format_csv(ROWS, map_numbers(lambda v: f"{v:,}".replace(",", "'"))),
    "currency": format_csv([row | {"income": f"${row['income']:,}"} for row in ROWS]),
    "exponents and signs": format_csv(ROWS, map_numbers("{:+.10e}".format)),
    "booleans in capitals": CLEAN.replace("True", "TRUE").replace("False", "false"),
    "missing markers": format_csv(
        [
            row | {"score": row["score"] or ("NA", "n/A", "?", "#N/A", " - ")[row["id"] % 5]}
            for row in ROWS
        ]
    ),
    "pandas index": pd.DataFrame(ROWS).to_csv(),
    "pandas index, saved twice": pd.read_csv(io.StringIO(pd.DataFrame(ROWS).to_csv())).to_csv(),
    "row names from R": "\n".join([LINES[0], *(f'"{n}",{r}' for n, r in enumerate(LINES[1:], 1))]),
    **{
        f"dates as {spelling}": format_dates(spelling)
        for spelling in (
            *("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%Y%m%d", "%d %b %Y", "%d-%b-%y"),
            *("%B %d, %Y", "%a, %d %b %Y %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y年%m月%d日", "%Y-%m"),
        )
    },
}


@pytest.mark.parametrize("in_blocks", [False, True])
@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_reads_as_the_clean_file(variant, in_blocks, save, request):
    clean, path = save(CLEAN, "clean.csv"), save(VARIANTS[variant])
    expected, tree = decode_dataset(read_table(clean)), fit_tree(clean)
    if in_blocks:
        request.getfixturevalue("small_blocks")
    training = read_table(path)
    assert decode_dataset(training) == expected
    assert ("joined", "it holds dates") in training.excluded_columns
    decimal = GROUPED_VARIANTS.get(variant)
    actual = decode_rows(read_rows(path, tree, with_labels=True, decimal=decimal), tree)
    assert actual | {"décision": expected["décision"]} == expected


@pytest.mark.parametrize(
    "text",
    [
        'city n y\n"New York" 1.5 a\nRome   20   b\n',
        "city       n    y\nNew York   1,5  a\n  Rome     20   b\n",
        'city\t\tn\ty\n"New York"\t1.5\ta\nRome\t\t\t20\tb\n',
    ],
)
def test_space_aligned_columns_are_split(text, save):
    assert decode_dataset(read_table(save(text))) == {
        "city": ["New York", "Rome"],
        "n": [1.5, 20],
        "y": ["a", "b"],
    }


@pytest.mark.parametrize("text", ["Daily report\nn\ty\n1\ta\n", "Daily report\nn, y\n1, a\n"])
def test_title_with_one_word_per_column_is_not_the_header(text, save):
    assert decode_dataset(read_table(save(text))) == {"n": [1], "y": ["a"]}


def test_headerless_space_delimited_file_keeps_decimal_commas(save):
    training = read_table(save("1,5 2,5 a\n3,5 4,5 b\n"), no_header=True)
    assert list(decode_dataset(training).values()) == [[1.5, 3.5], [2.5, 4.5], ["a", "b"]]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["солнце", "дождь", "облачно"]),
        ("gbk", ["晴朗", "多云", "下雨"]),
        ("shift_jis", ["晴れ", "くもり", "雨です"]),
        ("cp949", ["맑음", "흐림", "비가 온다"]),
    ],
)
def test_other_encodings_are_detected(encoding, words, save):
    text = "weather,y\n" + "plain,b\n" * 30_000 + "".join(f"{word},a\n" for word in words)
    training = read_table(save(text.encode(encoding)))
    assert set(training.dataset.features[0].categories) == {"plain", *words}


def test_options_override_detection(save):
    text = "a:b\nx:y\nÇa:1\nß:2\n".encode("cp850")
    training = read_table(save(text), delimiter=":", encoding="cp850", header_row=2)
    assert (decode_dataset(training), training.diagnostics) == ({"x": ["Ça", "ß"], "y": [1, 2]}, [])
    years = save("2019,2020,2021\n5,6,1\n7,8,0\n")
    assert list(decode_dataset(read_table(years, header_row=1))) == ["2019", "2020", "2021"]
    assert list(decode_dataset(read_table(years, no_header=True))) == [
        "column1",
        "column2",
        "column3",
    ]


def test_quoted_commas_and_line_breaks_stay_in_their_cell(save):
    text = '"home\ntown",y\n"Leeds, UK",a\nLeeds,b\nUK,c\n12" pan,d\n"one\r\n""two""",e\nlast,\n'
    training = read_table(save(text))
    assert decode_dataset(training)["home\ntown"] == [
        "Leeds, UK",
        "Leeds",
        "UK",
        '12" pan',
        'one\r\n"two"',
    ]
    assert training.diagnostics == ["Skipped 1 row with no label (line 9)."]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "the file is empty"),
        ("\n \n", {}, "the table is empty"),
        ("a,y\n", {}, "no rows of data"),
        ("a,b,y\n1,2,p\n\n3,q\n", {}, "line 4: 2 cells where the header has 3"),
        ("a,b,y\n1,2,p\n1,2,p\n3,4,5,q\n", {}, "line 4: 4 cells .* quote cells"),
        ("a,y\n1,2,p\n3,4,q\n", {}, "line 2: 3 cells where the header has 2"),
        ('a,y\nu,p\n"v,q\nw,r\n', {}, "line 3: a quote that opens a cell is not closed"),
        ('a,y\nu,p\n"v,q\nw,r\n"x,s\n', {}, "line 3: a quote that opens a cell is not closed"),
        ("a,b,a\n1,2,3\n", {}, "columns 1 and 3 are both named 'a'"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", {}, "line 1: this looks like data .* no_header=True"),
        ("hot,dry,no\nhot,wet,no\ncold,dry,yes\n", {}, "line 1: this looks like data"),
        ("a,b,y\nu,v,p\na,b,y\nw,v,q\n", {}, "line 3: the header is repeated"),
        ("a,n,y\nu,1,1\nv,2,0\nu,4,1\nTotal,7,2\n", {}, "line 5: this is a row of totals"),
        ("h,w,y\ncm,kg,-\n150,50,a\n160,70,b\n170,60,a\n", {}, "line 2: .* row of units"),
        ("1,2,rare\n5,3,a\n4,4,a\n6,1,a\n", {}, "line 1: this looks like data"),
        ("a:y\nu:p\nv:q\n", {}, "pass delimiter"),
        ("a,y\nu,p\n", {"header_row": 9}, "ends above header_row=9"),
        ("a,y\nu,p\n", {"sheet": "x"}, "sheet is for workbooks"),
        (b"a,y\nu,p\n\xe9,q\n", {"encoding": "utf8"}, "line 3: not UTF-8 text.* pass encoding"),
        (b"a,y\nu,p\n\xe9,q\n", {"encoding": "ascii"}, "line 3: not ascii text"),
        (b"\x1f\x8b\x08\x00", {}, "gzip archive is damaged"),
        ("<!DOCTYPE html>\n<p>Sign in", {}, "this is HTML"),
    ],
)
def test_malformed_file_error_names_the_cause(text, options, message, save):
    with pytest.raises(InputError, match=message):
        read_table(save(text), **options)


def test_missing_path_or_directory_is_rejected(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match=tmp_path.name):
            read_table(path)


@pytest.mark.parametrize("seed", range(60))
def test_blocks_split_at_row_boundaries_and_keep_line_numbers(seed, save, small_blocks):
    rng = random.Random(seed)
    pieces = ["a", "b", '"', ",", "\n", "\r\n", "é", 'x "y', ', "']
    cells = ["k" + "".join(rng.choices(pieces, k=rng.randint(0, 3))) + "z" for _ in range(60)]
    cells = [rng.choice([cell, cell[1:-1].strip() or "e"]) for cell in cells]
    rows = [{"u": u, "v": v, "y": "p"} for u, v in zip(cells[::2], cells[1::2], strict=True)]
    text = format_csv(rows, lineterminator=rng.choice(["\n", "\r\n"]))
    training = read_table(save(text + "s,t,\n"), features=["u", "v"])
    assert decode_dataset(training) == {"u": cells[::2], "v": cells[1::2], "y": ["p"] * 30}
    assert training.diagnostics[0].endswith(f"(line {text.count(chr(10)) + 1}).")


def test_short_legacy_file_is_read_correctly_or_stops(save):
    words = {
        "cp1252": ["Genève", "Zürich", "naïve", "città", "forêt", "Tromsø", "España", "déjà", "5€"],
        "cp1250": ["Plzeň", "Poznań", "Łódź"],
        "cp1254": ["Muğla"],
        "gbk": ["北京"],
    }
    read_count = 0
    for encoding, word in ((name, word) for name in words for word in words[name]):
        path = save(f"city,y\n{word},a\nParis,b\nRome,a\n".encode(encoding))
        assert decode_dataset(read_table(path, encoding=encoding))["city"][0] == word
        try:
            assert decode_dataset(read_table(path))["city"][0] == word
            read_count += 1
        except InputError as error:
            assert re.search("has an ambiguous encoding; pass encoding=", str(error))
    assert read_count >= 6
