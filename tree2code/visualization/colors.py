"""Class colors, each node's class distribution, and the legend."""

import colorsys
from functools import cache

import numpy as np

from tree2code.tree import Tree

# Two classes get orange and blue, which color-blind readers can distinguish.
_PALETTE = (
    *("#e8822b", "#2f7ed8", "#1fa187", "#cc5fa0", "#d9b310"),
    *("#7a5cd0", "#d64545", "#56b9e0", "#8a6a45", "#7fb238"),
)
OTHER_CLASSES_COLOR = "#c4cad3"
MAX_BAR_CLASSES = 8
MAX_LEGEND_CLASSES = 24


@cache
def get_color(class_index: int) -> str:
    if class_index < len(_PALETTE):
        return _PALETTE[class_index]
    hue = class_index * 0.618034 % 1  # the golden ratio spreads any number of hues evenly
    channels = colorsys.hls_to_rgb(hue, 0.38 + class_index % 3 * 0.11, 0.55)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


@cache
def get_tint(class_index: int) -> str:
    """Return the class color, lightened for use behind text."""
    channels = bytes.fromhex(get_color(class_index)[1:])
    return "#" + bytes(round(255 - (255 - channel) * 0.16) for channel in channels).hex()


def compute_class_bars(tree: Tree) -> list[list[tuple[int, float]]]:
    """Return the (class index, fraction) pairs of each node's largest classes, in class order."""
    counts, nodes = tree.counts, tree.counts.classes.segment_indices
    ranks = np.argsort(np.lexsort((-counts.weights, nodes))) - counts.classes.offsets[nodes]
    fractions = (counts.weights / counts.totals[nodes]).round(4)
    arrays = (
        a[ranks < MAX_BAR_CLASSES].tolist() for a in (nodes, counts.classes.values, fractions)
    )
    bars: list[list[tuple[int, float]]] = [[] for _ in range(tree.node_count)]
    for node, class_index, fraction in zip(*arrays, strict=True):
        bars[node].append((class_index, fraction))
    return bars


def select_legend_classes(tree: Tree) -> list[int]:
    """Return the indices of the classes with the most training rows, ascending."""
    row_counts = tree.counts.to_dense(np.zeros(1, np.intp), len(tree.classes))[0]
    return sorted(np.argsort(-row_counts, kind="stable")[:MAX_LEGEND_CLASSES].tolist())
