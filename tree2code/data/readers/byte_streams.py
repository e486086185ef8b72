"""Open a path or standard input as a seekable stream, decompressed and transcoded to UTF-8."""

import codecs
import gzip
import os
import re
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
lazy import chardet

from tree2code.data.source import build_source_error
from tree2code.errors import InputError
from tree2code.formatting import format_option, quote_value
from tree2code.limits import MAX_ROW_BYTES, MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO

BLOCK_BYTES = 1 << 20
DETECTION_BYTES = 1 << 17
# What spreadsheets and editors save. With rarer candidates, short files are misread more often.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac_roman"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "koi8-r"),
    *("gb18030", "big5hkscs", "cp932", "euc_jp", "cp949"),
)


class InputFile:
    """`name` identifies the file in messages. `stack` closes `stream`."""

    def __init__(self, path: str, name: str, stack: ExitStack) -> None:
        self.name, self.stack = name, stack
        self.extension = Path(path.lower().removesuffix(".gz")).suffix
        if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
            raise self.build_error("nothing is piped in")
        stream = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))  # noqa: SIM115
        self.stream: IO[bytes] = stream
        if path == "-" or not self.stream.seekable():
            self._spool_blocks(iter(partial(self.stream.read, BLOCK_BYTES), b""))
        self.size = self.stream.seek(0, os.SEEK_END)
        if self.read_prefix(2) == b"\x1f\x8b":
            self._spool_blocks(self._decompress_blocks())

    def build_error(self, message: str, line: int | str | None = None) -> InputError:
        return build_source_error(self.name, message, line)

    def read_prefix(self, byte_count: int) -> bytes:
        self.stream.seek(0)
        content = self.stream.read(byte_count)
        self.stream.seek(0)
        return content

    def read_line_blocks(self, block_bytes: int, line: int = 1) -> Iterator[tuple[bytes, int]]:
        """Yield blocks of complete lines from `line` on, each with the number of its first."""
        seek_line(self, line)
        while block := self.stream.read(block_bytes) + self.stream.readline(MAX_ROW_BYTES):
            yield block, line
            line += count_lines(block)

    def decode_text(self, content: bytes, first_line: int = 1) -> str:
        try:
            return content.decode()
        except UnicodeDecodeError as error:
            line = first_line + count_lines(content[: error.start])
            raise self._build_encoding_error("UTF-8", line) from None

    def check_unpacked_size(self, unpacked_size: int) -> None:
        if unpacked_size > max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * self.size):
            raise self.build_error(
                f"it decompresses to over {MAX_UNPACKED_BYTES >> 20} MiB and over "
                f"{MAX_UNPACKED_RATIO} times its size; if you trust it, pass the table as plain CSV"
            )

    def transcode_text(self, encoding: str | None, is_inherited: bool) -> None:
        """Convert `stream` to UTF-8. An inherited `encoding` never overrides a Unicode one."""
        if is_inherited or not encoding:
            encoding = self._detect_encoding(encoding)
        if (name := codecs.lookup(encoding).name) not in ("utf-8", "utf-8-sig"):
            self._spool_blocks(self._transcode_blocks(name))

    def _detect_encoding(self, inherited: str | None) -> str:
        """Only non-ASCII bytes distinguish encodings, and the first may come late in the file."""
        (stream := self.stream).seek(0)
        blocks = iter(lambda: stream.read(DETECTION_BYTES) + stream.readline(DETECTION_BYTES), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), None)
        if sample is None:
            return "utf-8"
        if b"\0" not in sample and sample[:2] not in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            # The detector expects prose: ASCII cells and repeated cells mislead it.
            cells = dict.fromkeys(re.findall(rb'[^\t\r\n,;"]+', sample))
            sample = b" ".join(cell for cell in cells if not cell.isascii())
        first, *rest = chardet.detect_all(sample, True, include_encodings=ENCODINGS)  # no threshold
        if (best := first["encoding"] or "utf-8").lower().startswith("utf"):
            return best
        # Most legacy files are Windows-1252, so it needs a smaller lead.
        minimum = first["confidence"] * (0.7 if best == "Windows-1252" else 0.6)
        rivals = [str(result["encoding"]) for result in rest if result["confidence"] > minimum]
        text = sample.decode(best, "replace")
        if not inherited and (rivals := [r for r in rivals if sample.decode(r, "replace") != text]):
            options = " or ".join(format_option("encoding", name) for name in (best, rivals[0]))
            raise self.build_error(f"{quote_value(text)} has an ambiguous encoding; pass {options}")
        return inherited or best

    def _transcode_blocks(self, encoding: str) -> Iterator[bytes]:
        decoder, line = codecs.getincrementaldecoder(encoding)(), 1
        self.stream.seek(0)
        try:
            for block in iter(partial(self.stream.read, BLOCK_BYTES), b""):
                yield (content := decoder.decode(block).encode())
                line += content.count(b"\n")
            yield decoder.decode(b"", final=True).encode()
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].count(b"\n")
            raise self._build_encoding_error(encoding, line) from None

    def _build_encoding_error(self, encoding: str, line: int) -> InputError:
        return self.build_error(f"not {encoding} text; pass {format_option('encoding')}", line)

    def _decompress_blocks(self) -> Iterator[bytes]:
        try:
            with gzip.GzipFile(fileobj=self.stream, mode="rb") as archive:
                while block := archive.read(BLOCK_BYTES):
                    self.check_unpacked_size(archive.tell())
                    yield block
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise self.build_error(f"the gzip archive is damaged or truncated ({error})") from None

    def _spool_blocks(self, blocks: Iterable[bytes]) -> None:
        copy = self.stack.enter_context(tempfile.SpooledTemporaryFile(8 * BLOCK_BYTES))  # noqa: SIM115
        for block in blocks:
            copy.write(block)
        self.stream, self.size = copy, copy.tell()


def seek_line(file: InputFile, line: int = 1) -> None:
    """Seek to the start of `line`, after any byte-order mark."""
    position = file.stream.seek(3 if file.read_prefix(3) == codecs.BOM_UTF8 else 0)
    while line > 1 and (block := file.stream.read(DETECTION_BYTES)):
        block += file.stream.read(1) if block.endswith(b"\r") else b""
        for text in block.splitlines(keepends=True)[: line - 1]:
            position += len(text)
            line -= text.endswith((b"\n", b"\r"))
    file.stream.seek(position)


def count_lines(content: bytes) -> int:
    """Count the line terminators: LF, CRLF or CR."""
    codes = np.frombuffer(content, np.uint8)
    is_end = codes == ord("\n")
    if b"\r" in content:
        is_return = codes == ord("\r")
        is_return[:-1] &= ~is_end[1:]
        is_end |= is_return
    return int(np.count_nonzero(is_end))
