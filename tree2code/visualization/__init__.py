"""Render a tree as text, rules, information gains or a diagram."""

from tree2code.errors import InputError
from tree2code.formatting import format_option, quote_value
lazy from tree2code.data.prediction_data import PredictionData
lazy from tree2code.tree import Tree
lazy from tree2code.visualization.gains import render_gains
lazy from tree2code.visualization.graphs import render_dot, render_mermaid
lazy from tree2code.visualization.html import render_html
lazy from tree2code.visualization.rule_list import render_rules
lazy from tree2code.visualization.svg import render_svg
lazy from tree2code.visualization.text import render_dict, render_text

FORMATS = ("text", "rules", "dict", "gains", "dot", "mermaid", "svg", "html", "table")


def render_view(tree: Tree, format: str, rows: PredictionData | None = None) -> str:
    """Return the view with a trailing newline. Only `gains` reads `rows`."""
    match format:
        case "text":
            return render_text(tree)
        case "rules":
            return render_rules(tree)
        case "dict":
            return render_dict(tree)
        case "gains":
            return render_gains(tree, rows)
        case "dot":
            return render_dot(tree)
        case "mermaid":
            return render_mermaid(tree)
        case "svg":
            return render_svg(tree)
        case "html":
            return render_html(tree)
    choices = ", ".join(FORMATS)
    raise InputError(f"{format_option('format')} needs one of {choices}, not {quote_value(format)}")
