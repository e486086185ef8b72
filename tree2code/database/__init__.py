"""SQL dialects, literals, engines and connections."""
