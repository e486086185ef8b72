"""A generated parser gives the value that the model reads, or reports the text through errno."""

import math
import random
from dataclasses import replace

import pytest

import tree2code
from tests.hosts import STRICT_C, run_c_program
from tests.support import run_program
from tests.targets.c.models import build_table_model
from tree2code.targets.c.literals import format_string
from tree2code.targets.c.symbols import Interface
from tree2code.tree import Feature, FeatureKind, TextNormalization
from tree2code.tree.table_rules import Cell, TableRule

NUMBER_TEXTS = [
    *("", " ", "NA", " #n/a ", "-", "?", "nan", "abc", "1_0", "0x10", "nan(1)", "1e", "e5", "."),
    *("900,5", "1.950,5", "1,950.5", "1,2,3", "--1", "+7", "7.", ".5", "7.000", "70e-1", "0.7E+1"),
    *("$", "$-", "€ 5", "5\u00a0€", "\u00a07\u3000", "7 7", "-0", "0e999", "à7", "7kg", "‚7"),
    *("-32768", "-32769", "32767", "32768", "1e999", "1" + "0" * 70, "0" * 60 + "7", "-.e1"),
]
DATE_TEXTS = [
    *("", "n/a", "2026-04-01", " 2026-04-01 ", "2026-04-01T23:59", "2026-04-01 x", "2026-04-011"),
    *("2026-4-1", "20260401", "0000-01-01", "1900-02-29", "2000-02-29", "2026-13-01", "2026/04/01"),
    *("2026-00-10", "2026-01-00", "-026-04-01", *(f"2026-{month:02}-31" for month in range(1, 13))),
]
NORMALIZATIONS = [
    TextNormalization(decimal=","),
    TextNormalization(drop=".€", decimal=","),
    TextNormalization(drop=",$"),
]
SANITIZER_FLAGS = ("-std=c99", *STRICT_C, "-fsanitize=address,undefined", "-fno-sanitize-recover")


def list_number_texts():
    rng = random.Random(0)
    texts = ("".join(rng.choices("0017.,-+e $€", k=rng.randint(1, 6))) for _ in range(1500))
    return [*NUMBER_TEXTS, *texts]


def parse_with_c(directory, feature, texts, setup="", **options):
    """Return the member, and per text its value or None if the parser reports an error."""
    model = build_table_model([feature], ["y"], [TableRule(1, "a", (Cell(0, missing=True),))])
    tree2code.write(model, "m.h", verify=False, **options)
    body = f"""{setup}
    static const char *const texts[] = {{{", ".join(map(format_string, texts))}}};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {{
        errno = EILSEQ;
        const double value = (double)m_parse_x(texts[i]);
        printf(errno == EDOM ? "error\\n" : errno == EILSEQ ? "%.17g\\n" : "changed\\n", value);
    }}"""
    stdout = run_c_program(directory, body, "errno.h", "locale.h", "m.h", flags=SANITIZER_FLAGS)
    values = [None if line == "error" else float(line.replace(",", ".")) for line in stdout.split()]
    return Interface(model.tree, "m").members[0], dict(zip(texts, values, strict=True))


def encode_text(feature, text):
    try:
        return feature.encode_value(text)
    except tree2code.InputError:
        return None


def assert_equal_values(actual, expected):
    def describe_values(values):
        return {text: v if v is None else repr(v + 0.0) for text, v in values.items()}

    assert describe_values(actual) == describe_values(expected)


@pytest.mark.parametrize("cleaning", NORMALIZATIONS)
def test_double_parser(directory, cleaning):
    feature, texts = Feature("x", FeatureKind.NUMBER, cleaning=cleaning), list_number_texts()
    texts += ["-Infinity", "inf", f"{1e300:f}".replace(".", cleaning.decimal), "1e-400"]
    _, actual = parse_with_c(directory, feature, texts)
    assert_equal_values(actual, {text: encode_text(feature, text) for text in texts})


def test_double_parser_does_not_depend_on_the_locale(directory, monkeypatch):
    run_program("localedef", "-i", "de_DE", "-f", "UTF-8", directory / "de_DE.UTF-8")
    monkeypatch.setenv("LOCPATH", str(directory))
    feature = Feature("x", FeatureKind.NUMBER, cleaning=TextNormalization(drop="$"))
    setup = 'if (!setlocale(LC_ALL, "de_DE.UTF-8")) return 1;'
    _, actual = parse_with_c(directory, feature, ["$1.5", "1,5"], setup)
    assert actual == {"$1.5": 1.5, "1,5": None}


@pytest.mark.parametrize("cleaning", NORMALIZATIONS)
def test_int16_parser_reports_what_the_type_cannot_hold(directory, cleaning):
    feature, texts = Feature("x", FeatureKind.NUMBER, cleaning=cleaning), list_number_texts()
    texts = [text for text in texts if "e-" not in text or len(text.partition("e-")[2]) < 3]
    _, actual = parse_with_c(directory, feature, texts, c_type="int16")
    numbers = {text: encode_text(feature, text) for text in texts}
    fits = {t for t, n in numbers.items() if n is not None and -(2**15) <= n < 2**15 and n % 1 == 0}
    assert_equal_values(actual, {text: numbers[text] if text in fits else None for text in texts})


@pytest.mark.parametrize("c_type", ["double", "int16"])
def test_integer_category_parser(directory, c_type):
    feature, texts = Feature("x", FeatureKind.INTEGER, (0, 1, 7, 70)), list_number_texts()
    texts = [text for text in texts if "e-" not in text or len(text.partition("e-")[2]) < 3]
    member, values = parse_with_c(directory, feature, texts, c_type=c_type)
    codes = {value: code for code, value in enumerate(member.values)} | {None: None}
    actual = {text: codes.get(value, feature.unseen_code) for text, value in values.items()}
    assert actual == {text: encode_text(feature, text) for text in texts}


def test_number_longer_than_the_buffer_is_reported(directory):
    feature = Feature("x", FeatureKind.NUMBER, cleaning=NORMALIZATIONS[2])
    _, actual = parse_with_c(directory, feature, ["0" * 398 + "7", "0" * 399 + "7"])
    assert list(actual.values()) == [7, None]


def test_date_parser(directory):
    feature = Feature("x", FeatureKind.DATE)
    member, actual = parse_with_c(directory, feature, DATE_TEXTS)
    days = {text: encode_text(feature, text) for text in DATE_TEXTS}
    assert actual == {t: d if d is None else member.convert_encoded(d) for t, d in days.items()}
    assert math.isnan(days["n/a"])


@pytest.mark.parametrize("ignore_case", [False, True])
@pytest.mark.parametrize("c_type", ["double", "int16"])
def test_text_parser(directory, c_type, ignore_case):
    feature = Feature(
        "x", FeatureKind.TEXT, ("Köln", "kilo", "voilà", "_"), ignore_case=ignore_case
    )
    feature = replace(feature, cleaning=TextNormalization(trim=" \u00a0"))
    texts = ["KÖLN", "ko\u0308ln", "Köln", "\u00a0 kilo ", "KILO", "\u212ailo", "voilà", "kil", " "]
    member, actual = parse_with_c(directory, feature, [*texts, "kilos", "_"], c_type=c_type)
    assert actual == {text: member.values[feature.encode_value(text)] for text in actual}
