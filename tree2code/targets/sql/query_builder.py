"""Arrange the CASE expressions as a select list, or as a statement that has the tree once."""

from collections import defaultdict
from collections.abc import Callable

from tree2code.database.dialect import StorageType
from tree2code.database.literals import escape_comment
from tree2code.database.values_clause import format_derived_table
from tree2code.formatting import format_label
from tree2code.ir.merging import Leaf, OutputKind, Rule, merge_tree
from tree2code.ir.program import Program
from tree2code.targets.rendering import describe_support
from tree2code.targets.sql.case_expression import (
    CaseExpression,
    format_aliases,
    indent_lines,
    join_items,
    render_case,
    surround_lines,
    wrap_expression,
)
from tree2code.targets.sql.conditions import PredicateRenderer
from tree2code.targets.sql.options import SqlOptions
from tree2code.targets.sql.probabilities import build_probability_rules
from tree2code.targets.sql.results import (
    NodeProbabilities,
    ResultColumn,
    build_formatter,
    list_result_columns,
)
from tree2code.targets.sql.symbols import SqlSymbols

# With more classes, a column for each in the lookup table would hold mostly zeros.
MAX_LOOKUP_CLASSES = 8


class QueryBuilder:
    def __init__(self, program: Program[SqlOptions], symbols: SqlSymbols) -> None:
        self.program, self.symbols, self.dialect = program, symbols, symbols.dialect
        self.columns = list_result_columns(program, symbols)
        dialect = self.dialect
        self.wrapper = dialect.statement_wrapper if symbols.source else dialect.expression_wrapper
        self.has_cte = bool(symbols.source and dialect.exclude_keyword)
        self.renderer = PredicateRenderer(program, symbols, self.has_cte or bool(self.wrapper))
        self.max_arm_count = 0

    def build_lines(self) -> list[str]:
        return self._build_statement() if self.symbols.source else self._build_select_list()

    def _build_select_list(self) -> list[str]:
        """Items of a select list cannot refer to each other, so each has its own tree."""
        items = []
        for column in self.columns:
            case = self._render_column(column)
            # The caller names a single prediction.
            is_named = [column.name] != self.symbols.predictions
            items.append(self._format_item(column, self._wrap_case(case), is_named))
        return join_items(items)

    def _build_statement(self) -> list[str]:
        symbols = self.symbols
        joins: list[str] = []
        if len(self.columns) == 1:
            case = self._render_column(self.columns[0])
            items = [self._format_item(self.columns[0], self._wrap_case(case))]
        else:
            case = self._render_case(self.program.get_rules("rule_id"), str, self._describe_rule)
            items, joins = self._build_lookup(case)
        # In BigQuery, a column that is named like its table would otherwise denote the whole row.
        options = self.program.options
        has_alias = options.sql_alias or options.dbt_ref or self.dialect.has_table_paths
        alias = f" AS {symbols.inputs}" if has_alias or joins else ""
        star, source, cte = f"{symbols.inputs}.*" if joins else "*", f"{symbols.source}{alias}", []
        if self.has_cte and case.aliases:
            # The aliases come first: if the table has a column of the same name, DuckDB renames it.
            name = symbols.allocate_table_name("features")
            body = indent_lines([*surround_lines("", format_aliases(case.aliases), ","), "*"])
            cte = [f"WITH {name} AS (", *indent_lines(["SELECT", *body, f"FROM {source}"]), ")"]
            source = name + alias
            star += f" {self.dialect.exclude_keyword} ({', '.join(case.aliases)})"
        select_list = indent_lines(join_items([[star], *items]))
        if joins and len(select_list) == len(items) + 1:
            select_list = ["  " + " ".join(map(str.strip, select_list))]
        lines = [*cte, "SELECT", *select_list, f"FROM {source}", *joins]
        if symbols.view:
            return [f"CREATE VIEW {symbols.view} AS", *surround_lines("", lines, ";")]
        return lines

    def _build_lookup(self, case: CaseExpression) -> tuple[list[list[str]], list[str]]:
        """Return the select list, and the join that finds a row's outputs by its rule id."""
        symbols, alias = self.symbols, self.symbols.allocate_table_name("rules")
        key = f"{alias}.{symbols.rule_id}"
        rule_nodes = {id_: node for node, id_ in enumerate(self.program.tree.rule_ids.tolist())}
        rule_ids = sorted({leaf.value for leaf in case.leaves})
        is_sparse = len(symbols.probabilities) > MAX_LOOKUP_CLASSES
        types: dict[str, StorageType] = {symbols.rule_id: "integer"}
        items, cells = [], [list(map(str, rule_ids))]
        for column in self.columns:
            format_value = build_formatter(self.dialect, column, symbols)
            lines = [f"{alias}.{column.name}"]
            if is_sparse and isinstance(column.node_values, NodeProbabilities):
                lines = _format_sparse_lookup(key, column.node_values, format_value)
            elif column.name != symbols.rule_id:
                types[column.name] = column.storage_type
                cells.append([format_value(column.node_values[rule_nodes[i]]) for i in rule_ids])
            items.append(self._format_item(column, lines, column.storage_type == "double"))
        table = format_derived_table(self.dialect, list(zip(*cells, strict=True)), types, alias)
        join = surround_lines("LEFT JOIN ", table, f" ON {key} =")
        return items, join + indent_lines(self._wrap_case(case))

    def _render_column(self, column: ResultColumn) -> CaseExpression:
        symbols, tree = self.symbols, self.program.tree
        kinds: dict[str, OutputKind] = {symbols.rule_id: "rule_id", symbols.reason: "reason"}
        if isinstance(column.node_values, NodeProbabilities):
            rule = build_probability_rules(tree, column.node_values)
        elif tree.output_names and column.name not in kinds:
            rule = merge_tree(tree, column.node_values)
        else:
            rule = self.program.get_rules(kinds.get(column.name, "label"))
        format_value = build_formatter(self.dialect, column, symbols)
        is_prediction = column.name in symbols.predictions
        return self._render_case(rule, format_value, _describe_leaf if is_prediction else None)

    def _render_case(
        self, rule: Rule, format_value: Callable[..., str], describe: Callable[[Leaf], str] | None
    ) -> CaseExpression:
        case = render_case(rule, self.renderer, format_value, describe)
        self.max_arm_count = max(self.max_arm_count, case.max_arm_count)
        return case

    def _wrap_case(self, case: CaseExpression) -> list[str]:
        return case.lines if self.has_cte else wrap_expression(case, self.renderer, self.wrapper)

    def _format_item(
        self, column: ResultColumn, lines: list[str], is_named: bool = True
    ) -> list[str]:
        template = self.dialect.to_double if column.storage_type == "double" else "{0}"
        opening, closing = template.split("{0}")
        return surround_lines(opening, lines, closing + f" AS {column.name}" * is_named)

    def _describe_rule(self, leaf: Leaf) -> str:
        tree = self.program.tree
        if tree.table_rules:
            return _describe_leaf(leaf)
        label = format_label(tree.classes[tree.predictions[leaf.value]])
        return escape_comment(f"{label}: {describe_support(leaf)}")


def _describe_leaf(leaf: Leaf) -> str:
    return escape_comment(describe_support(leaf)) if leaf.table_rules else describe_support(leaf)


def _format_sparse_lookup(
    key: str, probabilities: NodeProbabilities, format_value: Callable[[float], str]
) -> list[str]:
    """Only a learned tree has probabilities, so a node index is its rule id."""
    groups = defaultdict(list)
    for node, probability in probabilities.items():
        groups[probability].append(str(node))
    arms = [
        f"  WHEN {key} IN ({', '.join(ids)}) THEN {format_value(p)}" for p, ids in groups.items()
    ]
    return ["CASE", *arms, "  ELSE 0", "END"] if arms else ["0"]
