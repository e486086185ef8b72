import pytest


@pytest.fixture(autouse=True)
def _use_temporary_directory(directory):
    """Tables are written under relative names."""
