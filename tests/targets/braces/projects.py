"""Lint a directory of generated files, and run their generated tests, as a user's build would."""

import os
import re
import subprocess
from pathlib import Path

from tests.support import find_program, skip_or_fail

JUNIT_JARS = (
    *("junit-jupiter-api", "junit-jupiter-engine", "junit-platform-commons", "picocli"),
    *("junit-platform-console", "junit-platform-engine", "junit-platform-launcher", "opentest4j"),
    *("junit-platform-reporting", "apiguardian-api", "opentest4j-reporting-events"),
    "opentest4j-reporting-schema",
)
CSHARP_PROJECT = """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>
    <LangVersion>12</LangVersion>
    <Nullable>enable</Nullable>
    <ImplicitUsings>enable</ImplicitUsings>
    <GenerateDocumentationFile>true</GenerateDocumentationFile>
    <InvariantGlobalization>true</InvariantGlobalization>
    <UseAppHost>false</UseAppHost>
  </PropertyGroup>
</Project>
"""
NUGET_CONFIG = "<configuration><packageSources><clear/></packageSources></configuration>"
# The two members of xUnit that generated tests use, so that the suite needs no NuGet feed.
XUNIT_SUBSTITUTE = """namespace Xunit;

using System.Collections;
using System.Reflection;

[AttributeUsage(AttributeTargets.Method)]
sealed class FactAttribute : Attribute;

static class Assert
{
    public static void Equal<T>(T expected, T actual)
    {
        if (!StructuralComparisons.StructuralEqualityComparer.Equals(expected, actual))
            throw new Exception($"expected {expected}, actual {actual}");
    }

    static void Main()
    {
        var methods = typeof(Assert).Assembly.GetTypes().SelectMany(type => type.GetMethods());
        var facts = methods.Where(method => method.IsDefined(typeof(FactAttribute))).ToList();
        facts.ForEach(fact => fact.Invoke(Activator.CreateInstance(fact.DeclaringType!), null));
        Console.WriteLine($"{facts.Count} passed");
    }
}
"""


class CommandFailure(AssertionError):
    pass


def run_tool(name, *arguments, directory="."):
    """Return what the tool printed. It must exit with 0."""
    command = [find_program(str(name)), *map(str, arguments)]
    environment = os.environ | {"DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_NOLOGO": "1"}
    process = subprocess.run(
        command, cwd=directory, env=environment, capture_output=True, text=True, errors="replace"
    )
    if process.returncode:
        raise CommandFailure((process.stdout + process.stderr)[:8000])
    return process.stdout + process.stderr


def get_model_path(language, index):
    paths = {
        "typescript": f"model{index}.mts",
        "javascript": f"model{index}.mjs",
        "java": f"Model{index}.java",
        "go": f"model{index}/model{index}.go",
        "rust": f"model{index}.rs",
        "csharp": f"Model{index}.cs",
    }
    return Path(paths[language])


def list_files(pattern):
    return sorted(Path().glob(pattern))


def run_tsc(*arguments):
    type_root = Path(find_program("tsc")).parent.parent / "@types"
    flags = ["--strict", "--noEmit", "--target", "es2022", "--lib", "es2022", "--skipLibCheck"]
    flags += ["--module", "nodenext", "--allowImportingTsExtensions", "--erasableSyntaxOnly"]
    flags += ["--noUnusedLocals", "--noUncheckedIndexedAccess", "--exactOptionalPropertyTypes"]
    return run_tool("tsc", *flags, "--typeRoots", type_root, "--types", "node", *arguments)


def run_node_tests(pattern):
    output = run_tool("node", "--test", "--test-isolation=none", *list_files(pattern))
    return int(re.search(r"pass (\d+)", output)[1])


def check_typescript():
    assert run_tsc(*list_files("*.mts")) == ""
    return run_node_tests("*.test.mts")


def check_javascript():
    return run_node_tests("*.test.mjs")


def check_java():
    jars = [Path(f"/usr/share/java/{name}.jar") for name in JUNIT_JARS]
    if not jars[0].exists():
        skip_or_fail("JUnit 5 is not installed")
    class_path = os.pathsep.join([*map(str, jars), "classes"])
    flags = ["-Werror", "--release", "17", "-encoding", "ASCII", "-d", "classes", "-cp", class_path]
    # Debian's jars name optional jars in their manifests, which is all that `path` reports.
    lint_flags = ["-Xlint:all,-path", "-Xdoclint:all,-missing"]
    assert run_tool("javac", *flags, *lint_flags, *list_files("*.java")) == ""
    launcher = "org.junit.platform.console.ConsoleLauncher"
    output = run_tool("java", "-cp", class_path, launcher, "--scan-classpath", "classes")
    return int(re.search(r"(\d+) tests successful", output)[1])


def check_go():
    Path("go.mod").write_text("module project\n\ngo 1.22\n")
    assert run_tool("gofmt", "-s", "-d", ".") == ""
    assert run_tool("go", "vet", "./...") == ""
    return run_tool("go", "test", "-vet=off", "-ldflags=-s -w", "./...").count("ok ")


def check_rust():
    tests = list_files("model*_test.rs")
    modules = [path for path in list_files("model*.rs") if path not in tests]
    assert run_tool("rustfmt", "--check", "--edition=2021", *modules, *tests) == ""
    # Clippy exempts a public interface from some lints, so the tests hold private modules.
    Path("lib.rs").write_text("#![no_std]\n" + "".join(f"pub mod {p.stem};\n" for p in modules))
    Path("suite.rs").write_text("".join(f"mod {path.stem};\n" for path in tests))
    flags = ["--edition=2021", "-Dwarnings"]
    run_tool("clippy-driver", *flags, "--crate-type=lib", "--emit=metadata", "lib.rs")
    run_tool("clippy-driver", *flags, "--test", "suite.rs")
    return int(re.search(r"(\d+) passed", run_tool("./suite"))[1])


def build_csharp_project():
    Path("Project.csproj").write_text(CSHARP_PROJECT)
    Path("nuget.config").write_text(NUGET_CONFIG)
    run_tool("dotnet", "build", "-warnaserror", "--disable-build-servers", "-o", "out")
    return run_tool("dotnet", "out/Project.dll")


def check_csharp():
    Path("Xunit.cs").write_text(XUNIT_SUBSTITUTE)
    return int(build_csharp_project().split()[0])


# Each lints the working directory, runs its tests, and returns how many passed.
PROJECT_CHECKS = {
    "typescript": check_typescript,
    "javascript": check_javascript,
    "java": check_java,
    "go": check_go,
    "rust": check_rust,
    "csharp": check_csharp,
}
