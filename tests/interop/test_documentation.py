import re

from tests.support import ROOT


def test_the_documented_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "scikit-learn.md").read_text(encoding="utf-8")
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, {})
    assert {path.suffix for path in tmp_path.glob("verdict.*")} == {
        ".json",
        ".py",
        ".c",
        ".h",
        ".sql",
    }
