"""The Rust target: one module that needs only `core`, for edition 2021 or later."""

from pathlib import Path

from tree2code.targets.braces import BraceTarget
lazy from tree2code.targets.braces.renderer import BraceRenderer
lazy from tree2code.targets.braces.toolchains import Build
lazy from tree2code.targets.rust.renderer import RustRenderer
lazy from tree2code.targets.rust.toolchain import prepare_build


class RustTarget(BraceTarget):
    name = "rust"
    title = "Rust"
    extensions = (".rs",)
    test_suffix = "_test"

    @property
    def renderer_type(self) -> type[BraceRenderer]:
        return RustRenderer

    def prepare_build(self, directory: Path, source: bytes, renderer: BraceRenderer) -> Build:
        return prepare_build(directory, source, renderer)
