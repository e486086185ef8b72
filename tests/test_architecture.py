"""The direction of imports between packages, and the naming rules of docs/architecture.md."""

import ast
import re
from collections import Counter

from tests.support import ROOT
from tree2code.targets.registry import TARGETS

PACKAGE = ROOT / "tree2code"
SHARED_MODULES = {
    *("concurrency", "errors", "formatting", "garbage_collection", "limits", "options"),
    *("progress", "templating"),
}
# What each package may import, besides SHARED_MODULES and whatever those packages may import.
DEPENDENCIES = {
    "tree": [],
    "data": ["tree"],
    "ir": ["tree"],
    "database": ["tree"],
    "training": ["ir"],
    "verification": ["ir"],
    "comparison": ["ir"],
    "visualization": ["ir", "data", "training"],
    "targets": ["verification", "database"],
    "decision_tables": ["ir", "data"],
    "pipeline": ["decision_tables", "targets", "visualization", "comparison"],
    "model": ["pipeline"],
    "testing": ["model"],
    "interop": ["model"],
    "api": ["interop"],
    "__init__": ["api", "testing"],
    "cli": ["pipeline", "__init__"],
    "__main__": ["cli"],
}
# The names that the manual documents, and those that a library's interface fixes.
ONE_WORD_FUNCTIONS = {
    *("train", "load", "emit", "write", "verify", "diff", "predict", "evaluate", "show", "save"),
    *(
        "describe",
        "report",
        "fit",
        "invoke",
        "close",
        "read",
        "readable",
        "readinto",
        "seekable",
        "seek",
        "tell",
    ),
}


def parse_modules(directory):
    paths = [
        path for path in directory.rglob("*.py") if not path.parent.name.startswith("release_")
    ]
    return {path: ast.parse(path.read_text(encoding="utf-8")) for path in paths}


def get_package_name(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def list_imported_packages(module):
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for root, package, *_ in (f"{name}.".split(".") for name in names):
            if root == "tree2code":
                yield (
                    package if package in DEPENDENCIES or package in SHARED_MODULES else "__init__"
                )


def list_allowed_packages(name):
    return {name, *SHARED_MODULES}.union(*map(list_allowed_packages, DEPENDENCIES.get(name, [])))


def test_imports_follow_the_layers():
    violations = {
        (str(path.relative_to(ROOT)), imported)
        for path, module in parse_modules(PACKAGE).items()
        for imported in list_imported_packages(module)
        if imported not in list_allowed_packages(get_package_name(path))
    }
    assert violations == set()


def test_only_the_registry_imports_a_target():
    directories = "|".join({type(target).__module__.split(".")[2] for target in TARGETS.values()})
    pattern = re.compile(rf"tree2code\.targets(\.| import .*)\b({directories})\b")
    for path in PACKAGE.rglob("*.py"):
        used = {match[2] for match in pattern.finditer(path.read_text(encoding="utf-8"))}
        assert used <= {path.parent.name} or path == PACKAGE / "targets" / "registry.py", path


def test_no_module_outside_targets_names_a_language():
    """`database` sends SQL to servers, but does not generate the SQL target."""
    names = {*TARGETS, *(extension for t in TARGETS.values() for extension in t.extensions)}
    titles = re.compile(rf"\b({'|'.join(re.escape(t.title) for t in TARGETS.values())})(?![\w#])")
    for path, module in parse_modules(PACKAGE).items():
        if get_package_name(path) not in ("targets", "database"):
            texts = [n.value for n in ast.walk(module) if isinstance(n, ast.Constant)]
            texts = [text for text in texts if isinstance(text, str)]
            if get_package_name(path) == "decision_tables":  # DMN's codes for the policy COLLECT
                texts = [text for text in texts if not re.fullmatch("C[+<>#]?", text)]
            assert [text for text in texts if text in names or titles.search(text)] == [], path


def test_no_two_classes_share_a_name():
    nodes = [*ast.walk(module) for module in parse_modules(PACKAGE).values()]
    counts = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []


def test_function_names_have_several_words():
    violations = [
        f"{path.relative_to(ROOT)}: {node.name}"
        for path, module in (parse_modules(PACKAGE) | parse_modules(ROOT / "tests")).items()
        for node in ast.walk(module)
        if isinstance(node, ast.FunctionDef)
        and re.fullmatch(r"_?[a-z0-9]+", node.name)
        and node.name not in ONE_WORD_FUNCTIONS
        and not re.search("property|fixture", " ".join(map(ast.unparse, node.decorator_list)))
    ]
    assert violations == []
