import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, find_program, read_directory, run_program

EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module")
def regenerated(tmp_path_factory):
    """A copy of the examples in which every generated file has been written afresh."""
    copy = tmp_path_factory.mktemp("copy") / "examples"
    shutil.copytree(EXAMPLES, copy, ignore=shutil.ignore_patterns("__pycache__"))
    before = read_directory(copy)
    for path in [*copy.glob("*/play*"), *copy.glob("outing/*"), *copy.glob("*/shipping.*")]:
        path.unlink()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["sh", copy / "regenerate.sh"], env=os.environ | {"PATH": path}, check=True)
    return copy, before, read_directory(copy)


def test_the_generated_files_are_current(regenerated):
    _, before, after = regenerated
    assert after == before, "run examples/regenerate.sh"


def test_the_programs_that_embed_them(regenerated):
    weather = regenerated[0] / "weather"
    assert run_program(sys.executable, "-B", "-S", "app.py", cwd=weather) == "yes\nno\n"
    run_program(find_program("cc"), "app.c", "play.c", "-o", "app", cwd=weather)
    assert run_program(weather / "app") == "yes\nno\n"
    query = (weather / "app.sql").read_text()
    assert run_program(find_program("sqlite3"), input=query, cwd=weather) == "yes\nno\n"


def test_shipping_programs_agree(regenerated):
    shipping, expected = regenerated[0] / "shipping", "post 4.90\ncourier 39.00\nno match\n"
    assert run_program(sys.executable, "-B", "-S", "app.py", cwd=shipping) == expected
    run_program(find_program("cc"), "app.c", "-o", "app", cwd=shipping)
    assert run_program(shipping / "app") == expected
    query = (shipping / "app.sql").read_text()
    assert run_program(find_program("sqlite3"), input=query, cwd=shipping) == expected
