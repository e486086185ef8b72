"""The intermediate representation: merged rules, their regions, and their statements."""
