"""Runs in an isolated interpreter, and calls a generated file's functions on batches of rows.

The arguments are the file and its function names. The batches arrive pickled on stdin. The repr of
each result goes to stdout, so that 1, 1.0 and True remain distinct.
"""

import gc
import json
import pickle
import runpy
import sys
from collections.abc import Callable, Iterator
from typing import Any


def call_function(function: Callable[[Any], Any], row: dict[str, Any], classes: list[Any]) -> str:
    try:
        value = function(row)
    except Exception as error:
        return repr(f"raised {type(error).__name__}: {error}")
    if isinstance(value, dict) and list(value) == classes:
        return repr({label: probability for label, probability in value.items() if probability})
    return repr(tuple(value) if isinstance(value, tuple) else value)


def iterate_rows(names: list[str], columns: list[tuple[Any, bytes]], count: int) -> Iterator[Any]:
    """A column is its distinct values and one index per row."""
    cells = [map(values.__getitem__, memoryview(indices).cast("i")) for values, indices in columns]
    for values in zip(*cells, strict=True) if cells else [()] * count:
        yield dict(zip(names, values, strict=False))


if __name__ == "__main__":
    gc.disable()
    stdout, sys.stdout = sys.stdout, sys.stderr
    try:
        module = runpy.run_path(sys.argv[1])
        functions = [module[name] for name in sys.argv[2:]]
        constants = repr((module["FEATURES"], module.get("CLASSES", ())))
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {error}")
    classes = list(module.get("CLASSES", ()))
    results = [
        [[call_function(f, row, classes) for row in iterate_rows(*batch)] for f in functions]
        for batch in pickle.load(sys.stdin.buffer)
    ]
    stdout.write(json.dumps([constants, results]))
