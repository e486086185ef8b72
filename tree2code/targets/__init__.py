"""The output languages. Each is one directory here, its templates and one line of the registry."""
