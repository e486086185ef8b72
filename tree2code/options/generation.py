"""The options of code generation and verification."""

from dataclasses import dataclass
from typing import Literal

from tree2code.options import Name, Options, ResetOptions, declare_option


@dataclass(frozen=True, kw_only=True)
class GenerationOptions(Options):
    """Options that every target supports. They change the code, never its predictions."""

    title = "Generated code"

    rename: frozendict[Name, Name] = declare_option(frozendict(), "Rename a column.", "OLD=NEW")
    names: Literal["snake", "lower", "upper"] | None = declare_option(
        None, "Convert every column name to this case.", "STYLE"
    )
    probabilities: bool = declare_option(False, "Also return the class probabilities.")
    rule_id: bool = declare_option(False, "Also return the id of the matching rule.")
    reasons: bool = declare_option(False, "Also return the conditions of the matching rule.")
    tests: bool = declare_option(False, "Write a test file beside each output.")
    tests_directory: Name | None = declare_option(
        None, "Write the test files here, and not beside their outputs.", "DIRECTORY"
    )

    @property
    def number_type(self) -> str:
        """The key in `NUMBER_TYPES` of the type in which the code receives numeric features.

        The name of an option that sets it ends in `_type`, so that `cases` offers it too.
        """
        return "double"


@dataclass(frozen=True, kw_only=True)
class DatabaseOptions(Options):
    title = "Verification"

    db: str | None = declare_option(None, "Verify queries on this database, read-only.", "URL")


@dataclass(frozen=True, kw_only=True)
class CommandOptions(Options):
    title = "Verification"

    run: Name | None = declare_option(
        None, "Verify this command. It reads rows and writes labels, as JSON Lines.", "COMMAND"
    )


@dataclass(frozen=True, kw_only=True)
class ForceOptions(Options):
    title = "Options"

    force: bool = declare_option(False, "Replace a file that tree2code did not write.")


@dataclass(frozen=True, kw_only=True)
class WriteOptions(ForceOptions, ResetOptions):
    verify: bool = declare_option(True, "Do not run the generated code.")
