"""Select the reader for a path or an object. Each format's library is imported on first use."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Literal

from tree2code.data.readers.byte_streams import InputFile, seek_line
from tree2code.data.source import TableSource, build_source_error
from tree2code.formatting import escape_text, format_option
from tree2code.options.data import ReadOptions
lazy from tree2code.data.readers.arff import read_arff
lazy from tree2code.data.readers.dataframes import read_frame, read_parquet
lazy from tree2code.data.readers.delimited import read_delimited
lazy from tree2code.data.readers.json_records import read_json
lazy from tree2code.data.readers.workbooks import read_workbook

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
UNSUPPORTED_SIGNATURES = {
    rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "an archive; extract it first",
    rb"%PDF-|SQLite format 3|ARROW1|\x89PNG|\x80[\x02-\x05]": "not a format that tree2code reads",
    rb"(?i)\s*<(!doctype|html|\?xml|table)": "HTML or XML; save the table as CSV or xlsx",
}
JSON_EXTENSIONS = (".json", ".jsonl", ".ndjson")
JSON_START = re.compile(rb'\s*(\[\s*[{\]]|\{\s*"[^\n]*?"\s*:)')
ARFF_START = re.compile(rb"(?i)(\s*+%[^\r\n]*+)*+\s*+@relation\s")


type FileFormat = Literal["workbook", "parquet", "json", "arff", "delimited"]


@contextmanager
def open_table(
    data: Any, options: ReadOptions, expected_names: Sequence[str] = ()
) -> Iterator[TableSource]:
    """`expected_names` are a model's columns, which help to find the sheet and the header."""
    if not isinstance(data, str | os.PathLike):
        yield data if isinstance(data, TableSource) else read_frame(data)
        return
    with open_file(data) as file:
        yield read_file(file, detect_format(file, options), options, expected_names)


@contextmanager
def open_file(data: str | os.PathLike[str]) -> Iterator[InputFile]:
    path = os.fsdecode(data)
    name = "standard input" if path == "-" else escape_text(path)
    if "\0" in path:
        raise build_source_error(name, "no file can have this name")
    with ExitStack() as stack:
        try:
            file = InputFile(path, name, stack)
        except OSError as error:
            raise build_source_error(name, error.strerror or str(error)) from None
        yield file


def detect_format(file: InputFile, options: ReadOptions) -> FileFormat:
    """Transcode a text file to UTF-8. An extension may mislead, so it only breaks ties."""
    if not (prefix := file.read_prefix(256)):
        raise file.build_error("the file is empty")
    if prefix.startswith(WORKBOOK_SIGNATURES):
        return "workbook"
    if options.sheet is not None and "sheet" not in options.inherited_names:
        raise file.build_error(f"{format_option('sheet')} is for workbooks, and this is not one")
    if re.match(rb"PAR1[^ -~\t\r\n]", prefix):
        return "parquet"
    for signature, description in UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, prefix):
            raise file.build_error(f"this is {description}")
    file.transcode_text(options.encoding, "encoding" in options.inherited_names)
    seek_line(file)
    prefix = file.stream.read(1 << 16)
    is_named_json = file.extension in JSON_EXTENSIONS and re.match(rb"\s*[\[{/#`]", prefix)
    if is_named_json or (JSON_START.match(prefix) and not options.delimiter):
        return "json"
    is_named_arff = file.extension == ".arff" and re.search(rb"(?im)^[ \t]*(@[a-z]|%)", prefix)
    return "arff" if is_named_arff or ARFF_START.match(prefix) else "delimited"


def read_file(
    file: InputFile, file_format: FileFormat, options: ReadOptions, expected_names: Sequence[str]
) -> TableSource:
    match file_format:
        case "workbook":
            return read_workbook(file, options, expected_names)
        case "parquet":
            return read_parquet(file)
        case "json":
            return read_json(file)
        case "arff":
            return read_arff(file)
    return read_delimited(file, options, expected_names)
