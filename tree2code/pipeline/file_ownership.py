"""The one rule for replacing files: only what tree2code wrote, unless `force` is given.

Code and models identify themselves in their header. A result, such as predictions in CSV, has no
place for a marker, so the hash of its content is recorded in the user's cache directory.
"""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

lazy import platformdirs

from tree2code.errors import InputError
from tree2code.formatting import escape_text, format_option
from tree2code.pipeline.atomic_files import STDOUT, is_stream, open_atomically, replace_files
from tree2code.targets.provenance import HEADER_BYTES, parse_provenance, read_text
from tree2code.targets.registry import EXTENSIONS
from tree2code.tree import Tree
from tree2code.tree.serialization import is_model_text, serialize_tree


def validate_destination(
    path: Path, inputs: Iterable[object] = (), *, force: bool, content: bytes | None = None
) -> None:
    """`inputs` are the command's data sources; those that are not paths are ignored.

    `content` is what will be written, if it is known: a file that already has it loses nothing.
    """
    name = escape_text(path)
    if path == STDOUT:
        return
    if not path.resolve().parent.is_dir() and not is_stream(path):
        raise InputError(f"{name}: there is no directory {escape_text(path.parent)}")
    if path.is_dir():
        raise InputError(f"{name} is not a file, so it cannot be replaced")
    if not path.is_file():
        return
    sources = (Path(source) for source in inputs if isinstance(source, str | os.PathLike))
    if any(source.exists() and path.samefile(source) for source in sources):
        raise InputError(f"{name} is an input of this command; choose another output")
    if force or is_stream(path):
        return
    remedy = f"choose another name, or replace it with {format_option('force', True)}"
    if not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise InputError(f"{name} is read-only; {remedy}")
    if not _is_replaceable(path, content):
        raise InputError(f"{name} was not written by tree2code, or has changed since; {remedy}")


def validate_result_path(
    path: Path, inputs: Iterable[object], *, force: bool, content: bytes | None = None
) -> None:
    """A view, cases or predictions also never take the place of code or a model."""
    if path.suffix.lower() in EXTENSIONS:
        raise InputError(f"{escape_text(path)}: code is written by `tree2code emit`")
    validate_destination(path, inputs, force=force, content=content)
    if path.is_file() and not is_stream(path) and is_model_text(read_text(path, HEADER_BYTES)):
        raise InputError(f"{escape_text(path)} is a model; choose another output")


def _is_replaceable(path: Path, content: bytes | None) -> bool:
    header = read_text(path, HEADER_BYTES)
    if not header or is_model_text(header) or parse_provenance(header):
        return True
    if content is not None and path.stat().st_size == len(content) and path.read_bytes() == content:
        return True
    return _get_record_path(path).exists()


def _get_record_path(path: Path) -> Path:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return platformdirs.user_cache_path("tree2code") / "results" / digest


@contextmanager
def open_result(
    path: Path, inputs: Iterable[object], *, force: bool, content: bytes | None = None
) -> Iterator[BinaryIO]:
    """Open a result file atomically, and record that tree2code wrote it."""
    validate_result_path(path, inputs, force=force, content=content)
    with open_atomically(path) as file:
        yield file
    if not is_stream(path):
        with suppress(OSError):  # without the record, the next run only needs `force`
            record_path = _get_record_path(path)
            record_path.parent.mkdir(parents=True, exist_ok=True)
            record_path.touch()


def write_result(result: str | bytes, path: Path, inputs: Iterable[object], *, force: bool) -> None:
    content = result.encode() if isinstance(result, str) else result
    with open_result(path, inputs, force=force, content=content) as file:
        file.write(content)


def save_model(tree: Tree, path: Path, *, force: bool) -> None:
    validate_destination(path, force=force)
    replace_files({path: serialize_tree(tree)})
