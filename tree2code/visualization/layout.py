"""Node positions for the SVG diagram and the HTML page.

The tree runs from left to right. Each leaf has its own row, and a split is on the row of its first
child. So boxes cannot overlap, and collapsing a split only removes rows.
"""

import math
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from tree2code.tree import LEAF, Tree
from tree2code.visualization.node_summary import NodeSummaries

MAX_TEXT_LENGTH = 60
SMALL_TREE_LEAVES = 40
SCREEN_ROWS = 12


class Sizes:
    """In pixels."""

    title_font = 14
    edge_font = 13
    detail_font = 11
    row_height = 60
    box_height = 50
    padding = 10
    connector = 16  # from a split to the vertical line that joins its branches
    toggle = 18  # beside a split's title, for the page's expand and collapse icon


@dataclass(slots=True)
class NodeBox:
    node: int
    row: int
    left: int
    width: int
    title: str
    support: str
    edge: str  # the label of the incoming edge


def compute_layout(nodes: NodeSummaries, max_depth: int) -> dict[int, NodeBox]:
    """Return the boxes of the nodes down to `max_depth`, in preorder."""
    visible = [node for node in nodes.preorder if nodes.depth[node] <= max_depth]
    edges = {node: nodes.describe_edge(node) for node in visible[1:]}
    edge_widths: dict[int, int] = {}  # by split, because its children are aligned
    for node, edge in edges.items():
        width = Sizes.connector + estimate_width(edge, Sizes.edge_font) + 2 * Sizes.padding + 4
        edge_widths[nodes.parent[node]] = max(edge_widths.get(nodes.parent[node], 0), width)

    boxes: dict[int, NodeBox] = {}
    row = 0
    for node in visible:
        parent = boxes.get(nodes.parent[node])
        left = parent.left + parent.width + edge_widths[parent.node] if parent else 0
        title, support = nodes.get_title(node), nodes.describe_support(node)
        toggle = 0 if nodes.is_leaf(node) else Sizes.toggle
        title_width = round(estimate_width(title, Sizes.title_font) * 1.06) + toggle  # bold
        details = support, f"   {nodes.format_id(node)}"
        support_width = sum(estimate_width(text, Sizes.detail_font) for text in details)
        width = 2 * Sizes.padding + max(title_width, support_width, 72)
        boxes[node] = NodeBox(node, row, left, width, title, support, edges.get(node, ""))
        row += node not in edge_widths
    return boxes


def select_initial_depth(tree: Tree) -> int:
    """Return how many levels start expanded: all of a small tree, or else about one screen."""
    if tree.leaf_count <= SMALL_TREE_LEAVES:
        return tree.depth
    leaves_before = np.concatenate(([0], np.cumsum(tree.feature == LEAF)))
    row_counts = [leaves_before[level.start] + level.stop - level.start for level in tree.levels]
    return max(bisect_right(row_counts, SCREEN_ROWS) - 1, 1)


def truncate_text(text: str) -> str:
    return text if len(text) <= MAX_TEXT_LENGTH else text[: MAX_TEXT_LENGTH - 1] + "…"


def estimate_width(text: str, font_size: int) -> int:
    """Overestimate the width of the truncated text, because the reader's fonts are unknown."""
    return math.ceil(sum(map(_estimate_ems, truncate_text(text))) * font_size)


@lru_cache(maxsize=1 << 16)
def _estimate_ems(character: str) -> float:
    character = unicodedata.normalize("NFD", character)[0]  # accents add no width
    for characters, ems in ((" .,:;'|!ijl", 0.32), ("ftrI()[]{}-/\\", 0.42), ("mwMW@%…", 1.0)):
        if character in characters:
            return ems
    if character.isascii():
        return 0.76 if character.isupper() or character == "&" else 0.6
    if unicodedata.east_asian_width(character) in "WF":
        return 1.3 if unicodedata.category(character) == "So" else 1.02
    if unicodedata.combining(character):
        return 0.0
    return 0.85 if character.islower() else 1.05
