"""The Java target: one class, for Java 17 or later."""

from pathlib import Path

from tree2code.targets.braces import BraceTarget
lazy from tree2code.targets.braces.renderer import BraceRenderer
lazy from tree2code.targets.braces.toolchains import Build
lazy from tree2code.targets.java.renderer import JavaRenderer
lazy from tree2code.targets.java.toolchain import prepare_build


class JavaTarget(BraceTarget):
    name = "java"
    title = "Java"
    extensions = (".java",)
    test_suffix = "Test"

    @property
    def renderer_type(self) -> type[BraceRenderer]:
        return JavaRenderer

    def prepare_build(self, directory: Path, source: bytes, renderer: BraceRenderer) -> Build:
        return prepare_build(directory, source, renderer)
