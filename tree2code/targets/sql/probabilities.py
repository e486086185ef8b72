"""The rules for one class's probability, for a select list that cannot look it up by rule id."""

from dataclasses import replace

import numpy as np

from tree2code.ir.merging import Rule, merge_tree
from tree2code.targets.sql.results import NodeProbabilities
from tree2code.tree import LEAF, Tree

NODE_ARRAYS = ("threshold", "missing_branch", "unseen_branch", "has_missing", "label")


def build_probability_rules(tree: Tree, probabilities: NodeProbabilities) -> Rule:
    """Only the paths to this class are merged; otherwise each class would cost the whole tree."""
    path_nodes: set[int] = set()
    for node in probabilities:
        while node >= 0 and node not in path_nodes:
            path_nodes.add(node)
            node = int(tree.parent[node])
    nodes = np.array([0, *[*tree.get_children(node) for node in sorted(path_nodes)]])
    subtree = replace(
        tree,
        parent=np.append(-1, np.searchsorted(nodes, tree.parent[nodes[1:]])),
        feature=np.where(np.isin(nodes, list(path_nodes)), tree.feature[nodes], LEAF),
        category_codes=tree.category_codes.select_nodes(nodes),
        counts=tree.counts.select_nodes(nodes),
        **{name: getattr(tree, name)[nodes] for name in NODE_ARRAYS},
    )
    return merge_tree(subtree, [probabilities[node] for node in nodes.tolist()])
