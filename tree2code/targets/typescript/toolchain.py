"""Run a module in Node.js, which strips TypeScript's types itself."""

from pathlib import Path

from tree2code.targets.braces.generator import render_file
from tree2code.targets.braces.renderer import BraceRenderer
from tree2code.targets.braces.toolchains import Build, find_tool, write_file
from tree2code.targets.typescript.renderer import JavaScriptRenderer


def prepare_build(directory: Path, source: bytes, renderer: BraceRenderer) -> Build:
    has_types = not isinstance(renderer, JavaScriptRenderer)
    node = find_tool("node", "--version", "22.18" if has_types else "18")
    module = write_file(directory / ("model.mts" if has_types else "model.mjs"), source)
    text = render_file(renderer, "harness", module_name=module.name)
    harness = write_file(directory / "harness.mjs", text)
    return Build(node.version, [], [node.path, harness])
