import pytest

from tree2code.data.readers import delimited


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def write_file(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a short file arrive in many batches."""
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 64)
    monkeypatch.setattr(delimited, "BLOCK_BYTES_PER_COLUMN", 1)
