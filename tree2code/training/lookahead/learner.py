"""The stages of the lookahead learner: bin, distill, search, refine."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from tree2code.options.training import TrainingOptions
from tree2code.training.encoded_dataset import EncodedDataset
from tree2code.training.greedy.growth import grow_trees
from tree2code.training.lookahead.binning import FeatureBinning, sample_rows
from tree2code.training.lookahead.distillation import add_synthetic_rows, is_distillable
from tree2code.training.lookahead.exact_tree import ExactTreeBuilder
from tree2code.training.lookahead.kernels import MAX_BINS, BinnedRows
from tree2code.training.lookahead.refinement import compute_leaf_losses, optimize_splits
from tree2code.training.lookahead.search import LookaheadSearch, SearchEffort
from tree2code.training.node_store import NodeStore
from tree2code.tree import LEAF, IntArray

# By the greatest work that each allows: rows times features times the square root of the budget.
EFFORTS = (
    (5_000, SearchEffort(candidate_count=32, feature_count=16, restart_count=15)),
    (100_000, SearchEffort(candidate_count=14, feature_count=7, restart_count=2)),
)
MIN_EFFORT = SearchEffort(candidate_count=8, feature_count=6, restart_count=0)
MAX_ROUNDS = 5  # of alternating optimization
MIN_ROWS_PER_EXACT_LEAF = 20  # a tree without errors is taken for the true rules from this size
MAX_OVERFIT_ROWS_PER_LEAF = 3  # the errors that a leaf can remove by fitting noise


class LookaheadLearner:
    """Prepares `rows` once for any budgets. A greedy tree with `options` supplies thresholds."""

    def __init__(
        self,
        data: EncodedDataset,
        rows: IntArray,
        options: TrainingOptions,
        *,
        is_trial: bool = False,
    ) -> None:
        self.is_trial = is_trial  # tuning needs many searches, so they get MIN_EFFORT
        self.data, self.rows, self.options = data, rows, replace(options, splits="binary")
        self.sample = sample_rows(data, rows)
        # A trial needs the greedy tree only for a feature with more values than bins.
        is_needed = not is_trial or data.widths[data.numeric].max(initial=0) > MAX_BINS
        greedy_options = (
            self.options if is_needed else replace(self.options, max_depth=0, root=None)
        )
        self.greedy_store = grow_trees(data, [self.sample.source_rows], greedy_options)
        self.binning = FeatureBinning(data, self.sample, self.greedy_store.extract_tree()[0])
        self.real_rows = self.binning.build_rows(options.min_leaf)
        self.row_count = self.sample.supports.sum() / data.raw_weights.scale / data.row_weight
        self.can_distill = is_distillable(self.real_rows, self.row_count)
        names = [feature.name for feature in data.dataset.features]
        self.root_feature = None if options.root is None else names.index(options.root)

    @cached_property
    def distilled_rows(self) -> BinnedRows:
        return add_synthetic_rows(
            self.real_rows, self.sample.supports, self.data.class_weights, self.row_count
        )

    def search_trees(self, budgets: Sequence[int]) -> list[NodeStore]:
        """Return a tree for each of `budgets`, which descend and share one search."""
        if not self.data.feature_count:
            return [self.greedy_store] * len(budgets)
        stores = self._search_rows(self.real_rows, budgets)
        if not self.is_trial and len(self.sample.source_rows) == len(self.rows):
            stores[0] = min(stores[0], self.greedy_store, key=compute_loss)
        if not self.can_distill or self._is_exact(stores[-1]):
            return stores
        distilled_stores = self._search_rows(self.distilled_rows, budgets)
        return list(map(self._select_tree, stores, distilled_stores, strict=True))

    def _search_rows(self, binned: BinnedRows, budgets: Sequence[int]) -> list[NodeStore]:
        max_depth = budgets[0] if self.options.max_depth is None else self.options.max_depth
        work = math.inf if self.is_trial else binned.bins.size * math.sqrt(budgets[0])
        effort = next((effort for max_work, effort in EFFORTS if work <= max_work), MIN_EFFORT)
        search = LookaheadSearch(binned, min(max_depth, budgets[0]), self.root_feature, effort)
        stores = []
        for budget in budgets:
            tree = search.find_tree(budget)
            optimize_splits(binned, tree, self.root_feature, 1 if self.is_trial else MAX_ROUNDS)
            losses = compute_leaf_losses(binned, tree)
            builder = ExactTreeBuilder(self.binning, tree, losses, self.options)
            stores.append(builder.build_store(self.rows))
        return stores

    def _count_errors(self, store: NodeStore) -> tuple[float, int]:
        """Return the misclassified training rows and the leaf count."""
        tree, _ = store.extract_tree()
        errors = tree.counts.totals - tree.counts.get_class_weights(tree.label)
        return float(errors[tree.feature == LEAF].sum() / self.data.row_weight), tree.leaf_count

    def _is_exact(self, store: NodeStore) -> bool:
        error_count, leaf_count = self._count_errors(store)
        return bool(not error_count and self.row_count >= MIN_ROWS_PER_EXACT_LEAF * leaf_count)

    def _select_tree(self, direct: NodeStore, distilled: NodeStore) -> NodeStore:
        """The direct tree wins if it fits much better than overfitting explains, as on XOR."""
        (error_count, leaf_count), (other_count, _) = map(self._count_errors, (direct, distilled))
        margin = max(error_count, MAX_OVERFIT_ROWS_PER_LEAF * leaf_count)
        return direct if self._is_exact(direct) or other_count - error_count > margin else distilled


def compute_loss(store: NodeStore) -> float:
    """Return the loss that the search minimizes, on the real rows: half errors and half Gini."""
    tree, _ = store.extract_tree()
    counts = tree.counts
    fractions = counts.weights / counts.totals[counts.classes.segment_indices]
    squares = np.add.reduceat(counts.weights * fractions, counts.classes.offsets[:-1])
    losses = counts.totals - (counts.get_class_weights(tree.label) + squares) / 2
    return float(losses[tree.feature == LEAF].sum())
