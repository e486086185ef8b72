"""Format strings and numbers so that a C compiler parses them exactly."""

import math
import re
from decimal import ROUND_CEILING, Context, Decimal

import numpy as np

from tree2code.errors import InputError
from tree2code.formatting import escape_text, format_number, quote_value
from tree2code.tree.number_types import FLOAT_MAX, NUMBER_TYPES

# A C99 compiler need not accept a longer string literal, and warns about one under -pedantic.
MAX_STRING_BYTES = 4095
_ESCAPES = {
    **{byte: f"\\{byte:03o}" for byte in range(256) if not 32 <= byte < 127},
    **{ord(raw): f"\\{letter}" for raw, letter in zip('"\\\n\t', '"\\nt', strict=True)},
}


def format_string(text: str) -> str:
    """Return UTF-8 in octal escapes, so that the compiler's character set is irrelevant."""
    encoded = text.encode()
    if b"\0" in encoded:
        raise InputError(f"a C string cannot contain the NUL character in {quote_value(text)}")
    if len(encoded) > MAX_STRING_BYTES:
        raise InputError(
            f"{quote_value(text)} is longer than a C99 string ({MAX_STRING_BYTES:,} bytes)"
        )
    escaped = encoded.decode("latin-1").translate(_ESCAPES)
    return '"' + re.sub(r"(?<=\?)\?", r"\\?", escaped) + '"'  # two question marks start a trigraph


def escape_comment(value: object) -> str:
    """Return text that cannot close or open a block comment, or form a trigraph."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", escape_text(str(value)))


def format_include_name(file_name: str) -> str:
    """An #include has no escape sequences, so a name that needs one is rejected."""
    if re.search(r"[\"'\\]|\?\?", file_name) or not file_name.isprintable():
        raise InputError(
            f"C cannot #include a file named {quote_value(file_name)}; choose another name"
        )
    return f'"{file_name}"'


def format_integer(value: int) -> str:
    return str(value) if abs(value) < 2**31 else f"INT64_C({value})"


def format_threshold(threshold: float, c_type: str, is_strict: bool = False) -> str:
    """Return a literal that partitions the values of `c_type` exactly as `threshold` does.

    The comparison is `<=` or `>`; with `is_strict` it is `<` or `>=`.
    """
    if "int" in c_type:
        value = math.ceil(threshold) if is_strict else math.floor(threshold)
        return f"{value}U" if c_type.startswith("uint") else str(value)
    if is_strict and threshold:  # x < t is -x > -t
        cast, parenthesis, text = format_threshold(-threshold, c_type).rpartition(")")
        return cast + parenthesis + f"-{text}".removeprefix("--")
    if c_type == "double":
        return _format_double(threshold)
    return _format_float(NUMBER_TYPES["float"].floor(threshold))


def needs_binary64(threshold: float) -> bool:
    """Return whether a compiler with a 32-bit double would move `threshold` past an input."""
    magnitude = abs(threshold)
    return (
        magnitude > FLOAT_MAX or 0 < magnitude < 1e-37 or float(np.float32(threshold)) > threshold
    )


def _format_double(value: float) -> str:
    """On x87 a literal has excess precision, so without a cast 0.1 is below the double 0.1."""
    text = repr(value)
    error = Decimal(value) - Decimal(text)
    if error <= 0:
        return text
    spacing = Decimal(value) - Decimal(math.nextafter(value, -math.inf))
    if error >= spacing * Decimal("0.499"):  # rounding twice could give the adjacent double
        text = f"{value:.20e}"
    return f"(double){text}"


def _format_float(value: float) -> str:
    """Return the shortest decimal that is not below the float `value` and rounds to it."""
    midpoint = (value + NUMBER_TYPES["float"].nextafter(value, math.inf)) / 2
    if value == FLOAT_MAX:
        midpoint = value * (1 + 2**-26)
    candidates = (float(Context(n, ROUND_CEILING).create_decimal(value)) for n in range(1, 40))
    text = format_number(next(decimal for decimal in candidates if decimal < midpoint))
    return f"{text}f" if "." in text or "e" in text else f"{text}.0f"
