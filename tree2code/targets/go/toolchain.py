"""Build the package and its harness as a temporary module."""

import re
from pathlib import Path

from tree2code.targets.braces.generator import render_file
from tree2code.targets.braces.renderer import BraceRenderer
from tree2code.targets.braces.toolchains import Build, find_tool, write_file

# The harness runs on this machine, whatever the user's own builds are configured for.
ENVIRONMENT = frozendict(
    GOOS="", GOARCH="", GOFLAGS="", GO111MODULE="on", GOWORK="off", GOTOOLCHAIN="local"
)


def prepare_build(directory: Path, source: bytes, renderer: BraceRenderer) -> Build:
    go = find_tool("go", "version", "1.22", ENVIRONMENT)
    write_file(directory / "go.mod", "module harness\n\ngo 1.22\n")
    # No package can import one that is named main.
    importable = re.sub(rb"(?m)^package main\b", b"package model", source, count=1)
    write_file(directory / "model" / "model.go", importable)
    write_file(directory / "harness.go", render_file(renderer, "harness"))
    executable = directory / "harness.exe"
    flags = ["-gcflags=harness/...=-N -l -dwarf=false", "-ldflags=-s -w", "-buildvcs=false"]
    command = [go.path, "build", "-C", directory, *flags, "-o", executable]
    return Build(go.version, command, [executable], ENVIRONMENT)
