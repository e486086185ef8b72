"""Classify how a cell is written, ignoring its digits. A million numbers have a few formats."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa

from tree2code.data.arrow_buffers import convert_to_numpy, get_text_buffers, wrap_text_buffers
from tree2code.tree import IntArray
from tree2code.tree.features import MISSING_MARKERS

SPACES = " \u00a0\u2009\u202f"
SYMBOLS = "%$€£¥￥₹₩₽₺₪₫₴฿"
AFFIXES = re.compile(
    rf"(?P<sign>[-+]?)(?P<prefix>[{SYMBOLS}][{SPACES}]?)?(?P<second_sign>[-+]?)"
    rf"(?P<digits>.*?[0-9.,])(?P<suffix>[{SPACES}]?[{SYMBOLS}])?"
)
_BOUND = r"[-+]?\d[\d.,]{0,20}"
# A comparison or an interval: <5, [1..5), 18-64, 65+.
BAND = re.compile(
    rf"(?:[<>]=?|[≤≥]) ?{_BOUND}|[\[(\]]?{_BOUND} ?(?:\.\.|[-–]|to) ?{_BOUND}[\])\[]?|{_BOUND}\+"
)
MAX_NUMBER_LENGTH = 1100  # the exact decimal expansion of any double is shorter


def _compile_digits(decimal: str, groups: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<group>[{groups}])(?:(?:\d{{3}}(?P=group))*|(?:\d\d(?P=group))+)"
    integer = rf"(?:\d+|{grouped}\d{{3}})"
    return re.compile(rf"(?a)(?:{integer}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


DIGITS = {".": _compile_digits(".", f",'’{SPACES}"), ",": _compile_digits(",", f".'’{SPACES}")}


@dataclass(frozen=True)
class CellFormat:
    # For each decimal separator under which the cell is a number, the characters to drop.
    separators: Mapping[str, str] = frozendict()
    symbol: str = ""
    is_missing: bool = False
    is_code: bool = False  # has a leading zero, as in 007
    defect: str = ""  # why no database or compiler parses what a person reads as a number

    @property
    def implied_decimal(self) -> str | None:
        return next(iter(self.separators)) if len(self.separators) == 1 else None

    @property
    def ambiguous_separator(self) -> str:
        """The separator in 1,234 or 1.234, which may precede decimals or group thousands."""
        if len(self.separators) < 2:
            return ""
        return "," if "," in self.separators["."] else "." if "." in self.separators[","] else ""

    @property
    def is_text(self) -> bool:
        return not (self.separators or self.is_missing or self.defect)


TEXT_FORMAT = CellFormat()
NUMBER_FORMAT = CellFormat({".": "", ",": ""})
MISSING_FORMAT = CellFormat(is_missing=True)


def detect_cell_format(text: str) -> CellFormat:
    return TEXT_FORMAT if len(text.strip()) > MAX_NUMBER_LENGTH else _detect_short_format(text)


@lru_cache(maxsize=4096)
def _detect_short_format(text: str) -> CellFormat:
    trimmed = text.strip()
    if trimmed.lower() in (*MISSING_MARKERS, "-nan", "+nan"):
        return MISSING_FORMAT
    if re.fullmatch(r"[-+]?inf(inity)?", trimmed.lower()):
        return NUMBER_FORMAT
    if not re.search(r"\d", trimmed):
        return TEXT_FORMAT
    padding = "".join(c for c in text if c.isspace() and not c.isascii())
    if (form := _detect_number_format(trimmed, padding)).separators:
        return form
    ascii_digits = "".join(str(unicodedata.decimal(c, c)) for c in trimmed).replace("．", ".")
    for defect, repaired in (
        ("a typographic minus sign", re.sub("^[−–]", "-", trimmed)),
        ("parentheses for a minus sign", re.sub(r"^(\W?)\((.*)\)$", r"-\1\2", trimmed)),
        ("a trailing minus sign", re.sub("^(.*)-$", r"-\1", trimmed)),
        ("digits other than 0 to 9", ascii_digits),
    ):
        if repaired != trimmed and _detect_number_format(repaired).separators:
            return CellFormat(defect=defect)
    return TEXT_FORMAT


def _detect_number_format(text: str, padding: str = "") -> CellFormat:
    parts = AFFIXES.fullmatch(text)
    if not parts or all(parts.group("sign", "second_sign")) or all(parts.group("prefix", "suffix")):
        return TEXT_FORMAT
    unit = parts["prefix"] or parts["suffix"] or ""
    separators = {
        decimal: (match["group"] or "") + unit + padding
        for decimal, pattern in DIGITS.items()
        if (match := pattern.fullmatch(parts["digits"]))
    }
    is_code = bool(re.fullmatch("0[0-9]+", text))
    return CellFormat(separators, unit.strip(), is_code=is_code) if separators else TEXT_FORMAT


def detect_cell_formats(texts: pa.Array) -> tuple[list[CellFormat], IntArray]:
    """Return the distinct formats of `texts`, and the index of each text's format."""
    offsets, content = get_text_buffers(texts)
    is_digit = content - np.uint8(ord("0")) < 10
    follows_digit = np.append(False, is_digit)
    follows_digit[offsets] = False
    # Only a zero that starts a run of digits affects the format.
    is_masked = is_digit & (follows_digit[:-1] | (content != ord("0")))
    patterns = wrap_text_buffers(offsets, np.where(is_masked, np.uint8(ord("9")), content))
    encoded = patterns.dictionary_encode()
    formats = list(map(detect_cell_format, encoded.dictionary.to_pylist()))
    return formats, convert_to_numpy(encoded.indices)
