"""Compare two models: their interfaces, and their predictions for every input."""
