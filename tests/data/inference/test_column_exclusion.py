"""Identifiers are excluded, and a column that decides the label never is."""

import random

import pytest

import tree2code
from tests.data.samples import format_csv, read_table
from tree2code.errors import InputError

COUNTRIES = "Austria Belgium Chile Denmark Egypt France Ghana Haiti India Japan Kenya Laos".split()  # noqa: SIM905
PERSONAL_COLUMNS = {
    "email": lambda n: f"person{n}@example.com",
    "reach": lambda n: f"Person {n} <p{n}@mail.example.org>",
    "phone": lambda n: f"555-{1000 + 37 * n}",
    "a": lambda n: f"+49 151 {2345678 + 1013 * n}",
    "b": lambda n: f"({201 + n}) 555-{1000 + 37 * n}",
    "c": lambda n: f"0{1512345678 + 1013 * n}",
    "d": lambda n: 4915123456789 + 1013 * n,
    "e": lambda n: f"{123 + n}-45-{6789 - n}",
    "f": lambda n: f"DE{10 + n} 3704 0044 0532 0130 00",
    "g": lambda n: f"QQ {10 + n} 34 56 C",
    "h": lambda n: f"10.0.{n}.7",
    "account": lambda n: 40_017_733 + 1013 * n,
    "AccountNo": lambda n: 733 + 13 * n,
    "national_id": lambda n: f"X{733 + 13 * n}",
    "patient": lambda n: f"{COUNTRIES[n % 12]} {'abcd'[n // 12]}",
    "last name": lambda n: f"{COUNTRIES[n % 12]}{'abcd'[n // 12]}",
}


def build_rows(name, values):
    """`name` determines the label, and the other feature does not."""
    labels = {value: "ab"[n % 3 == 0] for n, value in enumerate(dict.fromkeys(values))}
    return [{name: v, "site": "uv"[n % 2], "y": labels[v]} for n, v in enumerate(values)]


def list_excluded(data, **options):
    return [name for name, _ in read_table(data, **options).excluded_columns]


@pytest.mark.parametrize("name", PERSONAL_COLUMNS)
@pytest.mark.parametrize(("value_count", "repeat_count"), [(40, 2), (9, 1), (9, 100)])
def test_personal_identifiers_are_excluded_at_any_row_count(name, value_count, repeat_count, save):
    values = list(map(PERSONAL_COLUMNS[name], range(value_count)))
    rows = build_rows(name, values * repeat_count)
    path = save(format_csv(rows))
    assert list_excluded(path) == list_excluded(rows, all_categorical=True) == [name]
    assert list_excluded(path, features=[name, "site"]) == []


def test_personal_identifiers_reach_neither_the_model_nor_the_code(directory):
    rows = build_rows("contact", ["none", "post", "ann@example.com"] * 5)
    model = tree2code.train(rows)
    model.save("m.json")
    texts = [tree2code.emit(model, language) for language in ("python", "c", "sql")]
    assert "example.com" not in "".join(texts) + (directory / "m.json").read_text()
    with pytest.raises(InputError, match=r"'contact' \(it looks like personal identifiers\)"):
        read_table(rows, ignore=["site"])


def test_personal_identifiers_are_the_target_only_if_named():
    rows = [{"site": "uv"[n % 2], "owner": f"p{n % 3}@example.com"} for n in range(9)]
    with pytest.raises(InputError, match=r"'owner', looks like an identifier.* target='owner'"):
        read_table(rows)
    assert len(read_table(rows, target="owner").dataset.classes) == 3


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("customer_id", random.Random(0).sample(range(100_000, 999_999), 40)),
        ("OrderID", random.Random(0).sample(range(1, 999), 20) * 2),
        ("invoice no", random.Random(0).sample(range(100_000, 999_999), 8)),
        ("orderid", random.Random(0).sample(range(100_000, 999_999), 40)),
        ("x", [f"{7919 * n * n:08x}" for n in range(90, 130)]),
        ("name", COUNTRIES[:5] * 2),
        ("id", range(1, 10)),
        ("id", [1, 2, 3, "4b", 5, 6, 7, 8]),
        ("rule", range(1, 5)),
        ("#", range(1, 5)),
        ("rule", ["R1", "R2", "R3", "R4"]),
        ("day", [f"D{n}" for n in range(1, 15)]),
        ("x", range(300)),
        ("comment", COUNTRIES),
    ],
)
def test_row_keys_are_excluded_even_if_rows_then_conflict(name, values, save):
    assert list_excluded(save(format_csv(build_rows(name, values)))) == [name]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("age", range(12, 24)),
        ("x", range(12, 24)),
        ("month", range(1, 13)),
        ("year", range(1900, 2020)),
        ("store_id", [*range(5)] * 20),
        ("income", random.Random(0).sample(range(100_000, 999_999), 40)),
        ("at", range(1_700_000_001, 1_700_090_000, 997)),
        ("customer", ["new", "returning", "lapsed"] * 4),
        ("phone", ["android", "iphone", "landline"] * 4),
        ("salary", ["10000-19999", "20000-29999", "30000-39999"] * 4),
    ],
)
def test_quantities_and_categories_are_kept(name, values):
    rows = build_rows(name, values)
    assert tree2code.train(rows).predict(rows) == [row["y"] for row in rows]


@pytest.mark.parametrize(
    ("values", "option"),
    [
        (COUNTRIES, "categorical"),
        ([f"{country} {side}" for country in COUNTRIES for side in "abcdefgh"], "categorical"),
        (range(1, 13), "numeric"),
        (range(120, 132), "numeric"),
    ],
)
def test_unique_column_that_decides_the_label_stops(values, option):
    rows = build_rows("country", values)
    with pytest.raises(InputError, match=f"{option}='country', or exclude it with ignore="):
        read_table(rows)
    assert tree2code.train(rows, **{option: "country"}).predict(rows) == [r["y"] for r in rows]
    assert list_excluded([row | {"site": row["y"]} for row in rows]) == ["country"]


@pytest.mark.parametrize("name", ["country", "id"])
def test_weights_count_as_repeated_rows(name):
    rows = build_rows(name, COUNTRIES)
    weighted = tree2code.train([{"n": 50} | row for row in rows], weight="n")
    repeated = tree2code.train(rows * 50)
    assert weighted.show() == repeated.show()
    assert list(weighted.left_out) == ([] if name == "country" else ["id"])
