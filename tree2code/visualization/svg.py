"""The tree as an SVG diagram."""

from collections.abc import Iterator
from typing import NamedTuple

from tree2code.errors import InputError
from tree2code.formatting import format_count, format_option
from tree2code.tree import Tree
from tree2code.visualization.colors import compute_class_bars, select_legend_classes
from tree2code.visualization.layout import Sizes, compute_layout, estimate_width
from tree2code.visualization.markup import ENVIRONMENT
from tree2code.visualization.node_summary import NodeSummaries

MAX_DIAGRAM_NODES = 50_000
MIN_WIDTH = 420
HEADING_HEIGHT = 34
LEGEND_LINE_HEIGHT = 22


class LegendEntry(NamedTuple):
    left: int
    right: int
    top: int
    text: str
    class_index: int | None


def render_svg(tree: Tree) -> str:
    if tree.node_count > MAX_DIAGRAM_NODES:
        raise InputError(
            f"a diagram has at most {MAX_DIAGRAM_NODES:,} nodes, not {tree.node_count:,}; "
            f"use {format_option('format', 'html')}, or train with {format_option('max_leaves')}"
        )
    return render_diagram(NodeSummaries(tree), tree.depth, tree.leaf_count, has_provenance=True)


def render_diagram(
    nodes: NodeSummaries, max_depth: int, max_rows: int, *, has_provenance: bool = False
) -> str:
    """Collapse the splits at `max_depth`, and omit the rows after `max_rows`."""
    tree, layout = nodes.tree, compute_layout(nodes, max_depth)
    boxes = [box for box in layout.values() if box.row < max_rows]
    heading_width = estimate_width(nodes.target, 19) + estimate_width(tree.summary, Sizes.edge_font)
    width, collapsed = max(heading_width + Sizes.padding, MIN_WIDTH), {}
    for box in boxes:
        right = box.left + box.width
        if nodes.depth[box.node] == max_depth and not nodes.is_leaf(box.node):
            collapsed[box.node] = format_count(nodes.leaf_counts[box.node], "leaf", "leaves")
            right += Sizes.connector + 6 + estimate_width(collapsed[box.node], Sizes.detail_font)
        width = max(width, right)
    legend = list(_wrap_legend(nodes, width))
    return ENVIRONMENT.get_template("diagram.svg.j2").render(
        nodes=nodes,
        has_provenance=has_provenance,
        legend=legend,
        boxes=boxes,
        layout=layout,
        collapsed=collapsed,
        bars=compute_class_bars(tree),
        top=legend[-1].top + LEGEND_LINE_HEIGHT + 8,
        content_width=max(width, *(entry.right for entry in legend)),
    )


def _wrap_legend(nodes: NodeSummaries, max_width: int) -> Iterator[LegendEntry]:
    texts: dict[int | None, str] = {
        index: nodes.class_names[index] for index in select_legend_classes(nodes.tree)
    }
    if omitted_count := len(nodes.class_names) - len(texts):
        texts[None] = f"and {omitted_count:,} more"
    left, top = 0, HEADING_HEIGHT
    for class_index, text in texts.items():
        width = estimate_width(text, Sizes.edge_font) + 32
        if left and left + width > max_width:
            left, top = 0, top + LEGEND_LINE_HEIGHT
        yield LegendEntry(left, left + width, top, text, class_index)
        left += width
