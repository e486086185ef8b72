"""Replace files atomically."""

import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from tree2code.errors import InputError
from tree2code.formatting import escape_text

STDOUT = Path("-")


def get_stdout() -> BinaryIO:
    if sys.stdout is None:
        raise InputError("standard output is closed; name an output file with -o")
    sys.stdout.flush()
    return sys.stdout.buffer


def is_stream(path: Path) -> bool:
    """Return whether `path` is a pipe, a device or an open descriptor, which are appended to."""
    is_descriptor = re.fullmatch(
        r"/dev/(stdout|stderr|fd/\d+)|/proc/\w+/fd/\d+", str(path.absolute())
    )
    return bool(is_descriptor) or _is_stdout(path) or path.is_fifo() or path.is_char_device()


def _is_stdout(path: Path) -> bool:
    with suppress(OSError):
        return path == STDOUT or os.path.samestat(path.stat(), os.fstat(1))
    return False


@contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` if the block exits without an error."""
    if is_stream(path):
        with ExitStack() as stack:
            stream = get_stdout() if _is_stdout(path) else stack.enter_context(path.open("ab"))
            yield stream
            stream.flush()
        return
    destination = path.resolve()  # write through a symbolic link
    temporary = destination.with_name(f".tree2code-{secrets.token_hex(6)}.tmp")
    try:
        with temporary.open("xb") as file:
            if destination.exists():
                shutil.copymode(destination, temporary)
            yield file
        temporary.replace(destination)
    except OSError as error:
        raise InputError(f"cannot write {escape_text(path)}: {error.strerror or error}") from None
    finally:
        temporary.unlink(missing_ok=True)


def replace_files(texts: Mapping[Path, str]) -> None:
    """Every text is written to disk before the first file is replaced."""
    with ExitStack() as stack:
        for path, text in texts.items():
            file = stack.enter_context(open_atomically(path))
            file.write(text.encode())
            file.flush()
