"""The C# target: one static class, for .NET 8 or later."""

from pathlib import Path

from tree2code.targets.braces import BraceTarget
lazy from tree2code.targets.braces.renderer import BraceRenderer
lazy from tree2code.targets.braces.toolchains import Build
lazy from tree2code.targets.csharp.renderer import CSharpRenderer
lazy from tree2code.targets.csharp.toolchain import prepare_build


class CSharpTarget(BraceTarget):
    name = "csharp"
    title = "C#"
    extensions = (".cs",)
    test_suffix = "Tests"

    @property
    def renderer_type(self) -> type[BraceRenderer]:
        return CSharpRenderer

    def prepare_build(self, directory: Path, source: bytes, renderer: BraceRenderer) -> Build:
        return prepare_build(directory, source, renderer)
