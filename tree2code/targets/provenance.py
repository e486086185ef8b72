"""The line in a generated file's header that records its model hash and its options."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from tree2code.errors import InputError
from tree2code.formatting import escape_text, quote_value
from tree2code.options.generation import GenerationOptions

PATTERN = re.compile(r"^\W{0,8}tree2code: model=([0-9a-f]{16})((?: [\w%=:.~-]+)*)", re.MULTILINE)
CONTINUATION = re.compile(r"\r?\n\W{0,8}tree2code:((?: (?!model=)[\w%=:.~-]+)+)")  # more options
# Only the header is searched, so that a user's file that quotes a provenance line is not matched.
HEADER_LINES = 40
HEADER_BYTES = 1 << 20  # enough for a header that lists long names


class Provenance(NamedTuple):
    model_hash: str
    values: dict[str, Any]

    def parse_options[O: GenerationOptions](self, options_type: type[O]) -> O:
        if unknown := sorted(self.values.keys() - options_type.select_values(self.values)):
            raise InputError(f"the file header has an unknown option, {quote_value(unknown[0])}")
        return options_type(**self.values)


def format_provenance(model_hash: str, options: GenerationOptions) -> str:
    """Percent-encoding keeps users' names inert in the comments of every language."""
    words = [f"tree2code: model={model_hash}"]
    for name, value in options.get_non_defaults().items():
        key = name.replace("_", "-")
        if isinstance(value, Mapping):
            words += [f"{key}={quote(old, '')}:{quote(value[old], '')}" for old in sorted(value)]
        else:
            words.append(key if value is True else f"{key}={quote(value, '')}")
    return " ".join(words)


def parse_provenance(text: str) -> Provenance | None:
    match = PATTERN.search("\n".join(text.split("\n", HEADER_LINES)[:HEADER_LINES]))
    if not match:
        return None
    words, end = match[2], match.end()
    while continuation := CONTINUATION.match(text, end):
        words, end = words + continuation[1], continuation.end()
    values: dict[str, Any] = {}
    mappings: dict[str, dict[str, str]] = {}
    for word in words.split():
        key, has_value, value = word.partition("=")
        old, is_pair, new = value.partition(":")
        if is_pair:
            mappings.setdefault(key.replace("-", "_"), {})[unquote(old)] = unquote(new)
        else:
            values[key.replace("-", "_")] = unquote(value) if has_value else True
    return Provenance(match[1], values | mappings)


def read_provenance(path: Path) -> Provenance | None:
    return parse_provenance(read_text(path, HEADER_BYTES))


def read_text(path: Path, max_length: int = -1) -> str:
    """Read a generated file or a template, with universal newlines."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(max_length)
    except OSError as error:
        raise InputError(f"{escape_text(path)}: {error.strerror}") from None
