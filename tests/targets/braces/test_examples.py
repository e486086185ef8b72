"""The programs in examples/languages run, and report a cell that is absent."""

import re
import shutil
from pathlib import Path

import pytest

from tests.support import ROOT, find_program
from tests.targets.braces.projects import NUGET_CONFIG, CommandFailure, run_tool

PROGRAMS = {
    "typescript": ("app.ts", "node"),
    "javascript": ("app.mjs", "node"),
    "java": ("App.java", "javac"),
    "go": ("main.go", "go"),
    "rust": ("app.rs", "rustc"),
    "csharp": ("App.cs", "dotnet"),
}


@pytest.mark.parametrize(
    "language", [*list(PROGRAMS)[:-1], pytest.param("csharp", marks=pytest.mark.long)]
)
def test_the_command_in_each_program_runs_it(directory, monkeypatch, language):
    file_name, tool = PROGRAMS[language]
    find_program(tool)
    shutil.copytree(ROOT / "examples" / "languages" / language, directory, dirs_exist_ok=True)
    Path("nuget.config").write_text(NUGET_CONFIG)
    monkeypatch.setenv("UseSharedCompilation", "false")  # leaves no compiler server running
    source = Path(file_name).read_text()
    command = re.search(r"program: (.*)", source)[1]
    assert run_tool("sh", "-c", command) == "yes\nno\n"

    Path(file_name).write_text(source.replace("wind:", "wnd:").replace('"wind"', '"wnd"'))
    with pytest.raises(CommandFailure, match=r'column "wind" is absent|Absent\("wind"\)'):
        run_tool("sh", "-c", command)
