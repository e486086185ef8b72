"""Generate the SQL file: a header and a query, within the engine's limits."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from tree2code.database.column_types import ColumnType
from tree2code.database.literals import escape_comment
from tree2code.errors import InputError
from tree2code.formatting import format_label, format_list, format_option
from tree2code.ir.program import Program
from tree2code.targets.provenance import format_provenance
from tree2code.targets.sql.case_expression import render_case
from tree2code.targets.sql.conditions import PredicateRenderer
from tree2code.targets.sql.conversions import TEXT_TYPES
from tree2code.targets.sql.line_wrapping import wrap_comment, wrap_lines
from tree2code.targets.sql.options import SqlOptions
from tree2code.targets.sql.query_builder import QueryBuilder
from tree2code.targets.sql.symbols import SqlSymbols
from tree2code.templating import render_template
from tree2code.tree import Tree
from tree2code.tree.serialization import compute_model_hash

LARGE_QUERY_BYTES = 200_000  # past this, a query needs `Dialect.large_query_settings`
OPERAND = r"--.*|({quoted}|[0-9][\w.]*|\w+(?=\()|[a-z]\w*)"  # keywords are in upper case


def generate_query(program: Program[SqlOptions]) -> str:
    symbols = SqlSymbols(program)
    tree, dialect, validate = program.tree, symbols.dialect, partial(_validate_size, program)
    column_count = len(symbols.results) + (len(tree.features) if symbols.source else 0)
    max_columns = (symbols.view and dialect.max_view_columns) or dialect.max_columns
    validate("result columns", column_count, max_columns)
    builder = QueryBuilder(program, symbols)
    query = "\n".join(wrap_lines(builder.build_lines(), dialect))
    validate("branches in one CASE", builder.max_arm_count, dialect.max_arms)
    if dialect.max_operands:
        operands = re.findall(OPERAND.format(quoted=dialect.quoted_pattern), query)
        validate("identifiers and constants", sum(map(bool, operands)), dialect.max_operands)
    if symbols.view or program.options.dbt_ref:  # by default, dbt creates a view
        validate("characters in a view", len(query), dialect.max_view_characters)
    types = builder.renderer.types
    features = [tree.features[column] for column in symbols.columns]
    untyped = [tree.features[c] for c in symbols.columns if types.get(c, "text") in TEXT_TYPES]
    return render_file(
        "query",
        program,
        symbols,
        query=query,
        parses_numbers=any(feature.is_number or feature.kind.is_numeric for feature in untyped),
        has_inline_numbers=builder.renderer.has_inline_numbers,
        ignores_case=any(feature.ignore_case for feature in features),
        has_types=bool(types),
    )


def generate_rule_id_expression(
    tree: Tree, dialect: Any, column_types: Mapping[str, ColumnType]
) -> str:
    """Return one CASE expression, without a subquery, that gives a row's `Tree.rule_ids`."""
    program = Program(tree, SqlOptions(dialect=dialect, column_types=frozendict(column_types)))
    renderer = PredicateRenderer(program, SqlSymbols(program), use_aliases=False)
    return "\n".join(render_case(program.get_rules("rule_id"), renderer, str).lines)


def render_file(kind: str, program: Program[SqlOptions], symbols: SqlSymbols, **values: Any) -> str:
    """`kind` names the template: "query" or "test"."""
    tree, dialect = program.tree, symbols.dialect
    labels = [] if tree.output_names else list(map(format_label, tree.outputs[0].values))
    context = values | {
        "target": tree.target + (f" ({format_list(labels, 6)})" if labels else ""),
        "tree": tree,
        "options": program.options,
        "provenance": _format_provenance(program),
        "dialect": dialect,
        "symbols": symbols,
        "comment": lambda text: "\n".join(wrap_comment(escape_comment(text))),
    }
    render = partial(render_template, f"sql/{kind}.sql.j2")
    text = render(context | {"settings": None})
    _validate_size(program, f"characters in the {kind}", len(text), dialect.max_characters)
    if dialect.large_query_settings and len(text.encode()) > LARGE_QUERY_BYTES:
        return render(context | {"settings": dialect.large_query_settings})
    return text


def _format_provenance(program: Program[SqlOptions]) -> str:
    """Only the types of the used columns are recorded."""
    names = [program.tree.features[column].name for column in program.tree.used_features]
    types = program.options.column_types
    options = replace(
        program.options, column_types=frozendict({n: types[n] for n in names if n in types})
    )
    prefix, words = format_provenance(compute_model_hash(program.model), options).split(" ", 1)
    return "\n".join(wrap_comment(words, f"-- {prefix} "))


def _validate_size(program: Program[SqlOptions], unit: str, size: int, limit: int | None) -> None:
    if limit and size > limit:
        options = program.options
        extras = [
            name for name in ("probabilities", "rule_id", "reasons") if getattr(options, name)
        ]
        raise InputError(
            f"the SQL needs {size:,} {unit} and {SqlSymbols(program).dialect.title} allows "
            f"{limit:,}; train a smaller tree with {format_option('max_depth')} or "
            + ", or omit ".join(map(format_option, ["min_leaf", *extras]))
        )
