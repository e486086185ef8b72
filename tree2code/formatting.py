"""Format user values and option names for messages, visualizations and comments."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

# Process-wide rather than a ContextVar, because worker threads also format messages.
_uses_flag_names = False
MAX_REDACTED_LENGTH = 4096
# Path() collapses `//`, and a password may contain `@`, `/` or a space.
_URL_PASSWORD = re.compile(
    r"(?i)(\b[a-z][a-z0-9+.-]{1,30}:[/\\]{1,2}[^\s:/\\]*:)[^\n]*(?=@)"
    r"|([?&; ](?:password|pwd|token)=)[^\s&;]+"
)
_FORMULA = re.compile(r"\s*[-+=@]|[\t\r]")
_NUMBER_OR_DASHES = re.compile(r"[-+]+|[-+][0-9]*[.,]?[0-9]+(e[-+]?[0-9]+)?")


def is_formula(text: str) -> bool:
    """Return whether a spreadsheet would evaluate this CSV cell."""
    return bool(_FORMULA.match(text)) and not _NUMBER_OR_DASHES.fullmatch(text)


def redact_passwords(text: str) -> str:
    """Mask the password of a database URL, which a user may have passed in place of a path."""
    return _URL_PASSWORD.sub(lambda match: f"{match[1] or match[2]}***", text)


def escape_text(text: object) -> str:
    """Escape line breaks, control characters and invisible characters."""
    text = str(text)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def is_valid_text(text: str) -> bool:
    """Return False for a lone surrogate, which a `str` can hold but UTF-8 cannot."""
    return text.encode(errors="replace").decode() == text


def format_json(value: object) -> str:
    """Also escape the non-printable characters that JSON allows, which a terminal interprets."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=list)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def quote_value(value: object, max_length: int = 60) -> str:
    """Quote, escape and truncate a user's name or value for a message."""
    text = redact_passwords(str(value)[:MAX_REDACTED_LENGTH])
    return f"'{escape_text(text if len(text) <= max_length else text[:max_length] + '...')}'"


def format_number(value: float) -> str:
    """Return the shortest text that round-trips; an integer has no decimal point."""
    return repr(float(value)).removesuffix(".0")


def format_label(label: object) -> str:
    if isinstance(label, tuple):
        return ", ".join(map(format_label, label))
    if label is None:
        return "no match"
    return str(label).lower() if isinstance(label, bool) else str(label)


def format_weight(weight: float) -> str:
    """Format a possibly fractional row count: `1,200`, `2.5`."""
    if weight == int(weight):
        return f"{int(weight):,}"
    return f"{weight:,.2f}".rstrip("0").rstrip(".") if weight >= 0.1 else f"{weight:.2g}"


def format_count(count: float, noun: str, plural: str = "") -> str:
    """Return `1 row`, `1,200 rows` or `2.5 rows`."""
    return f"{format_weight(count)} {noun if count == 1 else plural or noun + 's'}"


def format_support(correct_count: float, row_count: float) -> str:
    """Return `5 rows`, or `3 of 5 rows`."""
    total = format_count(row_count, "row")
    return total if correct_count == row_count else f"{format_weight(correct_count)} of {total}"


def format_percent(fraction: float) -> str:
    """A fraction strictly between 0 and 1 is never rounded to 0% or 100%."""
    if 0 < fraction < 0.001:
        return "under 0.1%"
    if 0.999 < fraction < 1 - 1e-12:
        return "over 99.9%"
    return f"{fraction * 100:.1f}".removesuffix(".0") + "%"


def format_list(items: list[str], max_items: int = 8) -> str:
    omitted_count = len(items) - max_items
    suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return ", ".join(items[:max_items]) + suffix


def format_choices(choices: list[str]) -> str:
    """Return `a, b or c`."""
    return " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))


def format_flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def format_option(name: str, value: object = None) -> str:
    """Format an option as the caller writes it: `max_depth=3`, or `--max-depth 3` in the CLI."""
    if not _uses_flag_names:
        shown = dict(value) if isinstance(value, Mapping) else value
        return name if value is None else escape_text(f"{name}={shown!r}")
    if value is None or isinstance(value, bool):
        return format_flag(f"no_{name}" if value is False else name)
    if isinstance(value, Mapping):
        value = tuple(map("=".join, value.items()))
    values = value if isinstance(value, tuple) else [value]
    texts = (format_number(v) if isinstance(v, float) else shlex.quote(str(v)) for v in values)
    return escape_text(" ".join(f"{format_flag(name)} {text}" for text in texts))


def format_options(values: Mapping[str, object]) -> str:
    separator = " " if _uses_flag_names else ", "
    return separator.join(format_option(name, value) for name, value in values.items())


@contextmanager
def use_flag_names() -> Iterator[None]:
    """Make `format_option` return command-line flags."""
    global _uses_flag_names
    _uses_flag_names = True
    try:
        yield
    finally:
        _uses_flag_names = False
