"""The options of the C target."""

from dataclasses import dataclass
from typing import Literal

from tree2code.options import Name, declare_option
from tree2code.options.generation import GenerationOptions


@dataclass(frozen=True, kw_only=True)
class COptions(GenerationOptions):
    name: Name | None = declare_option(
        None, "C: the prefix of every symbol. The file's stem by default.", "PREFIX"
    )
    c_type: Literal["double", "float", "int16", "int32", "uint8", "uint16"] = declare_option(
        "double", "C: the type of numeric features.", "TYPE"
    )
    c_style: Literal["plain", "misra"] = declare_option(
        "plain", "C: the coding standard. `misra` follows MISRA C:2012.", "STYLE"
    )
    c_batch: bool = declare_option(False, "C: add a function that predicts a batch of rows.")

    @property
    def number_type(self) -> str:
        return self.c_type
