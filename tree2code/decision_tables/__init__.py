"""Read, analyze, compile and export decision tables."""
