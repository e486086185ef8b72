"""Oversized or corrupted input gives a result or an InputError."""

import gzip
import json
import random
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from tests.data.readers.test_formats import FILES
from tests.data.samples import (
    build_workbook,
    capture_bytes,
    corrupt_bytes,
    fit_tree,
    format_csv,
    format_european,
    generate_rows,
    read_rows,
    read_table,
    run_prediction,
)
from tests.support import ROOT, assert_passes_within_limits
from tree2code import limits
from tree2code.data.readers import byte_streams
from tree2code.errors import InputError


def build_nested_json(depth):
    return '[{"x": ' + "[" * depth + "]" * depth + ', "k": 1, "y": 1}]'


def build_far_cell_workbook():
    book = build_workbook(data=[["x", "y"], [1, 2]])
    book["data"]["XFD1048576"] = "stray"
    return capture_bytes(book.save)


@pytest.mark.parametrize(
    ("build_content", "message"),
    [
        (lambda: ",".join(f"c{n}" for n in range(limits.MAX_COLUMNS + 1)), "100,001 columns"),
        (lambda: f"x,y\na,p\n{'b' * (limits.MAX_CELL_BYTES + 1)},q\n", "line 3: a cell is over"),
        (lambda: "x,y\n" + "b" * 2 * limits.MAX_ROW_BYTES, "line 2: a row is over 16 MiB"),
        (lambda: "x,y\n" + "".join(f"a,c{n}\na,c{n}\n" for n in range(10_001)), "10,001 classes"),
        (lambda: build_nested_json(limits.MAX_JSON_DEPTH - 1), "at most 32 levels"),
        (lambda: build_nested_json(100_000), "at most 32 levels"),
        (lambda: json.dumps([{f"k{n}": 1} for n in range(20_000)]), "100,000,000 cells"),
        (build_far_cell_workbook, "stray cell"),
    ],
)
def test_input_over_a_limit_is_rejected(build_content, message, save):
    with pytest.raises(InputError, match=message):
        read_table(save(build_content()))


def test_input_at_a_limit_is_read(save):
    assert read_table(save(build_nested_json(limits.MAX_JSON_DEPTH - 2))).dataset.row_count == 1
    assert read_table(save(f"x,y\n{'b' * limits.MAX_CELL_BYTES},q\n")).dataset.row_count == 1


def test_decompression_bomb_is_rejected(save, monkeypatch):
    def write_archive(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("xl/sharedStrings.xml", text)

    monkeypatch.setattr(byte_streams, "MAX_UNPACKED_BYTES", 1 << 20)
    text = b"x,y\n" + b"a,b\n" * (1 << 20)
    for packed in (gzip.compress(text), capture_bytes(write_archive)):
        with pytest.raises(InputError, match="decompresses to over 1 MiB"):
            read_table(save(packed))


MUTATION_COUNT = 100

SEED_FILES = FILES | {
    "table.csv": lambda: format_csv(generate_rows(12)),
    "european.csv": lambda: (
        "Loans\n\n" + format_csv(generate_rows(12), format_european, delimiter=";")
    ),
    "aligned.txt": lambda: format_csv(
        generate_rows(12), lambda v: "?" if v is None else v, delimiter=" "
    ),
    "wide.txt": lambda: format_csv(generate_rows(12)).encode("utf-16"),
}


@pytest.mark.parametrize("name", SEED_FILES)
def test_corrupted_file_gives_a_result_or_a_printable_error(name, tmp_path):
    assert_passes_within_limits(
        read_corrupted_files, name, str(tmp_path), MUTATION_COUNT, seconds=120
    )


def read_corrupted_files(name, directory, count):
    content, rng, tree = SEED_FILES[name](), random.Random(name), fit_tree(generate_rows())
    content = content.encode() if isinstance(content, str) else content
    path = Path(directory, name)
    for number in range(count):
        print(number)
        path.write_bytes(corrupt_bytes(content, rng))
        try:
            training = read_table(path)
        except InputError as error:
            messages = [str(error)]
        else:
            messages, data = training.diagnostics, training.dataset
            for feature, column in zip(data.features, data.columns, strict=True):
                raw = training.sample[feature.name]
                np.testing.assert_array_equal(list(map(feature.encode_value, raw)), column)
        assert all(map(str.isprintable, messages))
        with suppress(InputError):
            read_rows(path, tree, with_labels=True).get_sample()
        with suppress(InputError):
            run_prediction(path, tree, parquet=rng.random() < 0.5)


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
def test_prediction_memory_is_independent_of_row_count(save):
    script = (
        "import os, re, sys\n"
        "from tests.data.samples import *\n"
        "out = open(os.devnull, 'wb')\n"
        "tree = fit_tree(generate_rows())\n"
        "write_predictions(sys.argv[1], tree, ReadOptions(), out, parquet=False)\n"
        "print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    )
    header, _, body = format_csv(generate_rows(1000)).partition("\n")

    def measure_peak_bytes(copy_count):
        path = save(header + "\n" + body * copy_count)
        command = [sys.executable, "-c", script, path]
        return 1024 * int(subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout)

    assert measure_peak_bytes(2500) - measure_peak_bytes(500) < 2000 * len(body) / 2


def test_zipped_table_is_reported_as_an_archive(save):
    def write_archive(file):
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("table.csv", "x,y\na,b\n")

    with pytest.raises(InputError, match="an archive; extract it first"):
        read_table(save(capture_bytes(write_archive)))
