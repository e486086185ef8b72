"""The best split of each feature at each node of a batch."""
