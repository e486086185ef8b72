"""Compile with javac, and run on the JVM of the same JDK."""

from pathlib import Path

from tree2code.targets.braces.generator import render_file
from tree2code.targets.braces.renderer import BraceRenderer
from tree2code.targets.braces.toolchains import Build, find_tool, write_file

# Both processes are short-lived, so startup time matters more than peak speed.
JVM_FLAGS = ("-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")


def prepare_build(directory: Path, source: bytes, renderer: BraceRenderer) -> Build:
    javac = find_tool("javac", "--version", "17")
    java = Path(javac.path).resolve().with_stem("java")
    model = write_file(directory / f"{renderer.name}.java", source)
    harness = write_file(directory / "tree2code_harness.java", render_file(renderer, "harness"))
    flags = [*(f"-J{flag}" for flag in JVM_FLAGS), "-encoding", "UTF-8", "-proc:none", "-nowarn"]
    main_class = ".".join(filter(None, [renderer.package, harness.stem]))
    return Build(
        javac.version,
        [javac.path, *flags, "-cp", directory, "-d", directory, model, harness],
        [java if java.exists() else "java", *JVM_FLAGS, "-cp", directory, main_class],
    )
