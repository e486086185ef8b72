"""String and double literals that each engine parses back exactly."""

import math
import re
import sys
from collections.abc import Callable
from fractions import Fraction
from itertools import groupby

from tree2code.errors import InputError
from tree2code.formatting import escape_text, format_number, quote_value

# dbt and Airflow render SQL as a Jinja template first, and Spark substitutes ${name} anywhere.
TEMPLATE_TAG = re.compile(r"\{(?=[{%#])|\$(?=\{)")
KELVIN_SIGN = "\u212a"  # it looks like K, and Unicode normalization would replace it


def escape_comment(text: str) -> str:
    """Escape users' text for the middle of a `--` comment."""
    return TEMPLATE_TAG.sub(r"\g<0> ", escape_text(text))


def _split_segments(text: str, unsafe: str = "") -> list[tuple[bool, str]]:
    """Return the segments of `text`, each with whether it can be quoted without escaping."""
    unsafe += KELVIN_SIGN
    tags = {match.start() for match in TEMPLATE_TAG.finditer(text)}
    if text.isprintable() and not tags and not any(c in text for c in unsafe):
        return [(True, text)]
    pairs = ((c.isprintable() and c not in unsafe and i not in tags, c) for i, c in enumerate(text))
    groups = groupby(pairs, key=lambda pair: pair[0])
    return [(is_safe, "".join(c for _, c in group)) for is_safe, group in groups]


def format_standard_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def format_concatenated_string(
    text: str, function: str, operator: str = " || ", prefix: str = "", is_utf16: bool = False
) -> str:
    """For engines without escapes: concatenate quoted segments and calls of `function`."""
    parts: list[str] = []
    for is_safe, segment in _split_segments(text):
        codes = _encode_utf16(segment) if is_utf16 else map(ord, segment)
        calls = [f"{function}({code})" for code in codes]
        parts += [prefix + format_standard_string(segment)] if is_safe else calls
    return parts[0] if len(parts) == 1 else f"({operator.join(parts)})"


def _escape_code_point(character: str) -> str:
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def escape_utf16(character: str) -> str:
    return "".join(f"\\u{unit:04x}" for unit in _encode_utf16(character))


def escape_utf8(character: str) -> str:
    return "".join(f"\\x{byte:02x}" for byte in character.encode())


def _encode_utf16(text: str) -> list[int]:
    return memoryview(text.encode("utf-16")).cast("H").tolist()[1:]  # without the byte order mark


def format_escaped_string(
    text: str, escape: Callable[[str], str] = _escape_code_point, escaped_quote: str = "\\'"
) -> str:
    escapes = {"'": escaped_quote, "\\": "\\\\"}
    parts = (
        segment if is_safe else "".join(escapes.get(c) or escape(c) for c in segment)
        for is_safe, segment in _split_segments(text, "'\\")
    )
    return f"'{''.join(parts)}'"


def format_postgres_string(text: str) -> str:
    """An E'...' string does not depend on `standard_conforming_strings`."""
    if "\0" in text:
        raise InputError(f"PostgreSQL cannot store the NUL character in {quote_value(text)}")
    literal = format_escaped_string(text, escaped_quote="''")
    return "E" + literal if "\\" in literal else literal


def format_mysql_string(text: str) -> str:
    """Hexadecimal works under NO_BACKSLASH_ESCAPES, and in a utf8mb3 client, which has no emoji."""
    if _split_segments(text, "\\") == [(True, text)] and max(text, default="") <= "\uffff":
        return format_standard_string(text)
    return f"_utf8mb4 X'{text.encode().hex()}'"


def format_shortest_double(value: float) -> str:
    """For engines that round every decimal literal correctly."""
    return format_number(value) if abs(value) < 2**53 else repr(value)


def format_with_exponent(value: float) -> str:
    """The exponent makes the literal a double instead of a DECIMAL."""
    text = format_number(value)
    return text if "e" in text else text + "e0"


def format_quoted_double(value: float) -> str:
    return f"'{format_number(value)}'::DOUBLE"


def format_short_decimal(
    value: float, format_long: Callable[[float], str] = format_with_exponent
) -> str:
    """A DECIMAL of up to 15 digits converts to a double by one exact division."""
    text = format_number(value)
    return text if sum(map(str.isdigit, text)) <= 15 and "e" not in text else format_long(value)


def format_sqlserver_double(value: float) -> str:
    """SQL Server has no subnormal numbers, so such a threshold is rounded down."""
    if 0 < abs(value) < sys.float_info.min:
        value = 0.0 if value > 0 else -sys.float_info.min
    return format_short_decimal(value)


def format_sqlite_decimal(value: float) -> str | None:
    """Return decimal text that every version of SQLite parses as `value`, if there is one.

    Its parser rounds twice, which fails for a decimal almost halfway between two doubles, and
    it loses more precision at large exponents.
    """
    if value and not 1e-50 <= abs(value) <= 1e50:
        return None
    text = format_shortest_double(value)
    error = abs(Fraction(text) - Fraction(value))
    return text if error <= 0.495 * math.ulp(math.nextafter(value, 0)) else f"{value:.16e}"


def format_sqlite_double(value: float) -> str:
    if text := format_sqlite_decimal(value):
        return text
    fraction, exponent = math.frexp(value)
    count, shift = divmod(abs(exponent - 53), 62)
    factors = [f"CAST({int(fraction * 2**53)} AS REAL)", f"(1 << {shift})", *["(1 << 62)"] * count]
    return f"({(' * ' if exponent > 53 else ' / ').join(factors)})"
