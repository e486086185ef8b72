"""A model's display in a notebook: the top of its diagram, with no script or style sheet."""

from tree2code.tree import Tree
from tree2code.visualization.layout import SMALL_TREE_LEAVES, select_initial_depth
from tree2code.visualization.node_summary import NodeSummaries
from tree2code.visualization.svg import render_diagram


def render_notebook_html(tree: Tree) -> str:
    diagram = render_diagram(NodeSummaries(tree), select_initial_depth(tree), SMALL_TREE_LEAVES)
    # The CSS classes stop MathJax from typesetting a name that contains dollar signs.
    html = (
        '<div class="tex2jax_ignore mathjax_ignore" style="overflow:auto;max-height:840px">'
        f'<div style="width:max-content">{diagram}</div></div>'
    )
    if tree.leaf_count > SMALL_TREE_LEAVES:
        html += '<p>This is the top of the tree. <code>show("html")</code> has all of it.</p>'
    return html
