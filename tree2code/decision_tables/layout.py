"""Find a decision table's header, column roles, allowed values and rules in a grid of cells."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

from tree2code.decision_tables.cell_syntax import CellSyntaxError, parse_literal
from tree2code.decision_tables.declarations import is_declaration_row, parse_declaration
from tree2code.decision_tables.raw_table import (
    POLICY_LETTERS,
    Declaration,
    RawColumn,
    RawTable,
    RuleHeader,
    build_table_error,
    validate_table_size,
)
from tree2code.decision_tables.text_grid import TextGrid
from tree2code.errors import InputError
from tree2code.formatting import format_list, format_option, quote_value
from tree2code.options.data import ReadOptions
from tree2code.options.decision_tables import DecisionTableOptions

type Role = Literal["input", "output", "number", "description", "ignored"]

MAX_TITLE_ROWS = 30
MAX_RULE_NUMBER = 2**31 - 1
DEFAULT_ROW_LABELS = ("default", "else", "otherwise")
_PREFIX = re.compile(r"(?is)(?:(in|input)|out|output)\s*:\s*(.+)")
_GROUP_NAMES: dict[Role, tuple[str, ...]] = {
    "input": ("if", "when", "in", "input", "condition"),
    "output": ("then", "out", "output", "action", "result"),
    "description": ("annotation",),
}
_DESCRIPTION_HEADER = re.compile(r"(?i)(?:description|comment|note|annotation|remark)s?")
_NUMBER_HEADER = re.compile(r"(?i)#|rule[ _]?(?:#|id|no\.?|nr\.?|number)?")
_POSSIBLE_NUMBER_HEADER = re.compile(r"(?i)|id|no\.?|nr\.?|row|№")
_POLICY_LABEL = re.compile(r"(?i)hit[ _-]?policy\s*[:=]?\s*([a-z]+(?: order)?[+<>#]?)")
_CONDITION_START = re.compile(r"(?:[<>]=?|[\[(])\s*-?[\d.]+(?:\.\.|\Z)|(?:any|\*)\Z")
_RULE_NUMBER = re.compile(r"(?i)(?:r|rule ?|#)?([0-9]{1,10})\.?")


@dataclass
class _Heading:
    index: int
    name: str
    role: Role | None  # None until it is decided


def parse_layout(
    grid: TextGrid, options: DecisionTableOptions, read_options: ReadOptions
) -> RawTable:
    table = _LayoutParser(grid, options, read_options.header_row).parse_table()
    return replace(table, read_options=read_options)


class _LayoutParser:
    def __init__(
        self, grid: TextGrid, options: DecisionTableOptions, header_row: int | None
    ) -> None:
        self.grid, self.options = grid, options
        self.diagnostics = list(grid.diagnostics)
        self.header_row = header_row or _find_header_row(grid)
        if self.header_row not in grid.rows:
            raise self._build_error("no header row", header_row)
        self.titles = [cells for row, cells in grid.rows.items() if row < self.header_row]
        self.body = grid.fill_merged_cells(self.header_row)
        self.policy_name = next(filter(None, map(_find_policy, self.titles)), None)
        self.headings = self._parse_headings()

    def parse_table(self) -> RawTable:
        self._identify_number_column()
        self._assign_roles()
        self._remove_comment_rows()
        declarations = self._extract_declarations()
        defaults = self._extract_default_row()
        validate_table_size(self.grid.source, len(self.body), len(self.headings))
        inputs, outputs = (
            [
                RawColumn(
                    heading.name,
                    [cells[heading.index] for cells in self.body.values()],
                    declarations.get(heading.index, Declaration()),
                    defaults.get(heading.index),
                )
                for heading in self._select_headings(role)
            ]
            for role in ("input", "output")
        )
        headers = self._build_rule_headers()
        source, decimal = self.grid.source, self.grid.decimal
        return RawTable(
            source, inputs, outputs, headers, self.policy_name, decimal, self.diagnostics
        )

    def _build_error(self, message: str, row: int | None = None) -> InputError:
        return build_table_error(self.grid.source, message, f"row {row}" if row else "")

    def _select_headings(self, role: str | None) -> list[_Heading]:
        return [heading for heading in self.headings if heading.role == role]

    def _get_cells(self, cells: list[str], role: Role) -> list[str]:
        return [cells[heading.index] for heading in self._select_headings(role)]

    def _parse_headings(self) -> list[_Heading]:
        header = self.grid.get_header(self.header_row)
        groups = self.titles[-1] if self.titles and _is_group_row(self.titles[-1]) else None
        headings, group_role = [], None
        for index, text in enumerate(header):
            group_role = (groups and _get_group_role(groups[index])) or group_role or None
            role: Role | None = group_role
            if prefix := _PREFIX.fullmatch(text):
                text, role = prefix[2], "input" if prefix[1] else "output"
            elif _DESCRIPTION_HEADER.fullmatch(text):
                role = "description"
            elif _CONDITION_START.match(text):
                message = f"{quote_value(text)} is a condition, not a column name; add a header row"
                raise self._build_error(message, self.header_row)
            if text or any(cells[index] for cells in self.body.values()):
                headings.append(_Heading(index, self._parse_name(text), role if text else None))
        return headings

    def _parse_name(self, text: str) -> str:
        try:
            literal = parse_literal(text)
        except CellSyntaxError as error:
            raise self._build_error(f"{quote_value(text)} {error}", self.header_row) from None
        return literal.text if literal else " ".join(text.split())

    def _identify_number_column(self) -> None:
        """A header such as `A` or `id` may also name an input, so the cells must confirm it."""
        first, *others = self.headings
        if first.role is not None or not others or first.name in self.options.target:
            return
        cells = [text for cells in self.body.values() if (text := cells[first.index])]
        cells = [text for text in cells if text.lower() not in DEFAULT_ROW_LABELS]
        numbers = [int(match[1]) for text in cells if (match := _RULE_NUMBER.fullmatch(text))]
        is_numbered = len(numbers) >= max(len(cells) - 2, len(cells) / 2)  # besides notes
        is_sequence = numbers in ([*range(len(numbers))], [*range(1, len(numbers) + 1)])
        if policy := _find_policy([first.name]):
            has_letter_names = len(first.name) == len(others[0].name) == 1 and not others[0].role
            if not is_numbered or (has_letter_names and not (numbers and is_sequence)):
                return
            self.policy_name = policy
        elif not _NUMBER_HEADER.fullmatch(first.name):
            is_plausible = _POSSIBLE_NUMBER_HEADER.fullmatch(first.name) and len(others) > 1
            if not (is_plausible and is_numbered and (is_sequence or not first.name)):
                return
            if first.name:
                self.diagnostics.append(
                    f"read {quote_value(first.name)} as the rule numbers; "
                    f"if it is an input, name it {quote_value('in:' + first.name)}"
                )
        elif not is_numbered and first.name.lower() == "rule" and len(others) == 1:
            return
        # Rule names, and a data frame's index from 0, are kept as descriptions.
        first.role = "number" if is_numbered and 0 not in numbers else "description"
        if not first.name and first.role == "description":
            first.role = "ignored"

    def _find_heading(self, name: str, option: str) -> _Heading:
        named = [heading for heading in self.headings if heading.name]
        matches = [h for h in named if h.name == name] or [
            h for h in named if h.name.casefold() == name.casefold()
        ]
        if not matches:
            names = format_list([quote_value(heading.name) for heading in named])
            raise self._build_error(
                f"no column {quote_value(name)} for {format_option(option)}; "
                f"the columns are {names}"
            )
        return matches[0]

    def _assign_roles(self) -> None:
        self._validate_headings()
        has_marked_inputs = bool(self._select_headings("input"))
        has_marked_outputs = bool(self._select_headings("output"))
        for name in self.options.ignore:
            self._find_heading(name, "ignore").role = "ignored"
        if self.options.target:
            targets = [self._find_heading(name, "target") for name in self.options.target]
            for heading in self._select_headings("output"):
                heading.role = "ignored"
            for heading in targets:
                heading.role = "output"
            # The outputs take the order of `target`, which `default` follows too.
            others = [heading for heading in self.headings if heading.role != "output"]
            self.headings = [*others, *{heading.index: heading for heading in targets}.values()]
        undecided = self._select_headings(None)
        if undecided and has_marked_inputs and has_marked_outputs:
            raise self._build_error(
                f"the column {quote_value(undecided[0].name)} is neither an input nor an output; "
                f"prefix it with `in:` or `out:`, or pass {format_option('ignore')}"
            )
        if not self._select_headings("output"):
            outputs = undecided[-1:]
            if has_marked_inputs:
                last_input = self._select_headings("input")[-1].index
                outputs = [heading for heading in undecided if heading.index > last_input]
            elif len(undecided) == 1:  # as in `status,comment`
                outputs = self._select_headings("description")[-1:] or outputs
            for heading in outputs:
                heading.role = "output"
        for heading in self._select_headings(None):
            heading.role = "input"
        if not self._select_headings("output"):
            raise self._build_error(f"no output column; choose one with {format_option('target')}")

    def _validate_headings(self) -> None:
        counts = {row: n for row, n in self.grid.cell_counts.items() if row >= self.header_row}
        # Every row may end with a delimiter that the header lacks.
        expected = max(counts.get(self.header_row, 0), min([*counts.values()][1:], default=0))
        for row, cell_count in counts.items():
            if cell_count > expected and any(self.grid.rows[row][1:]):
                message = f"{cell_count} cells, not {expected}; put quotes around a list"
                raise self._build_error(message, row)
        for heading in self._select_headings(None):
            if not heading.name:
                row, cells = next((r, c) for r, c in self.body.items() if c[heading.index])
                raise self._build_error(
                    f"{quote_value(cells[heading.index])} is in column {heading.index + 1}, which "
                    "has no header; name the column, or in CSV put quotes around a list",
                    row,
                )

    def _remove_comment_rows(self) -> None:
        """Remove section headings, `#` comments, and notes below the table."""
        output_indices = [heading.index for heading in self._select_headings("output")]
        rule_rows = [r for r, cells in self.body.items() if any(cells[i] for i in output_indices)]
        is_footer = False
        for row, cells in list(self.body.items()):
            texts = [cells[h.index] for h in self.headings if h.role in ("input", "output")]
            texts = list(filter(None, texts))
            is_footer |= row > max(rule_rows[-1:], default=row) and row - 1 not in self.grid.rows
            is_comment = next(filter(None, cells)).startswith(("# ", "//"))
            has_number = any(map(_RULE_NUMBER.fullmatch, self._get_cells(cells, "number")))
            if is_footer and texts:
                self.diagnostics.append(
                    f"skipped row {row}, below the table: {quote_value(texts[0])}"
                )
            if is_footer or not (texts or has_number) or (is_comment and len(texts) <= 1):
                del self.body[row]

    def _extract_declarations(self) -> dict[int, Declaration]:
        """One row gives the types and the allowed values, or two rows give one each."""
        declarations: dict[int, Declaration] = {}
        for row, cells in list(self.body.items())[:2]:
            rules = [self._get_cells(c, "output") for r, c in self.body.items() if r > row]
            inputs, outputs = self._get_cells(cells, "input"), self._get_cells(cells, "output")
            has_number = any(map(_RULE_NUMBER.fullmatch, self._get_cells(cells, "number")))
            if has_number or not is_declaration_row(inputs, outputs, rules):
                break
            del self.body[row]
            if not self._select_headings("number"):
                self.diagnostics.append(
                    f"read row {row} as types and allowed values, not as a rule"
                )
            for heading in [*self._select_headings("input"), *self._select_headings("output")]:
                text, previous = cells[heading.index], declarations.get(heading.index)
                try:
                    declarations[heading.index] = parse_declaration(text, previous or Declaration())
                except CellSyntaxError as error:
                    raise self._build_error(f"{quote_value(text)} {error}", row) from None
        return declarations

    def _extract_default_row(self) -> dict[int, str]:
        defaults: dict[int, str] = {}
        for row, cells in list(self.body.items()):
            if "".join(self._get_cells(cells, "number")).lower() in DEFAULT_ROW_LABELS:
                if defaults or set(self._get_cells(cells, "input")) - {"", "-", "*", "any"}:
                    raise self._build_error("a table has one default row, with no condition", row)
                defaults = dict(enumerate(self.body.pop(row)))
        return defaults

    def _build_rule_headers(self) -> list[RuleHeader]:
        headers, rows_by_number = [], dict[int, int]()
        for row, cells in self.body.items():
            text = "".join(self._get_cells(cells, "number"))
            number = int(match[1]) if (match := _RULE_NUMBER.fullmatch(text)) else 0
            if text and not 0 < number <= MAX_RULE_NUMBER:
                raise self._build_error(f"{quote_value(text)} is not a rule number", row)
            if number and rows_by_number.setdefault(number, row) != row:
                first_row = rows_by_number[number]
                raise self._build_error(f"rows {first_row} and {row} are both rule {number}")
            description = "; ".join(filter(None, self._get_cells(cells, "description")))
            headers.append(RuleHeader(number, row, " ".join(description.split())))
        # A row that was inserted without a number leaves the other rule ids unchanged.
        unused = count(max(rows_by_number, default=0) + 1)
        return [header._replace(number=header.number or next(unused)) for header in headers]


def _get_group_role(text: str) -> Role | None:
    name = text.lower().removesuffix(":").removesuffix("s")
    return next((role for role, names in _GROUP_NAMES.items() if name in names), None)


def _is_group_row(cells: list[str]) -> bool:
    """Such a row has `If` and `Then`, or `Inputs` and `Outputs`, above the column names."""
    roles = [_get_group_role(text) for text in cells if text and not _find_policy([text])]
    return None not in roles and {"input", "output"} <= set(roles)


def _find_policy(cells: list[str]) -> str | None:
    """Recognize `Hit policy: first` anywhere, and `F` or `FIRST` in a row's first cell."""
    texts = list(filter(None, cells)) or [""]
    if label := _POLICY_LABEL.search(" ".join(texts)):
        return POLICY_LETTERS.get(label[1].upper(), label[1].lower())
    is_name = texts[0].isupper() and texts[0].lower() in POLICY_LETTERS.values()
    return texts[0].lower() if is_name else POLICY_LETTERS.get(texts[0])


def _find_header_row(grid: TextGrid) -> int:
    """Return the first row that has a cell in every column that most rules use."""
    rows = list(grid.rows.items())[: 4 * MAX_TITLE_ROWS]
    filled = [{index for index, text in enumerate(cells) if text} for _, cells in rows]
    for position, (row, cells) in enumerate(rows[:MAX_TITLE_ROWS]):
        below = filled[position + 1 :]
        counts = Counter([*indices for indices in below])
        used = sorted(index for index, total in counts.items() if 2 * total > len(below))
        is_title = len(filled[position]) == 1 and len(counts) > 1
        is_label = len(filled[position]) <= 2 and _POLICY_LABEL.search(" ".join(cells))
        is_group = _is_group_row(cells) and len(filled[position]) < len(counts)
        named = {index for index, text in enumerate(grid.get_header(row)) if text}
        # The rule numbers may have no header, and rules may leave most of their cells empty.
        is_complete = named.issuperset(used[1:]) and 2 * len(named) > len(counts)
        if is_complete and not (is_title or is_label or is_group):
            return row
    return rows[0][0]
