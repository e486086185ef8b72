"""Break long lines of SQL between tokens, preferring the outermost clause."""

import re
import textwrap
from functools import cache

from tree2code.database.dialect import Dialect

MAX_LINE_LENGTH = 120
MIN_CONTENT_LENGTH = 20  # of a broken line, so that a break makes progress
MAX_TRAILING_COMMENT_LENGTH = 45  # a longer comment precedes a line in which it does not fit
# At equal nesting depth, a break before a word of lower rank is preferred.
KEYWORD_RANKS = {"WHEN": 0, "ELSE": 0, "END": 0, "THEN": 1, "OR": 2, "AND": 3, "IN": 6, "AS": 7}
COMMA_RANK, DEFAULT_RANK = 4, 8


def wrap_lines(lines: list[str], dialect: Dialect) -> list[str]:
    return [*_wrap_line(line, dialect) for line in lines]


def wrap_comment(text: str, prefix: str = "-- ") -> list[str]:
    return textwrap.wrap(
        text,
        MAX_LINE_LENGTH,
        initial_indent=prefix,
        subsequent_indent=prefix,
        break_long_words=False,
        break_on_hyphens=False,
    )


@cache
def _compile_patterns(dialect: Dialect) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Return patterns for a comment or a run of tokens without a space, and for quoted text."""
    quoted = dialect.quoted_pattern
    return re.compile(rf"--.*|(?:{quoted}|\S)+"), re.compile(quoted)


def _wrap_line(line: str, dialect: Dialect) -> list[str]:
    if len(line) <= MAX_LINE_LENGTH:
        return [line]
    word_pattern, quoted_pattern = _compile_patterns(dialect)
    indent, words = " " * (len(line) - len(line.lstrip(" "))), word_pattern.findall(line)
    comment = words.pop() if words[-1].startswith("--") else ""
    if 0 < len(comment) <= MAX_TRAILING_COMMENT_LENGTH:
        words[-1], comment = f"{words[-1]}  {comment}", ""
    costs, depth = [], 0  # of a break before each word
    for index, word in enumerate(words):
        default_rank = COMMA_RANK if words[index - 1].endswith(",") else DEFAULT_RANK
        code = quoted_pattern.sub("", word).partition("  --")[0]
        costs.append((depth, KEYWORD_RANKS.get(code.rstrip("),"), default_rank)))
        depth += sum(map(code.count, ("(", "[", "CASE"))) - sum(map(code.count, (")", "]", "END")))
    lines, start = [], 0
    while start < len(words):
        margin = indent + "    " * bool(start)
        end, length, candidates = start + 1, len(words[start]), []
        while end < len(words):
            if length >= MIN_CONTENT_LENGTH:
                candidates.append(end)
            length += 1 + len(words[end])
            if len(margin) + length > MAX_LINE_LENGTH:
                end = min(reversed(candidates), key=costs.__getitem__, default=end)
                break
            end += 1
        lines.append(margin + " ".join(words[start:end]))
        start = end
    if comment and len(commented := f"{lines[-1]}  {comment}") <= MAX_LINE_LENGTH:
        return [*lines[:-1], commented]
    return wrap_comment(comment[3:], f"{indent}-- ") + lines
