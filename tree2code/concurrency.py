"""Thread-level parallelism. NumPy and Arrow release the GIL inside their loops."""

import os
import threading
from collections.abc import Callable, Sequence
lazy from concurrent.futures import ThreadPoolExecutor

MAX_THREADS = 4  # each thread holds the working memory of several columns
MIN_PARALLEL_CELLS = 100_000  # below this, synchronization costs more than it saves
WORKER_NAME = "tree2code-worker"


def get_thread_count() -> int:
    return min(os.process_cpu_count() or 1, MAX_THREADS)


def map_parallel[T, R](function: Callable[[T], R], items: Sequence[T], cell_count: int) -> list[R]:
    """Apply `function` to `items`, in order. `cell_count` is the size of the whole job.

    Nested calls run serially, so only the outermost parallel call uses threads.
    """
    is_nested = threading.current_thread().name.startswith(WORKER_NAME)
    if len(items) < 2 or cell_count < MIN_PARALLEL_CELLS or is_nested or get_thread_count() == 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(get_thread_count(), WORKER_NAME) as pool:
        return list(pool.map(function, items))
