"""Compile the module and its harness with rustc alone."""

from pathlib import Path

from tree2code.targets.braces.generator import render_file
from tree2code.targets.braces.renderer import BraceRenderer
from tree2code.targets.braces.toolchains import Build, find_tool, write_file


def prepare_build(directory: Path, source: bytes, renderer: BraceRenderer) -> Build:
    rustc = find_tool("rustc", "--version", "1.81")
    write_file(directory / "model.rs", source)
    harness = write_file(directory / "harness.rs", render_file(renderer, "harness"))
    executable = directory / "harness.exe"
    flags = ["--edition=2021", "-Awarnings", "-Cstrip=symbols"]
    return Build(rustc.version, [rustc.path, *flags, harness, "-o", executable], [executable])
