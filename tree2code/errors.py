"""The exception types."""

from tree2code.formatting import redact_passwords


class InputError(ValueError):
    """Invalid input. The message names the cause and, if there is one, the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(redact_passwords(message))


class RunnerUnavailableError(InputError):
    """Verification needs a compiler, library or server that is not available."""


class ExecutionError(Exception):
    """A generated file failed to compile or run. The verifier records this in its report."""


class Disagreement(AssertionError):
    """Code returned a prediction that differs from the tree's. The message shows the input."""
