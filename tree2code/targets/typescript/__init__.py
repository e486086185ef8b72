"""The TypeScript target: one ES2022 module. JavaScript is the same module without types."""

from pathlib import Path

from tree2code.targets.braces import BraceTarget
lazy from tree2code.targets.braces.renderer import BraceRenderer
lazy from tree2code.targets.braces.toolchains import Build
lazy from tree2code.targets.typescript.renderer import JavaScriptRenderer, TypeScriptRenderer
lazy from tree2code.targets.typescript.toolchain import prepare_build


class TypeScriptTarget(BraceTarget):
    name = "typescript"
    title = "TypeScript"
    extensions = (".ts", ".mts")
    test_suffix = ".test"

    @property
    def renderer_type(self) -> type[BraceRenderer]:
        return TypeScriptRenderer

    def prepare_build(self, directory: Path, source: bytes, renderer: BraceRenderer) -> Build:
        return prepare_build(directory, source, renderer)


class JavaScriptTarget(TypeScriptTarget):
    name = "javascript"
    title = "JavaScript"
    extensions = (".js", ".mjs")

    @property
    def renderer_type(self) -> type[BraceRenderer]:
        return JavaScriptRenderer
