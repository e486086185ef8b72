"""Select hyperparameters by cross-validation within the training rows.

The best of many noisy scores is biased. So each candidate gets a penalty, proportional to the
noise, for its size and for each deviation from hyperparameters that do well on most tables.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tree2code import progress
from tree2code.options.training import PruneMethod, TrainingOptions
from tree2code.training.encoded_dataset import EncodedDataset
from tree2code.training.fold_scoring import (
    Fold,
    PruningGrid,
    build_folds,
    score_prunings,
    score_store,
)
from tree2code.training.folds import assign_folds
from tree2code.tree import FloatArray
lazy from tree2code.training.lookahead.learner import LookaheadLearner

PRIOR_OPTIONS = frozendict(criterion="entropy", splits="binary", min_leaf=2)
DEVIATIONS: tuple[dict[str, str | int], ...] = (
    {},
    {"min_leaf": 1},
    {"criterion": "gain-ratio", "min_leaf": 1},
    {"criterion": "gain-ratio", "min_leaf": 5},
    {"criterion": "gini", "min_leaf": 1},
    {"criterion": "gain-ratio", "splits": "multiway"},
)
ERROR_STRENGTHS = (0.0, 0.3, 0.67, 1.0, 1.5, 2.0, 3.0, 4.0)
PRIOR_ERROR_STRENGTH = 1.5
COST_STRENGTHS = tuple(float(f"{m}e{e}") for e in range(-7, 0) for m in (1, 1.5, 2, 3, 5, 7))
BUDGETS = (1, *(factor << shift for shift in range(9) for factor in (2, 3)), 1024)
# The budgets down to the previous entry are read from the search for each of these.
SMALL_SEARCH_BUDGETS, LARGE_SEARCH_BUDGETS = (4, 8, 16, 32, 64, 128, 256), (64, 256, 1024)
USUAL_MAX_LEAVES = 64
MIN_LARGE_ROWS = 20_000
MAX_TRIAL_ROWS = 100_000  # under the lookahead search, in each part of a fold
# Penalties are in standard errors of the best score, and in rows.
DOUBLING_PENALTY, DEVIATION_PENALTY, DEVIATION_ROWS = 0.2, 0.15, 1.5
GREEDY_DEVIATIONS = 2  # of a greedy tree that competes with the lookahead search
TARGET_HELD_OUT_ROWS = 25_000


class Trial(NamedTuple):
    options: TrainingOptions
    pruning: tuple[PruneMethod, float]
    error_rate: float  # class-weighted, on the held-out rows
    leaf_count: float  # the mean over the folds
    deviation_count: int


class TradeOffPoint(NamedTuple):
    leaf_count: int
    accuracy: float
    is_selected: bool


class HyperparameterTuner:
    """Selects every unset hyperparameter if `options.tune` is set, or else the pruning strength."""

    def __init__(self, data: EncodedDataset, options: TrainingOptions) -> None:
        self.data, self.options = data, options
        self.uses_lookahead = options.select_search(data.class_count) == "lookahead"
        self.grid = _build_pruning_grid(data.dataset.row_count, options)
        self.folds = _select_folds(data, self.uses_lookahead)
        self.trials: list[Trial] = []
        rows = np.concatenate([fold.held_out_rows for fold in self.folds])
        units = data.gather_weights(rows)
        weights = np.ones(len(rows)) if units is None else units.astype(float)
        self.held_out_weight = weights.sum()
        # Kish's effective sample size: unequal weights carry less evidence than equal ones.
        self.sample_size = float(weights.sum() ** 2 / np.square(weights).sum())
        self.sample_size /= math.ceil(len(rows) / data.dataset.row_count)

    def select_options(self) -> TrainingOptions:
        options = self.options
        if not self.uses_lookahead:
            self._try_greedy(self._list_candidates() if options.tune else {options: 0})
        else:
            self._try_budgets()
            if options.search is None and options.max_leaves is None:
                # A greedy tree has no limit on its size, which a large table may need.
                self._try_greedy({next(iter(self._list_candidates())): GREEDY_DEVIATIONS})
        best = self._find_best_trial()
        return replace(best.options, prune=best.pruning[0], prune_strength=best.pruning[1])

    def list_trade_off(self) -> list[TradeOffPoint]:
        """Return the accuracy of each budget, or of the best trial for each doubling in size."""
        best, points = self._find_best_trial(), {}
        is_by_budget = self.uses_lookahead and self.options.max_leaves is None
        for trial in sorted(self.trials, key=lambda t: (t is best, -t.error_rate, -t.leaf_count)):
            budget = trial.options.max_leaves if is_by_budget else None
            if budget or trial.options == best.options:
                size = budget or round(trial.leaf_count)
                points[budget or -size.bit_length()] = TradeOffPoint(
                    size, 1 - trial.error_rate, trial is best
                )
        return sorted(points.values())

    def _try_budgets(self) -> None:
        data, fixed_budget = self.data, self.options.max_leaves
        max_leaves = fixed_budget or USUAL_MAX_LEAVES
        options = replace(self.options, search="lookahead", splits="binary", max_leaves=max_leaves)
        # Strength 0 only removes the splits that change no label.
        grid: PruningGrid = self.grid if fixed_budget or options.prune else {"cost": [0.0]}
        learners = [LookaheadLearner(data, rows, options, is_trial=True) for rows, _ in self.folds]
        for budgets in [[fixed_budget]] if fixed_budget else self._generate_budgets():
            progress.report_progress(f"Tuning: up to {budgets[-1]} leaves")
            with progress.listener.set(None):
                stores = [learner.search_trees(budgets[::-1])[::-1] for learner in learners]
            for budget, *fold_stores in zip(budgets, *stores, strict=True):
                pairs = zip(fold_stores, self.folds, strict=True)
                scores = [score_store(data, store, [fold], options, grid) for store, fold in pairs]
                self._add_trials(replace(options, max_leaves=budget), grid, np.hstack(scores), 0)

    def _generate_budgets(self) -> Iterator[list[int]]:
        """Yield ascending groups of budgets, for as long as the trials so far call for more."""
        is_large = self.data.dataset.row_count >= MIN_LARGE_ROWS
        previous = int(self.options.root is not None)
        for largest in LARGE_SEARCH_BUDGETS if is_large else SMALL_SEARCH_BUDGETS:
            yield [budget for budget in BUDGETS if previous < budget <= largest]
            best, previous = self._find_best_trial(), largest
            if largest < USUAL_MAX_LEAVES:
                is_improving = largest < max(4 * (best.options.max_leaves or 0), 16)
            else:  # a large search is slow, so the last step must have gained a standard error
                rate = min(t.error_rate for t in self.trials if t.options.max_leaves != largest)
                is_improving = rate - best.error_rate > self._compute_noise()
            if not is_improving or largest >= len(self.folds[0].training_rows):
                return

    def _try_greedy(self, candidates: dict[TrainingOptions, int]) -> None:
        for index, (options, deviation_count) in enumerate(candidates.items()):
            progress.report_progress("Tuning", index / len(candidates))
            scores = score_prunings(self.data, self.folds, options, self.grid)
            self._add_trials(options, self.grid, scores, deviation_count)

    def _add_trials(
        self, options: TrainingOptions, grid: PruningGrid, scores: FloatArray, deviation_count: int
    ) -> None:
        prunings = [(method, strength) for method, values in grid.items() for strength in values]
        error_rates, leaf_counts = (
            scores[0].sum(axis=0) / self.held_out_weight,
            scores[1].mean(axis=0),
        )
        for pruning, *results in zip(
            prunings, error_rates.tolist(), leaf_counts.tolist(), strict=True
        ):
            extra = 0 if options.search == "lookahead" else _count_deviations(*pruning)
            self.trials.append(
                Trial(options, pruning, results[0], results[1], deviation_count + extra)
            )

    def _compute_noise(self) -> float:
        """Return the standard error of the lowest error rate."""
        rate = min(trial.error_rate for trial in self.trials)
        return max(math.sqrt(rate * abs(1 - rate) / self.sample_size), 0.01 / self.sample_size)

    def _find_best_trial(self) -> Trial:
        noise = self._compute_noise()
        deviation_penalty = DEVIATION_PENALTY * noise + DEVIATION_ROWS / self.sample_size

        def compute_score(trial: Trial) -> float:
            size_penalty = DOUBLING_PENALTY * noise * math.log2(trial.leaf_count + 2)
            return trial.error_rate + size_penalty + deviation_penalty * trial.deviation_count

        return min(self.trials, key=compute_score)

    def _list_candidates(self) -> dict[TrainingOptions, int]:
        """Return the greedy options to try, each with its number of deviations."""
        data, options = self.data, self.options
        fixed = {name: getattr(options, name) for name in options.explicit_names}
        fixed |= options.get_non_defaults() | {"tune": False, "search": "greedy"}
        if data.is_numeric.all():
            fixed["splits"] = options.splits
        candidates: dict[TrainingOptions, int] = {}
        for deviation in DEVIATIONS:
            candidate = TrainingOptions.from_values({**PRIOR_OPTIONS, **deviation})
            candidate = replace(
                candidate, min_leaf=max(round(candidate.min_leaf * data.row_weight), 1)
            )
            candidates.setdefault(replace(candidate, **fixed), len(deviation.keys() - fixed.keys()))
        return candidates


def _build_pruning_grid(row_count: int, options: TrainingOptions) -> PruningGrid:
    if options.prune is not None and options.prune_strength is not None:
        return {options.prune: [options.prune_strength]}
    costs = [0.0, *(cost for cost in COST_STRENGTHS if 0.3 / row_count <= cost <= 0.1)]
    grid: PruningGrid = {"error": ERROR_STRENGTHS, "cost": costs}
    return {method: values for method, values in grid.items() if options.prune in (None, method)}


def _count_deviations(method: PruneMethod, strength: float) -> int:
    if method == "error" and strength in ERROR_STRENGTHS:
        steps = ERROR_STRENGTHS.index(strength) - ERROR_STRENGTHS.index(PRIOR_ERROR_STRENGTH)
        return min(abs(steps), 2)
    return 2


def _select_folds(data: EncodedDataset, uses_lookahead: bool) -> list[Fold]:
    """Small tables get more folds, to reduce the variance. Large ones need only some folds."""
    row_count = data.dataset.row_count
    if row_count < 2:
        return [Fold(data.list_rows(), data.list_rows())]
    small_size, repeated_size = (100, 100) if uses_lookahead else (5000, 1000)
    fold_count = min(row_count, 10 if row_count <= small_size else 5)
    if uses_lookahead and row_count > 2 * MAX_TRIAL_ROWS:
        fold_count = math.ceil(row_count / MAX_TRIAL_ROWS)
        first, second = build_folds(data, assign_folds(data.dataset, fold_count)[0], 2)
        return [Fold(first.held_out_rows, second.held_out_rows)]
    used_count = min(fold_count, math.ceil(TARGET_HELD_OUT_ROWS * fold_count / row_count))
    assignments = assign_folds(data.dataset, fold_count, 2 if row_count <= repeated_size else 1)
    return [*build_folds(data, assignment, used_count) for assignment in assignments]
