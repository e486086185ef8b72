"""Features, and the reference implementation of parsing a value. Every target reproduces it."""

import math
import numbers
import unicodedata
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum, StrEnum
from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt

from tree2code.errors import InputError
from tree2code.formatting import format_number, quote_value
from tree2code.tree.dates import decode_date, encode_date, parse_iso_date

# Doubles with NaN for a missing value, or category codes of any integer dtype.
type EncodedColumn = npt.NDArray[Any]
# Only a decision table has a float, None (no rule matches) or a tuple (several outputs).
type Label = str | int | bool | float | tuple[str | int | bool | float, ...] | None

BOOLEAN_PAIRS = (("false", "true"), ("f", "t"), ("no", "yes"), ("n", "y"))
# The lower-case text that a boolean feature accepts, indexed by code.
BOOLEAN_SPELLINGS = (
    (*(pair[0] for pair in BOOLEAN_PAIRS), "0", "0.0"),
    (*(pair[1] for pair in BOOLEAN_PAIRS), "1", "1.0"),
)
# The lower-case text that denotes a missing value in a numeric column.
MISSING_MARKERS = (
    *("", "?", "-", "na", "n/a", "nan", "null"),
    *("#div/0!", "#n/a", "#name?", "#null!", "#num!", "#ref!", "#value!"),
)
# The characters that `TextNormalization.trim` may contain.
PADDING = " \t\u00a0\u3000"
NARROW_TYPES = ("float", "int16", "int32", "uint8", "uint16")
# The bound on integer labels and categories, so that a double represents each exactly.
MAX_EXACT_INTEGER = 2**53


class FeatureKind(StrEnum):
    NUMBER = "number"
    TEXT = "text"
    INTEGER = "integer"
    DATE = "date"
    BOOLEAN = "flag"  # the value is fixed by the model format and the template context

    @property
    def is_numeric(self) -> bool:
        """Whether values of this kind are parsed as numbers."""
        return self in (FeatureKind.NUMBER, FeatureKind.INTEGER)


_KIND_NOUNS = {
    FeatureKind.TEXT: "text",
    FeatureKind.BOOLEAN: "a boolean",
    FeatureKind.DATE: "a date (YYYY-MM-DD)",
}


def fold_case(text: str) -> str:
    """Lower-case ASCII letters only, which every target can do without Unicode tables."""
    if text.isascii():
        return text.lower()
    return text.encode(errors="surrogatepass").lower().decode(errors="surrogatepass")


def list_spellings(text: str) -> list[str]:
    """Return the distinct results of `fold_case` for the usual cases and normal forms of `text`."""
    if text.isascii():
        return [text.lower()]
    cases = text, text.lower(), text.upper(), text.title(), text.capitalize(), text.swapcase()
    forms = (unicodedata.normalize(form, case) for form in ("NFC", "NFD") for case in cases)
    return list(dict.fromkeys(map(fold_case, (text, *forms))))


@dataclass(frozen=True)
class TextNormalization:
    """How a feature's text is normalized before parsing. Typed values are not affected."""

    trim: str = ""  # text and booleans: characters stripped from both ends
    drop: str = ""  # numbers and integers: characters removed, such as a thousands separator
    decimal: str = "."  # numbers and integers: the decimal separator, "." or ","

    def parse_number(self, text: str) -> float:
        """Return NaN for a missing-value marker. Raise ValueError for other non-numeric text."""
        if text.strip().lower() in MISSING_MARKERS:
            return math.nan
        normalized = self.normalize_number(text)
        if "_" in normalized or not normalized.isascii():  # only float() accepts these
            raise ValueError(text)
        return float(normalized)

    def normalize_number(self, text: str) -> str:
        """Return `text` with a decimal point and no other separator or symbol."""
        for character in self.drop:
            text = text.replace(character, "")
        return text.replace(self.decimal, ".")


@dataclass(frozen=True)
class Feature:
    """One input column.

    A category's code is its index in `categories`; the next two codes denote a missing and an
    unseen value. The categories of a boolean feature are its spellings of false and true.
    """

    name: str
    kind: FeatureKind
    categories: tuple[str | int, ...] = ()
    cleaning: TextNormalization = TextNormalization()  # the name is part of the template context
    narrow_types: tuple[str, ...] = ()  # numbers: the NARROW_TYPES that fit the training values
    has_infinity: bool = False  # numbers: the training values include an infinity
    ignore_case: bool = False  # text: values are matched through `fold_case` and `spellings`
    retired_codes: tuple[int, ...] = ()  # text: the stable codes of deleted categories

    @cached_property
    def is_number(self) -> bool:
        """Whether the feature is encoded as a double and split by thresholds, as a date is too."""
        return self.kind in (FeatureKind.NUMBER, FeatureKind.DATE)

    @cached_property
    def stable_codes(self) -> tuple[int, ...]:
        """Each category's code in generated interfaces, which never reuse `retired_codes`."""
        code_count = len(self.categories) + len(self.retired_codes)
        return tuple(sorted(set(range(code_count)) - set(self.retired_codes)))

    @property
    def missing_code(self) -> int:
        return len(self.categories)

    @property
    def unseen_code(self) -> int:
        return len(self.categories) + 1

    @cached_property
    def codes(self) -> dict[str | float, int]:
        if self.kind is FeatureKind.BOOLEAN:
            return {text: code for code, texts in enumerate(BOOLEAN_SPELLINGS) for text in texts}
        return {category: code for code, category in enumerate(self.categories)}

    @cached_property
    def spellings(self) -> dict[Any, int]:
        """The code of each text, after trimming and, with `ignore_case`, after `fold_case`."""
        if not self.ignore_case:
            return self.codes
        texts = list(map(str, self.categories))
        spellings = {fold_case(text): code for code, text in enumerate(texts)}
        for code, text in enumerate(texts):
            for spelling in list_spellings(text):
                spellings.setdefault(spelling, code)
        for value, text in self.numeric_aliases.items():  # a spreadsheet saves 01 as 1
            if type(value) is float:
                spellings.setdefault(format_number(value), self.codes[text])
        return spellings

    @cached_property
    def numeric_aliases(self) -> dict[float, str]:
        """For a text feature such as 2, 3, 4, 5more: the category of a number or boolean.

        Empty if the mapping is ambiguous (007 and 7, or an integer that no double represents
        exactly); the feature then accepts only text.
        """
        aliases: dict[float, str] = {}
        for category in map(str, self.categories if self.kind is FeatureKind.TEXT else ()):
            try:
                boolean = {"false": False, "true": True}.get(category.lower())
                value = TextNormalization().parse_number(category) if boolean is None else boolean
            except ValueError:
                continue
            if value in aliases or (abs(value) >= MAX_EXACT_INTEGER and category[1:].isdecimal()):
                return {}
            if abs(value) < MAX_EXACT_INTEGER:
                aliases[value] = category
        return aliases

    def encode_value(self, value: object) -> float:
        """Encode a typed value or its text: a double for a numeric feature, otherwise a code."""
        if isinstance(value, Enum):
            value = value.value
        try:
            if self.kind is FeatureKind.NUMBER:
                return self._convert_number(value)
            if self.kind is FeatureKind.DATE:
                return _convert_date(value)
            key = self._get_category_key(value)
        except ValueError, TypeError, OverflowError:
            raise InputError(
                f"column {quote_value(self.name)} needs {_KIND_NOUNS.get(self.kind, 'a number')}, "
                f"not {quote_value(value)}"
            ) from None
        if self.ignore_case and isinstance(key, str):
            key = fold_case(key)
        return self.missing_code if key == "" else self.spellings.get(key, self.unseen_code)

    def format_value(self, number: float) -> str:
        """Format an encoded number or date."""
        is_date = self.kind is FeatureKind.DATE
        return decode_date(number).isoformat() if is_date else format_number(number)

    def _convert_number(self, value: object) -> float:
        if value is None:
            return math.nan
        if isinstance(value, str):
            return self.cleaning.parse_number(value)
        if isinstance(value, numbers.Real | Decimal | np.bool_):
            return float(value)
        raise TypeError(value)

    def _get_category_key(self, value: object) -> str | float:
        """Return the key of `value` in `codes`, or "" for a missing value."""
        if isinstance(value, str) and self.kind is not FeatureKind.INTEGER:
            text = value.strip(self.cleaning.trim)
            return text.lower() if self.kind is FeatureKind.BOOLEAN else text
        number = self._convert_number(value)
        if math.isnan(number):
            return ""
        if self.kind is FeatureKind.BOOLEAN:
            return repr(number + 0.0)
        if self.kind is FeatureKind.INTEGER:
            return number
        if not self.numeric_aliases:
            raise TypeError(value)
        return self.numeric_aliases.get(number, number)


def _convert_date(value: object) -> float:
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[D]").item()
    if isinstance(value, str):
        return math.nan if value.strip().lower() in MISSING_MARKERS else parse_iso_date(value)
    if value is None or value != value:  # NaN and NaT
        return math.nan
    if isinstance(value, date):
        return encode_date(value)
    raise TypeError(value)
