"""Call the SDK's compiler directly: a project would add seconds of MSBuild and a NuGet restore."""

import json
import re
from pathlib import Path

from tree2code.errors import RunnerUnavailableError
from tree2code.targets.braces.generator import render_file
from tree2code.targets.braces.renderer import BraceRenderer
from tree2code.targets.braces.toolchains import (
    Build,
    find_tool,
    parse_version,
    query_tool,
    write_file,
)

RUNTIME = "Microsoft.NETCore.App"
ASSEMBLIES = ("System.Private.CoreLib", "System.Runtime", "System.Collections", "System.Console")


def prepare_build(directory: Path, source: bytes, renderer: BraceRenderer) -> Build:
    dotnet = find_tool("dotnet", "--list-sdks", "8")
    compiler = _find_latest(dotnet.path, "--list-sdks", "") / "Roslyn" / "bincore" / "csc.dll"
    runtime = _find_latest(dotnet.path, "--list-runtimes", f"{RUNTIME} ")
    model = write_file(directory / "Model.cs", source)
    harness = write_file(directory / "Harness.cs", render_file(renderer, "harness"))
    options = {
        "framework": {"name": RUNTIME, "version": runtime.name},
        "configProperties": {"System.Globalization.Invariant": True},
    }
    write_file(directory / "Harness.runtimeconfig.json", json.dumps({"runtimeOptions": options}))
    assembly = harness.with_suffix(".dll")
    flags = ["-nologo", "-noconfig", "-warn:0", "-codepage:65001", f"-out:{assembly}"]
    flags += [f"-reference:{runtime / name}.dll" for name in ASSEMBLIES]
    command = [dotnet.path, compiler, *flags, model, harness]
    return Build(dotnet.version, command, [dotnet.path, assembly])


def _find_latest(dotnet: str, flag: str, prefix: str) -> Path:
    """`dotnet` prints a line `PREFIX VERSION [DIRECTORY]` for each installed version."""
    matches = re.findall(rf"(?m)^{re.escape(prefix)}(\d\S*) \[(.*)\]", query_tool(dotnet, flag))
    if not matches:
        raise RunnerUnavailableError(f"dotnet {flag} lists no usable version; install the .NET SDK")
    version, parent = max(matches, key=lambda match: parse_version(match[0]))
    return Path(parent, version)
