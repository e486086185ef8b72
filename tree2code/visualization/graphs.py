"""The tree as Graphviz and Mermaid source."""

import re

from tree2code.tree import Tree
from tree2code.visualization.colors import get_color, get_tint
from tree2code.visualization.layout import truncate_text
from tree2code.visualization.node_summary import NodeSummaries

MERMAID_MAX_EDGES = 500  # the default of `maxEdges` in Mermaid 11
# Mermaid parses a label as Markdown and HTML, and matches `direction TB` anywhere in a line. So
# everything becomes an entity except letters, digits, spaces and harmless separators.
_MERMAID_MARKUP = re.compile(
    r"(?<=direction) |(?!(?<=\d)[.,]\d|, |(?<=[^\W_])[-_][^\W_])[!-/:-@\[-`{-~\u2060]"
)
# Even as entities, `$$`, `\n` and `fa:fa-car` become a formula, a line break and an icon, unless
# they contain a word joiner (U+2060).
_MERMAID_SEQUENCES = re.compile(r"(?<=\$)(?=\$)|(?<=\\)(?=n)|(?<=:)(?=fa-)")
_DOT_STYLES = """\
  graph [rankdir=LR, ordering=out];
  node [shape=box, style="rounded,filled", fillcolor=white, color="#8893a3", fontname=Helvetica];
  edge [color="#8893a3", arrowsize=0.7, fontname=Helvetica];"""


def render_dot(tree: Tree) -> str:
    nodes = NodeSummaries(tree)
    lines = ["digraph tree {", f"  // {nodes.provenance}", _DOT_STYLES]
    for node in nodes.preorder:
        style, label = "", nodes.label[node]
        if nodes.is_leaf(node):
            style = f', fillcolor="{get_tint(label)}", color="{get_color(label)}"'
        text = "\\n".join(map(_escape_dot, _list_node_lines(nodes, node)))
        lines.append(f'  n{node} [label="{text}"{style}];')
        if node:
            edge = _escape_dot(truncate_text(nodes.describe_edge(node)))
            lines.append(f'  n{nodes.parent[node]} -> n{node} [label="{edge}"];')
    return "\n".join([*lines, "}"]) + "\n"


def render_mermaid(tree: Tree) -> str:
    nodes, labels = NodeSummaries(tree), set()
    lines = ["flowchart LR", f"  %% {nodes.provenance}"]
    if tree.node_count - 1 > MERMAID_MAX_EDGES:
        lines.append("  %% To draw a tree this large, raise Mermaid's maxEdges and maxTextSize.")
    for node in nodes.preorder:
        text = "<br>".join(_escape_mermaid(line) for line in _list_node_lines(nodes, node))
        line = f'n{node}["{text}"]'
        if nodes.is_leaf(node):
            labels.add(nodes.label[node])
            line = f'n{node}("{text}"):::label{nodes.label[node]}'
        if node:
            edge = _escape_mermaid(truncate_text(nodes.describe_edge(node)))
            line = f'n{nodes.parent[node]} -->|"{edge}"| {line}'
        lines.append(f"  {line}")
    for label in sorted(labels):
        style = f"fill:{get_tint(label)},stroke:{get_color(label)},color:#1c2430"
        lines.append(f"  classDef label{label} {style}")
    return "\n".join(lines) + "\n"


def _list_node_lines(nodes: NodeSummaries, node: int) -> list[str]:
    details = truncate_text(nodes.describe_support(node)), nodes.format_id(node)
    return [truncate_text(nodes.get_title(node)), ", ".join(filter(None, details))]


def _escape_dot(text: str) -> str:
    """Graphviz expands entities and backslashes within a label."""
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def _escape_mermaid(text: str) -> str:
    text = _MERMAID_SEQUENCES.sub("\u2060", text)
    return _MERMAID_MARKUP.sub(lambda match: f"#{ord(match[0])};", text)
