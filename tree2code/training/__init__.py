"""Train a tree on a dataset: growth, pruning, tuning and evaluation."""
