"""Time JavaScript, Java, Go, Rust and C# beside m2cgen's code for the same tree.

PATH="$(.ci/install-toolchains):$PATH" python -m tests.benchmarks.generated_languages

Each side gets rows that are already in its own input type, and the most likely class is the result.
TypeScript runs as the JavaScript does.
"""

import shutil
from functools import partial
from pathlib import Path

import m2cgen
import numpy as np

import tree2code
from tests.benchmarks.comparison import (
    HEADING,
    describe_leaves,
    fit_pipeline,
    format_comparison,
    validate_predictions,
)
from tests.benchmarks.measurement import run_benchmarks
from tests.targets.braces.projects import CSHARP_PROJECT, NUGET_CONFIG

DRIVERS = Path(__file__).with_name("drivers")
TARGET_RATIO = 2  # m2cgen allocates its result on every call, in all of these languages


def build_javascript(run, model, classifier):
    files = {
        "ours.mjs": tree2code.emit(model, "javascript"),
        "peer.mjs": "export " + m2cgen.export_to_javascript(classifier),
    }
    write_files(run, "driver.mjs", files)
    return ["node", "driver.mjs"]


def build_java(run, model, classifier):
    files = {
        "Ours.java": tree2code.emit(model, "java", name="Ours"),
        "Model.java": m2cgen.export_to_java(classifier),
    }
    write_files(run, "Driver.java", files)
    run.run_command("javac", "Driver.java", *files)
    return ["java", "-cp", ".", "Driver"]


def build_go(run, model, classifier):
    files = {
        "ours.go": tree2code.emit(model, "go", package="main"),
        "peer.go": "package main\n" + m2cgen.export_to_go(classifier),
    }
    write_files(run, "driver.go", files)
    run.run_command("go", "build", "-o", "driver", "driver.go", *files)
    return [run.directory / "driver"]


def build_rust(run, model, classifier):
    files = {"ours.rs": tree2code.emit(model, "rust"), "peer.rs": m2cgen.export_to_rust(classifier)}
    write_files(run, "driver.rs", files)
    run.run_command("rustc", "--edition=2021", "-Copt-level=3", "driver.rs")
    return [run.directory / "driver"]


def build_csharp(run, model, classifier):
    files = {
        "Ours.cs": tree2code.emit(model, "csharp", name="Ours"),
        "Peer.cs": m2cgen.export_to_c_sharp(classifier),
        "Driver.csproj": CSHARP_PROJECT,
        "nuget.config": NUGET_CONFIG,
    }
    write_files(run, "Driver.cs", files)
    run.run_command("dotnet", "build", "-c", "Release", "--disable-build-servers", "-o", "out")
    return ["dotnet", "out/Driver.dll"]


def write_files(run, driver_name, files):
    shutil.copy(DRIVERS / driver_name, run.directory)
    for name, text in files.items():
        (run.directory / name).write_text(text, encoding="utf-8")


def measure_language(title, build_driver, run):
    sizes = run.choose_size(512, 32), run.choose_size(20_000, 500)
    pipeline, rows = fit_pipeline(run, "numeric", *sizes, coded_labels=True)
    rows.astype(np.float64).to_csv(run.directory / "rows.csv", index=False)
    command = build_driver(run, tree2code.from_sklearn(pipeline), pipeline[-1])
    # Enough passes for the JIT compilers to reach their last tier.
    output = run.run_command(*command, run.choose_size(1000, 2)).decode()
    our_seconds, our_labels, peer_seconds, peer_labels = output.split()
    our_labels, peer_labels = (list(map(int, text)) for text in (our_labels, peer_labels))
    validate_predictions(pipeline.predict(rows), our_labels, m2cgen=peer_labels)
    work = f"{title}, one row, {describe_leaves(pipeline)}"
    yield format_comparison(work, "m2cgen", float(peer_seconds), float(our_seconds), TARGET_RATIO)


GROUPS = {
    "javascript": partial(measure_language, "JavaScript", build_javascript),
    "java": partial(measure_language, "Java", build_java),
    "go": partial(measure_language, "Go", build_go),
    "rust": partial(measure_language, "Rust", build_rust),
    "csharp": partial(measure_language, "C#", build_csharp),
}

if __name__ == "__main__":
    run_benchmarks(__doc__.splitlines()[0], {HEADING: GROUPS}, ("tree2code", "m2cgen"))
