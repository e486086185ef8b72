"""Render the templates of a brace language."""

import html
import string
from typing import Any

from tree2code.ir.merging import get_node_outputs
from tree2code.targets.braces.functions import split_functions
from tree2code.targets.braces.renderer import BraceRenderer
from tree2code.targets.rendering import build_context, locate_from_tests
from tree2code.templating import render_template
from tree2code.tree import DictionaryColumn
from tree2code.verification import input_formats
from tree2code.verification.cases import Cases

# The characters that have the Unicode property White_Space, which may surround a date or a marker.
WHITESPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
DESCRIPTIONS = frozendict(
    label="the tree's label for one row",
    rule_id="the id of the matching rule, as `tree2code show` lists it",
    shares="each label's frequency among the training rows of the matching leaf",
    reason="the conditions of the matching rule, as a sentence",
)


def generate_source(renderer: BraceRenderer) -> str:
    program = renderer.program
    functions = program.lower_functions(program.outputs, has_switch=True, has_conjunctions=True)
    return render_file(renderer, "classifier", functions=split_functions(functions))


def generate_test_source(renderer: BraceRenderer, cases: Cases) -> str:
    """A case is the literals of its cells, and of the result of each function."""
    tree = renderer.tree
    batch = input_formats.format_cases(tree, cases, "text", input_formats.format_text_value)
    columns = [
        DictionaryColumn(list(map(renderer.format_literal, values)), indices).to_list()
        for values, indices in batch.columns.values()
    ]
    outputs = {kind: get_node_outputs(tree, kind) for kind in renderer.program.outputs}
    rows = [
        (
            ", ".join(column[row] for column in columns),
            {kind: _format_expected(renderer, kind, v[node]) for kind, v in outputs.items()},
        )
        for row, node in enumerate(batch.route_rows(tree).tolist())
    ]
    relative_path = locate_from_tests(renderer.program, renderer.path)
    return render_file(renderer, "test", cases=rows, relative_path=relative_path)


def _format_expected(renderer: BraceRenderer, kind: Any, value: Any) -> str:
    """Probabilities are listed for every class, in the order of the labels."""
    if kind != "shares":
        return renderer.format_result(kind, value)
    weights = dict(value)
    return ", ".join(repr(weights.get(index, 0.0)) for index in range(len(renderer.tree.classes)))


def render_file(renderer: BraceRenderer, template: str, **values: Any) -> str:
    syntax, fields, tree = renderer.syntax, renderer.fields, renderer.tree
    kinds = {field.kind for field in fields}
    numeric_fields = [field for field in fields if field.feature.kind.is_numeric]
    context = {
        "renderer": renderer,
        "syntax": syntax,
        "literal": syntax.format_literal,
        "comment": syntax.escape_comment,
        "markup": lambda text: html.escape(syntax.escape_comment(text), quote=False),
        "literals": lambda items: list(map(syntax.format_literal, items)),
        "name": renderer.name,
        "package": renderer.package,
        "fields": fields,
        "used_fields": [field for field in fields if field.is_used],
        "outputs": renderer.outputs,
        "function_kinds": renderer.program.outputs,
        "descriptions": DESCRIPTIONS,
        "whitespace": WHITESPACE,
        "ascii_whitespace": string.whitespace,
        "kinds": kinds,
        "has_no_match": tree.has_no_match,
        "has_numbers": bool(numeric_fields),
        "has_separators": any(
            f.feature.cleaning.drop or f.feature.cleaning.decimal != "." for f in numeric_fields
        ),
        "has_trim": any(f.feature.cleaning.trim for f in fields if f not in numeric_fields),
        "has_case_folding": any(field.ignores_case for field in fields),
    }
    context = build_context(renderer.program) | context | values
    return render_template(f"{syntax.directory}/{template}.j2", context)
