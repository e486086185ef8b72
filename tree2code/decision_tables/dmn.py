"""Read one decision table from a DMN 1.1 to 1.5 file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from tree2code.decision_tables.cell_syntax import QUOTED
from tree2code.decision_tables.raw_table import (
    TYPE_NAMES,
    Declaration,
    RawColumn,
    RawTable,
    RuleHeader,
    build_table_error,
    validate_table_size,
)
from tree2code.errors import InputError
from tree2code.formatting import escape_text, format_list, format_option, quote_value
from tree2code.options.decision_tables import DecisionTableOptions

_ROOT_TAG = re.compile(r"\{https?://www\.omg\.org/spec/DMN/\d{8}/[^}]*\}definitions")
_COMMENT = re.compile(rf"(?s)({QUOTED})|/\*.*?(?:\*/|\Z)|//[^\n]*")
# FEEL names may contain spaces and operators, so an undeclared one must be a plain path.
_PATH = re.compile(r"[^\W\d][\w ?'’]*(?:\.[^\W\d][\w ?'’]*)*")
_KEYWORD = re.compile(r"\b(?:and|or|in|if|instance of|between|true|false|null)\b")
_UNSUPPORTED_TYPES = re.compile(r"(?i)time|duration|\A(?:list|context|function)\Z")


def read_dmn(content: bytes, source: str, options: DecisionTableOptions) -> RawTable:
    try:
        root = fromstring(content, forbid_dtd=True)
    except DefusedXmlException:
        raise build_table_error(source, "a DMN file must not have a DTD or entities") from None
    except (ParseError, LookupError, ValueError) as error:
        raise build_table_error(source, f"invalid XML: {escape_text(error)}") from None
    if not _ROOT_TAG.fullmatch(root.tag):
        raise build_table_error(source, "this XML is not a DMN model; save a table as CSV or xlsx")
    table = _DmnReader(root, source, options.decision).read_table()
    outputs = {output.name: output for output in table.outputs}
    for name in options.target:
        if name not in outputs:
            names = format_list(list(map(quote_value, outputs)))
            raise table.build_error(f"no output {quote_value(name)}; the outputs are {names}")
    if options.target and table.resolve_hit_policy(options.hit_policy) == "priority":
        if len(set(options.target)) < len(outputs):
            raise table.build_error("under the hit policy 'priority', every output is needed")
        return table
    return replace(table, outputs=[outputs[name] for name in options.target] or table.outputs)


class _DmnReader:
    def __init__(self, root: Element, source: str, decision_name: str | None) -> None:
        self.source = source
        self.definitions = {_get_name(item): item for item in root.iterfind("{*}itemDefinition")}
        self.decision, self.table = self._select_decision(root, decision_name)
        variables = [
            *root.iterfind("*/{*}variable"),
            *self.decision.iterfind("{*}encapsulatedLogic/{*}formalParameter"),
        ]
        self.variables = {_get_name(variable): variable for variable in variables}

    def read_table(self) -> RawTable:
        inputs, outputs = self.table.findall("{*}input"), self.table.findall("{*}output")
        rules = self.table.findall("{*}rule")
        validate_table_size(self.source, len(rules), len(inputs) + len(outputs))
        if not outputs:
            raise self._build_error("the decision table has no output")
        input_cells = self._read_entries(rules, "inputEntry", len(inputs))
        output_cells = self._read_entries(rules, "outputEntry", len(outputs))
        return RawTable(
            self.source,
            list(map(self._read_input, inputs, input_cells, strict=True)),
            [
                self._read_output(output, cells, is_component=len(outputs) > 1)
                for output, cells in zip(outputs, output_cells, strict=True)
            ],
            [RuleHeader(n, n, _read_description(rule)) for n, rule in enumerate(rules, 1)],
            self.table.get("hitPolicy", "UNIQUE").lower().replace("_", " "),
            None,
            [],
        )

    def _build_error(self, message: str) -> InputError:
        return build_table_error(self.source, message)

    def _select_decision(self, root: Element, name: str | None) -> tuple[Element, Element]:
        candidates = [
            (owner, table)
            for owner in root
            for path in ("{*}decisionTable", "{*}encapsulatedLogic/{*}decisionTable")
            for table in owner.iterfind(path)
        ]
        if not candidates:
            raise self._build_error("no decision in this file is a decision table")
        selected = [c for c in candidates if name in (None, _get_name(c[0]), c[0].get("id"))]
        if len(selected) == 1:
            return selected[0]
        names = format_list([quote_value(_get_name(owner)) for owner, _ in candidates], 30)
        problem = "several decision tables" if selected else f"no table {quote_value(name)}"
        raise self._build_error(f"{problem}; choose with {format_option('decision')} from {names}")

    def _read_entries(self, rules: list[Element], tag: str, column_count: int) -> list[list[str]]:
        """Return the text of each column's cells."""
        rows = [list(map(_read_expression, rule.iterfind("{*}" + tag))) for rule in rules]
        for number, row in enumerate(rows, 1):
            if len(row) != column_count:
                message = f"rule {number} has {len(row)} {tag} elements, not {column_count}"
                raise self._build_error(message)
        return [[row[index] for row in rows] for index in range(column_count)]

    def _read_input(self, clause: Element, cells: list[str]) -> RawColumn:
        expression = clause.find("{*}inputExpression")
        name = " ".join(_read_expression(expression).split()) or clause.get("label", "")
        variable = self._find_variable(name)
        if variable is None and (not _PATH.fullmatch(name) or _KEYWORD.search(name)):
            raise self._build_error(
                f"the input expression {quote_value(name)} is not a name; "
                "compute it in the calling program, and pass it as an input"
            )
        values = _read_expression(clause.find("{*}inputValues"))
        return RawColumn(name, cells, self._read_declaration(name, values, expression, variable))

    def _read_output(self, clause: Element, cells: list[str], *, is_component: bool) -> RawColumn:
        # A single output has no name of its own in the standard, but many editors give it one.
        name = _get_name(clause) or ("" if is_component else _get_name(self.decision))
        name = name or clause.get("label") or self.table.get("outputLabel") or "output"
        variable = self.decision.find("{*}variable")
        if is_component and variable is not None:
            variable = self._find_component(variable, name)
        values = _read_expression(clause.find("{*}outputValues"))
        default = _read_expression(clause.find("{*}defaultOutputEntry")) or None
        if self.table.get("hitPolicy") not in (None, "UNIQUE", "ANY", "FIRST", "PRIORITY"):
            variable = None  # its type is a list, and the policy is reported instead
        declaration = self._read_declaration(name, values, clause, variable)
        return RawColumn(name, cells, declaration, default)

    def _find_variable(self, path: str) -> Element | None:
        if path in self.variables:
            return self.variables[path]
        head, *members = path.split(".")
        variable = self.variables.get(head)
        for member in members:
            variable = None if variable is None else self._find_component(variable, member)
        return variable

    def _find_component(self, element: Element, name: str) -> Element | None:
        components = (*item.iterfind("{*}itemComponent") for item in self._follow_types(element))
        return next((item for item in components if _get_name(item) == name), None)

    def _follow_types(self, element: Element | None) -> Iterator[Element]:
        """Yield `element`, then each item definition that its type refers to in turn."""
        visited: set[Element] = set()
        while element is not None and element not in visited:
            yield element
            visited.add(element)
            element = self.definitions.get(_get_type_reference(element))

    def _read_declaration(self, name: str, values: str, *elements: Element | None) -> Declaration:
        type_name = None
        for item in (*self._follow_types(element) for element in elements):
            reference = _get_type_reference(item)
            is_built_in = reference not in self.definitions
            if item.get("isCollection") == "true" or (
                is_built_in and not type_name and _UNSUPPORTED_TYPES.search(reference)
            ):
                shown = reference if item.get("isCollection") != "true" else "list"
                raise self._build_error(
                    f"{quote_value(name)} has the type {quote_value(shown)}; "
                    "the supported types are string, number, boolean and date"
                )
            type_name = type_name or (TYPE_NAMES.get(reference) if is_built_in else None)
            for tag in ("{*}allowedValues", "{*}typeConstraint"):
                values = values or _read_expression(item.find(tag))
        return Declaration(type_name, values, is_case_sensitive=True)


def _get_name(element: Element) -> str:
    return " ".join(element.get("name", "").split())


def _get_type_reference(element: Element) -> str:
    """DMN 1.1 qualifies a type with an XML prefix, as in `feel:string`."""
    reference = element.get("typeRef") or element.findtext("{*}typeRef") or ""
    return reference.strip().rpartition(":")[2]


def _read_expression(element: Element | None) -> str:
    text = "" if element is None else element.findtext("{*}text") or ""
    return _COMMENT.sub(lambda match: match[1] or " ", text).strip()


def _read_description(rule: Element) -> str:
    elements = [*rule.iterfind("{*}description"), *rule.iterfind("{*}annotationEntry/{*}text")]
    return "; ".join(filter(None, (" ".join((e.text or "").split()) for e in elements)))
