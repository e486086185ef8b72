"""The Go target: one file that is a package, for Go 1.22 or later."""

from pathlib import Path

from tree2code.targets.braces import BraceTarget
lazy from tree2code.targets.braces.renderer import BraceRenderer
lazy from tree2code.targets.braces.toolchains import Build
lazy from tree2code.targets.go.renderer import GoRenderer
lazy from tree2code.targets.go.toolchain import prepare_build


class GoTarget(BraceTarget):
    name = "go"
    title = "Go"
    extensions = (".go",)
    test_suffix = "_test"

    @property
    def renderer_type(self) -> type[BraceRenderer]:
        return GoRenderer

    def prepare_build(self, directory: Path, source: bytes, renderer: BraceRenderer) -> Build:
        return prepare_build(directory, source, renderer)
