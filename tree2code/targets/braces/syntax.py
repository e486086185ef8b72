"""The lexical differences between brace languages."""

import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from tree2code.formatting import escape_text
from tree2code.targets.identifiers import to_ascii_words

MAX_IDENTIFIER_LENGTH = 60  # a Java class name becomes a file name
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
# Each of these ends a comment, starts a directive, or is rewritten by gofmt.
_COMMENT_HAZARDS = re.compile(r"(?<=\*)/|(?<=')'|`|(?<!\w)@")
_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])")

type CaseStyle = Callable[[list[str]], str]


def to_pascal_case(words: list[str]) -> str:
    """An underscore keeps adjacent numbers apart, so that 1.5 and 15 stay distinct."""
    name = ""
    for word in words:
        name += "_" * (name[-1:].isdigit() and word[0].isdigit()) + word.capitalize()
    return name


def to_camel_case(words: list[str]) -> str:
    name = to_pascal_case(words)
    return name[0].lower() + name[1:]


def to_lower_snake_case(words: list[str]) -> str:
    return "_".join(words).lower()


def to_upper_snake_case(words: list[str]) -> str:
    return "_".join(words).upper()


def escape_utf16(character: str) -> str:
    return "\\u" + character.encode("utf-16-be", "surrogatepass").hex(" ", 2).replace(" ", "\\u")


@dataclass(frozen=True)
class Namespace:
    """How users' text becomes one kind of identifier."""

    case_style: CaseStyle
    reserved: str = ""  # regular expressions, separated by whitespace
    allows_unicode: bool = False
    needs_upper_case: bool = False  # of the first letter

    def is_reserved(self, name: str) -> bool:
        return re.fullmatch("|".join(self.reserved.split()), name) is not None

    def is_valid(self, name: str) -> bool:
        return name.isidentifier() and not self.is_reserved(name)

    def to_identifier(self, text: str, prefix: str = "") -> str:
        """`prefix` is the start of the identifier, if it shares a scope with other types."""
        words = self._split_words(text) or ["x"]
        initial = words[0][0].upper()
        if not prefix and not (initial.isupper() if self.needs_upper_case else initial.isalpha()):
            words[0] = f"x{words[0]}"
        name = prefix + self.case_style(words)
        return prefix + self.case_style([*words, "value"]) if self.is_reserved(name) else name

    def _split_words(self, text: str) -> list[str]:
        text = _WORD_BOUNDARY.sub(" ", text)
        if self.allows_unicode and all(map(_is_portable, text)):
            runs = re.findall(r"[\0-\x7f]+|[^\0-\x7f]+", text)
            text = "".join(_pad_words(run) if run.isascii() else run for run in runs)
        else:
            text = to_ascii_words(text)
        return re.findall(r"[^\W_]+", text[:MAX_IDENTIFIER_LENGTH])


def _is_portable(character: str) -> bool:
    """Whether it is ASCII, or a letter that every compiler's Unicode tables accept unchanged."""
    return character.isascii() or (
        character <= "\uffff"
        and unicodedata.ucd_3_2_0.category(character) in ("Lu", "Ll", "Lo", "Lm")
        and character.title().isalpha()
        and unicodedata.is_normalized("NFKC", character)
    )


def _pad_words(text: str) -> str:
    """Convert a run of ASCII, and keep a word boundary at either end only if it had one."""
    return "_" * (not text[0].isalnum()) + to_ascii_words(text) + "_" * (not text[-1].isalnum())


@dataclass(frozen=True, kw_only=True)
class Syntax:
    directory: str  # of its templates

    fields: Namespace
    types: Namespace
    constants: Namespace
    function_case: CaseStyle
    has_scoped_constants: bool = True  # otherwise a constant's name starts with its type's
    has_constants: bool = True  # otherwise a category or label is a string literal
    has_stored_values: bool = False  # callers commonly store a category as its integer value
    max_enum_size: float = math.inf  # a column with more spellings has the string type

    type_names: frozendict[type, str]  # for str, int, float and bool
    null: str = "null"
    integer_suffix: str = ""
    escape_character: Callable[[str], str] = escape_utf16
    is_ascii: bool = False  # the compiler's source encoding depends on the locale

    indent: str = "    "
    terminator: str = ";"
    condition_brackets: tuple[str, str] = ("(", ")")
    has_brace_lines: bool = False  # an opening brace has a line of its own
    has_else: bool = True  # otherwise the style is to omit `else` after `return`
    has_tail_expressions: bool = False  # the last expression of a block is its result
    case_depth: int = 1  # of a `case` label, relative to its `switch`
    max_line_length: float = 72  # of a condition, without its indentation

    def format_literal(self, value: object) -> str:
        match value:
            case str():
                return f'"{"".join(map(self._escape_character, value))}"'
            case bool():
                return str(value).lower()
            case int():
                return f"{value}{self.integer_suffix}"
            case float() if math.isfinite(value):
                return repr(value)
            case None:
                return self.null
        raise ValueError(f"{value!r} has no literal")

    def _escape_character(self, character: str) -> str:
        if character in _ESCAPES:
            return _ESCAPES[character]
        is_plain = character.isprintable() and (character.isascii() or not self.is_ascii)
        return character if is_plain else self.escape_character(character)

    def escape_comment(self, value: object) -> str:
        """Doubling each backslash also disarms `\\u`, which Java translates inside comments."""
        text = escape_text(str(value).replace("\\", "\\\\"))
        text = _COMMENT_HAZARDS.sub(lambda match: f"\\x{ord(match[0]):02x}", text)
        return text.encode("ascii", "backslashreplace").decode() if self.is_ascii else text
