"""Every command and snippet in the manual runs.

A page's `sh` and `python` blocks run in order, in a directory that holds a copy of the examples.
A block after `<!-- file: NAME -->` is saved as NAME; one after `<!-- not run: WHY -->` is skipped.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, find_program, get_shared_path

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- (file|not run): ([^\n]*) -->\n)?```(\w*)\n(.*?)```", re.DOTALL)
PROGRAMS = ("cc", "cppcheck", "make", "node", "perl", "sqlite3")


def run_script(command, script):
    for name in PROGRAMS:
        if re.search(rf"^{name} ", script, re.MULTILINE):
            find_program(name)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    process = subprocess.run(
        [*command, script], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert process.returncode == 0, f"{script}\n{process.stdout}{process.stderr}"


def list_blocks(page):
    return [
        block for block in BLOCK.findall(page.read_text(encoding="utf-8")) if block[0] != "not run"
    ]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(block[2] in ("sh", "python") for block in list_blocks(page))],
    ids=lambda page: page.name,
)
def test_the_commands_and_snippets_run(directory, page):
    shutil.copytree(ROOT / "examples", directory / "examples")
    if "titanic.csv" in page.read_text(encoding="utf-8"):
        shutil.copy(get_shared_path("wild/titanic.csv"), directory)
    python = ""
    for marker, name, language, text in list_blocks(page):
        if marker == "file":
            (directory / name).write_text(text, encoding="utf-8")
        elif language == "sh":
            run_script(["sh", "-ec"], text)
        elif language == "python":
            python += text
            run_script([sys.executable, "-c"], python)
    if hook := re.search(r"entry: (.*)", page.read_text(encoding="utf-8")):
        run_script(["sh", "-ec"], hook[1])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_shows_real_output_and_ci_runs_its_test_command():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    (code,) = [text for _, _, language, text in BLOCK.findall(readme) if language == "python"]
    assert code in (ROOT / "examples/weather/play.py").read_text()
    (command,) = [line for line in readme.splitlines() if "pytest -n" in line]
    ci = (ROOT / ".ci/run").read_text()
    assert all(part.strip() in ci for part in command.split("&&")[1:])
