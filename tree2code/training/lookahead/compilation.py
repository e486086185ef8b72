"""Compile kernels with Numba, with a disk cache where one is writable."""

from collections.abc import Callable
from typing import cast

import numba
from numba.core import event

from tree2code import progress


def compile_kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Numba caches beside the source file, or else in the user's cache directory."""
    try:
        kernel = numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # neither directory is writable, so each process compiles again
        kernel = numba.njit(function, nogil=True, error_model="numpy")
    return cast("Callable[P, R]", kernel)


class CompilationListener(event.Listener):
    def on_start(self, details: event.Event) -> None:
        progress.report_progress("Compiling the search (first use only)")

    def on_end(self, details: event.Event) -> None:
        pass


event.register("numba:compile", CompilationListener())  # type: ignore[no-untyped-call]
