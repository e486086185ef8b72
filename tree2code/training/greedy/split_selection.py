"""Find each feature's best split at every node of a batch, and select among the features."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tree2code.concurrency import map_parallel
from tree2code.options.training import TrainingOptions
from tree2code.training.encoded_dataset import EncodedDataset
from tree2code.training.greedy.node_batch import BATCH_CELLS, NodeBatch
from tree2code.training.impurity import TOLERANCE, compute_entropy_terms
from tree2code.training.kernels import category_search
from tree2code.training.kernels.number_search import search_thresholds
from tree2code.training.kernels.split_context import SplitCandidates, SplitContext
from tree2code.training.kernels.subset_search import search_subsets
from tree2code.tree import BoolArray, FloatArray, IntArray

type SplitKernel = Callable[[SplitContext, IntArray], SplitCandidates]


class SelectedSplits(NamedTuple):
    """Nodes with a split that has not yet been applied to their rows."""

    batch: NodeBatch
    features: IntArray
    candidates: SplitCandidates

    def select_nodes(self, mask: BoolArray) -> SelectedSplits:
        if mask.all():
            return self
        candidates = SplitCandidates(int(mask.sum()))
        candidates.copy_entries(np.arange(len(candidates.gain)), self.candidates, mask.nonzero()[0])
        return SelectedSplits(self.batch.select_nodes(mask), self.features[mask], candidates)


def _list_jobs(context: SplitContext) -> list[tuple[SplitKernel, IntArray]]:
    """Return the groups of features that are searched together, each with its kernel."""
    data, row_count = context.data, len(context.labels)

    def group_features(features: IntArray) -> list[IntArray]:
        group_count = min(-(-len(features) * row_count // BATCH_CELLS), len(features))
        return np.array_split(features, group_count) if group_count else []

    kernel, groups = category_search.search_multiway, group_features(data.categorical)
    if context.options.splits == "binary":
        kernel = search_subsets
    elif groups and row_count >= category_search.MIN_JOINT_ROWS:
        groups = category_search.group_joint_features(context, data.categorical)
    jobs: list[tuple[SplitKernel, IntArray]] = [(kernel, group) for group in groups]
    return jobs + [(search_thresholds, group) for group in group_features(data.numeric)]


class SplitScores:
    """Gains by feature and node. Unless `is_exhaustive`, a losing feature may be underestimated."""

    def __init__(
        self, data: EncodedDataset, batch: NodeBatch, options: TrainingOptions, is_exhaustive: bool
    ) -> None:
        self.batch, self.uses_ratio = batch, options.criterion == "gain-ratio"
        context = SplitContext(data, batch, options, is_exhaustive or self.uses_ratio)
        self.groups = map_parallel(
            lambda job: (job[1], job[0](context, job[1])),
            _list_jobs(context),
            data.feature_count * len(batch.rows),
        )
        self.shape = (data.feature_count, len(batch))
        self.gains = self.gather_field("gain")
        self.gains[abs(self.gains) < TOLERANCE / 100] = 0.0

    def gather_field(self, name: str) -> FloatArray:
        values = np.empty(self.shape)
        for features, candidates in self.groups:
            values[features] = getattr(candidates, name).reshape(len(features), -1)
        return values

    def compute_ratios(self) -> FloatArray:
        """Divide each gain by the entropy of its branch weights."""
        totals, branch_terms = self.batch.totals, self.gather_field("branch_terms")
        split_information = (compute_entropy_terms(totals) - branch_terms) / totals
        return np.asarray(self.gains / np.maximum(split_information, TOLERANCE))

    def find_best_features(self) -> BoolArray:
        """Return which features tie for the best score at each node."""
        scores, has_split = self.gains, self.gains > -np.inf
        if self.uses_ratio:
            # An unbalanced split has a high ratio for little gain, so the mean gain is required.
            mean = scores.sum(axis=0, where=has_split) / np.maximum(has_split.sum(axis=0), 1)
            scores = np.where(scores >= mean - TOLERANCE, self.compute_ratios(), -np.inf)
        return np.asarray(has_split & (scores >= scores.max(axis=0, initial=-np.inf) - TOLERANCE))

    def select_splits(self) -> SelectedSplits:
        """Select the first of the best features at each node that has a split."""
        is_best, selected = self.find_best_features(), SplitCandidates(len(self.batch))
        best = is_best.argmax(axis=0)
        for features, candidates in self.groups:
            indices = features.searchsorted(best)
            if len(nodes := np.flatnonzero(features.take(indices, mode="clip") == best)):
                selected.copy_entries(nodes, candidates, indices.take(nodes) * len(best) + nodes)
        return SelectedSplits(self.batch, best, selected).select_nodes(is_best.any(axis=0))
