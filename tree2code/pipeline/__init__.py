"""Orchestration: the steps of each operation, shared by the API and the CLI."""
