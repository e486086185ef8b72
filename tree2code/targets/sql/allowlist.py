"""Validate a file's query before it reaches the user's database."""

import re

from tree2code.database.dialects import DUCKDB, MYSQL, POSTGRES
from tree2code.errors import ExecutionError
from tree2code.formatting import quote_value
from tree2code.targets.sql.conditions import ALIAS_ROLES
from tree2code.targets.sql.symbols import SqlSymbols

# Every word that is generated for the engines that have a URL. None of them has side effects.
ALLOWED_WORDS = frozenset(
    """
    all and as as_numbers binary btrim case cast char charset chr coalesce collate concat contains
    convert date double else end exclude false float8 from in is join left lower nocase not null
    nullif numeric offset on or part pg_typeof real regexp regexp_extract regexp_replace
    regexp_substr replace select substr substring text then to_json translate trim true try_cast
    typeof union using utf8mb4 _utf8mb4 values varchar when with
    arraymap except extract float64 if ifnull inf isnan match nanvl nullable replaceregexpall rlike
    string tofloat64 tofloat64ornull tostring totypename trimboth utf8_binary
    """.split()  # noqa: SIM905
)
TOKEN = r"""
    (?P<space> [ \t\r\n]+ | --(?:[ ][^\r\n\0]*)?(?=\r?\n|\Z) )
    | {strings}
    | (?P<name>{names})(?!["`.])
    | (?P<table>{tables})(?![\w"`$'])(?:\.(?=[*\w]))?
    | (?:[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?)(?![\w$])
    | (?P<word>[A-Za-z_]\w*+)(?![$'"])
    | :: | \|\| | !~ | -(?!-) | -> | /(?![*/]) | \*(?!/) | [(),\[\]<>=~+]
"""
# Whether a backslash escapes depends on the server's settings, except in PostgreSQL's E'...'.
# A string on the next line would continue that one, with its escapes.
STRING_PATTERNS = {
    False: r"'(?:[^']|'')*+'",
    True: r"'(?:[^'\\]|\\.|'')*+'",  # with backslash escapes
    POSTGRES.title: r"E'(?:[^'\\]|''|\\[\\uU])*+'(?!\s*'|\s*--[^\n]*\s*') | '(?:[^'\\]|'')*+'",
    MYSQL.title: r"X'[0-9a-f]*' | '(?:[^'\\]|''|\\[tr])*+'",
}


def validate_sql_tokens(text: str, symbols: SqlSymbols) -> None:
    """Accept only the words and identifiers that tree2code generates.

    A read-only transaction does not prevent every side effect, such as writing a server's files.
    """
    dialect = symbols.dialect
    names = [*symbols.columns.values(), *map(symbols.qualify_column, symbols.columns)]
    names += [symbols.get_column_alias(c, role) for c in symbols.columns for role in ALIAS_ROLES]
    # Files from version 0.1 have these aliases.
    names += [dialect.quote_name(symbols.allocate_name(f"number_{c + 1}")) for c in symbols.columns]
    names += ['"C"'] if dialect in (POSTGRES, DUCKDB) else []
    tables = [symbols.inputs, *map(symbols.allocate_table_name, ("features", "rules"))]
    pattern = TOKEN.format(
        strings=STRING_PATTERNS.get(dialect.title, STRING_PATTERNS[dialect.has_string_escapes]),
        names="|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)",
        tables="|".join(map(re.escape, tables)),
    )
    token, results = re.compile(pattern, re.VERBOSE), {*symbols.results, symbols.rule_id}
    words, position, follows_name = {"", *ALLOWED_WORDS, *results}, 0, False
    column_list = re.compile(rf"(?<=AS {tables[2]} )|(?<=WITH {tables[2]} )")
    while position < len(text):
        match = token.match(text, position)
        word = (match["word"] or "").lower() if match else ""
        # A table's alias is followed by a list of columns, never by arguments.
        is_call = (
            follows_name and match and match[0] == "(" and not column_list.match(text, position)
        )
        if not match or word not in words or is_call:
            excerpt = quote_value(text[position : position + 20].partition("\n")[0])
            raise ExecutionError(
                f"it was not sent to the database, because tree2code does not generate {excerpt} "
                f"(line {text.count('\n', 0, position) + 1} of the query)"
            )
        if not match["space"]:
            follows_name = bool(match["name"] or match["table"]) or word in results
        position = match.end()
