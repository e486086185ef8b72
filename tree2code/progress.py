"""Progress events from long-running work. The CLI subscribes and displays them."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str, float | None], None] | None] = ContextVar(
    "listener", default=None
)


def report_progress(stage: str, fraction: float | None = None) -> None:
    """`fraction` runs from 0 to 1, or is None if the size of the stage is unknown."""
    if callback := listener.get():
        callback(stage, fraction)
