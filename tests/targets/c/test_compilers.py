"""The check with the compilers of Windows and macOS."""

import os
import shutil
import subprocess
import sys

import pytest

import tree2code
from tests.generators import generate_random_model, generate_table_model
from tests.support import find_program
from tests.targets.c.models import ALL_OUTPUTS
from tree2code.targets.c import runner

# Accepts only the options of Microsoft's compiler, and prints errors to stdout as that does.
MOCK_CL = """
import subprocess, sys
command = [{compiler!r}, "-x", "c"]
for argument in sys.argv[1:]:
    if argument.startswith(("-I", "-Tc", "-Fe")):
        command += [argument.removeprefix("-Tc").replace("-Fe", "-o", 1)]
    elif argument not in ("-nologo", "-Od", "-w", "-utf-8") and not argument.startswith("-Fo"):
        sys.exit(2)
sys.exit(subprocess.call(command, stderr=sys.stdout))
"""
STUB = "import sys; sys.exit('xcode-select: note: No developer tools were found')"


def write_script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!{sys.executable}\n{text}")
    path.chmod(0o755)
    return path


def test_stub_compiler_means_not_run(cli, directory, weather, monkeypatch):
    for name in ("clang", "cc", "gcc"):
        write_script(directory / "bin" / name, STUB)
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(directory / "bin"))
    weather.save("m.json")
    code, _, err = cli("emit", "m.json", "-o", "m.c")
    assert (code, "not run" in err, (directory / "m.c").exists()) == (0, True, True)
    assert "cannot build an empty C program" in err


def test_stub_compiler_is_skipped_for_a_working_one(directory, weather, monkeypatch):
    write_script(directory / "bin" / "clang", STUB)
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", f"{directory / 'bin'}{os.pathsep}{os.environ['PATH']}")
    (report,) = tree2code.write(weather, "m.c")
    assert (report.ok, report.runner.split()[0]) == (True, "cc")


@pytest.mark.parametrize("quote", ["", '"'])
def test_cl_gets_its_own_options(directory, weather, monkeypatch, quote):
    script = MOCK_CL.format(compiler=find_program("gcc"))
    path = write_script(directory / "Program Files" / "cl.exe", script)
    monkeypatch.setenv("CC", f"{quote}{path}{quote}")
    (report,) = tree2code.write(weather, "m.c")
    assert (report.ok, report.runner.split()[0]) == (True, "cl.exe")


def test_cross_compiler_means_not_run(directory, weather, monkeypatch):
    script = "import sys; open(sys.argv[-1], 'w').write('code for another processor')"
    monkeypatch.setenv("CC", str(write_script(directory / "bin" / "cross-gcc", script)))
    (report,) = tree2code.write(weather, "m.c")
    assert "cannot run the programs that cross-gcc builds" in report.not_run


@pytest.mark.long
def test_check_passes_under_mingw_and_wine(directory, weather, monkeypatch):
    wine, start_process = find_program("wine"), runner.start_process
    monkeypatch.setenv("CC", find_program("x86_64-w64-mingw32-gcc"))
    monkeypatch.setenv("WINEPREFIX", str(directory / "wine"))
    monkeypatch.setenv("WINEDEBUG", "-all")
    monkeypatch.setattr(runner, "start_process", lambda cmd, *a: start_process([wine, *cmd], *a))
    jobs = [(weather, ALL_OUTPUTS)]
    jobs += [(generate_random_model(seed, extended=True), ALL_OUTPUTS) for seed in range(6)]
    jobs += [(generate_table_model(seed), {"reasons": True}) for seed in range(3)]
    try:
        for index, (model, options) in enumerate(jobs):
            (report,) = tree2code.write(model, f"m{index}.c", **options)
            assert report.ok
            assert "mingw32" in report.runner
    finally:
        subprocess.run([find_program("wineserver"), "--wait"], check=False)
        shutil.rmtree(directory / "wine", ignore_errors=True)
