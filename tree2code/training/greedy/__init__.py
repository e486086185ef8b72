"""Greedy top-down induction, vectorized over batches of nodes."""
