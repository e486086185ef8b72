"""Turn a generated file into a query that can select from any table."""

import re
from typing import NamedTuple

from tree2code.errors import ExecutionError
from tree2code.targets.sql.symbols import SqlSymbols

SPACE = r"(?:\s|--[^\n]*+)"
DBT_CONFIG = r"(?:\{\{\s*config\((?s:.*?)\)\s*\}\})"
# Test cases cannot prove that such a clause keeps every row of a real table.
ROW_FILTERS = r"where|limit|top|fetch|having|qualify|distinct|tablesample|sample"


class QueryTemplate(NamedTuple):
    """The text before and after a table expression. The query returns all of its columns."""

    prefix: str
    suffix: str

    def format_query(self, table: str) -> str:
        return f"{self.prefix}{table}{self.suffix}"


def parse_query(text: str, symbols: SqlSymbols) -> QueryTemplate:
    """Remove the header and any CREATE VIEW, or complete a bare select list."""
    text = re.sub(rf"\A(?:{SPACE}|{DBT_CONFIG})*+", "", text)
    alias = f" AS {symbols.inputs}"
    if not symbols.source:
        name = f"\nAS {symbols.predictions[0]}" if len(symbols.predictions) == 1 else ""
        return QueryTemplate(f"SELECT {symbols.inputs}.*,\n{text.rstrip()}{name}\nFROM ", alias)
    if symbols.view:
        text, count = re.subn(rf"\ACREATE\s+VIEW\s+{re.escape(symbols.view)}\s+AS\s", "", text)
        if not count:
            raise ExecutionError("it does not create the view that its header names")
    pattern = (
        rf"(?P<source>\bFROM\s+{re.escape(symbols.source)}(?:\s+AS\s+{re.escape(symbols.inputs)})?"
        rf"(?![^\s;)]))|(?P<filter>\b(?i:{ROW_FILTERS})\b)|(?P<end>;{SPACE}*+\Z|\Z)"
        rf"|--.*|{symbols.dialect.quoted_pattern}"
    )
    matches = [match for match in re.finditer(pattern, text) if match.lastgroup]
    if [match.lastgroup for match in matches[:2]] != ["source", "end"]:
        raise ExecutionError("it does not select every row of the table that its header names")
    source, end = matches[:2]
    suffix = text[source.end() : end.start()].rstrip()
    return QueryTemplate(f"{text[: source.start()]}FROM ", alias + suffix)
