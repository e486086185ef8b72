"""Nodes that are processed together, with their rows."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Self

import numpy as np

from tree2code.options.training import TrainingOptions
from tree2code.training.encoded_dataset import EncodedDataset
from tree2code.training.impurity import IMPURITIES
from tree2code.tree import BoolArray, FloatArray, IntArray, RaggedArray, segments

BATCH_CELLS = 1 << 19  # amortizes the overhead of a NumPy call, and still fits in the CPU cache
CHUNK_ROW_LIMITS = (1 << 12, 1 << 17)


@dataclass(frozen=True, eq=False)
class NodeBatch:
    nodes: IntArray
    depths: IntArray
    totals: IntArray  # each node's weight, in units
    costs: FloatArray  # its weight times its impurity
    sizes: IntArray  # its row count
    rows: IntArray  # one segment per node

    def __len__(self) -> int:
        return len(self.nodes)

    def select_nodes(self, mask: BoolArray) -> NodeBatch:
        return self if mask.all() else self._index_nodes(mask, self.rows[mask.repeat(self.sizes)])

    def _index_nodes(self, index: BoolArray | slice, rows: IntArray) -> NodeBatch:
        nodes, depths, sizes = self.nodes[index], self.depths[index], self.sizes[index]
        return NodeBatch(nodes, depths, self.totals[index], self.costs[index], sizes, rows)

    @classmethod
    def concatenate_batches(cls, batches: Sequence[Self]) -> Self:
        if len(batches) == 1:
            return batches[0]
        return cls(*(np.concatenate([getattr(b, f.name) for b in batches]) for f in fields(cls)))

    def list_chunks(self, data: EncodedDataset) -> list[NodeBatch]:
        """Return batches of about BATCH_CELLS numeric cells. A larger node is its own batch."""
        limit = int(np.clip(BATCH_CELLS // 10 * 9 // max(len(data.numeric), 1), *CHUNK_ROW_LIMITS))
        # The search stores a result for each node and feature, however few rows the node has.
        loads = np.maximum(self.sizes, data.feature_count * limit // BATCH_CELLS)
        if loads.sum() <= limit:
            return [self] if len(self) else []
        chunk_keys = segments.compute_offsets(loads)[:-1] // limit * 2 + (loads > limit)
        starts, _ = segments.find_equal_segments(chunk_keys)
        offsets = segments.compute_offsets(self.sizes)
        return [
            self._index_nodes(slice(start, end), self.rows[offsets[start] : offsets[end]])
            for start, end in pairwise([*starts.tolist(), len(self)])
        ]


@dataclass(frozen=True, eq=False)
class NodeStatistics:
    """New nodes, indexed from 0."""

    classes: RaggedArray
    class_weights: IntArray  # in units; parallel to `classes.values`
    totals: IntArray
    open: NodeBatch  # the nodes that may be split


def create_nodes(
    data: EncodedDataset,
    rows: IntArray,
    nodes: IntArray,
    depths: IntArray,
    options: TrainingOptions,
) -> NodeStatistics:
    """Create one node per entry of `depths`. `nodes` holds the node index of each of `rows`."""
    node_count, class_count = len(depths), data.class_count
    keys: IntArray = np.multiply(nodes, class_count, dtype=np.intp)
    keys += data.labels.take(rows)
    weights = data.gather_weights(rows)
    keys, class_weights = segments.count_unique_keys(keys, node_count * class_count, weights)
    starts, class_counts = segments.find_equal_segments(keys // class_count)
    totals, costs = IMPURITIES[options.criterion].reduce_segments(class_weights, starts)
    sizes = totals if weights is None else segments.count_keys(nodes, node_count, None)

    is_open = class_counts > 1
    if options.max_depth is not None:
        is_open &= depths < options.max_depth
    if not is_open.all():
        active = is_open.take(nodes).nonzero()[0]
        rows, nodes = rows.take(active), nodes.take(active)
    if node_count > 1:
        rows = rows.take(segments.argsort_stable(nodes, node_count))
    indices = is_open.nonzero()[0]
    batch = NodeBatch(
        indices, depths[is_open], totals[is_open], costs[is_open], sizes[is_open], rows
    )
    classes = RaggedArray(class_counts.astype(np.int32), (keys % class_count).astype(np.int32))
    return NodeStatistics(classes, class_weights, totals, batch)
