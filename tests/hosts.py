"""Call generated code as a host program would, without the product's verifier."""

import csv
import sqlite3
from contextlib import closing

import tree2code
from tests.support import find_program, run_program
from tree2code.formatting import format_label
from tree2code.targets.c.symbols import Interface

STRICT_C = ("-Wall", "-Wextra", "-pedantic", "-Wconversion", "-Werror")
C_HOST = """#include "m.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
const char *read_cell(void) {
    static char text[4096];
    for (int i = 0; (text[i] = (char)getchar()); i++) {}
    return text;
}
double parse_number(const char *text) {
    char *end;
    double value = strtod(text, &end);
    return end == text ? NAN : value;
}
int main(void) {
    for (int row = 0; row < ROW_COUNT; row++) {
        m_input input = M_INPUT_INIT;
        ASSIGNMENTS
        printf("%s%c", m_label(m_predict(&input)), 0);
    }
}
"""


def load_python_module(model, **options):
    module = {}
    exec(tree2code.emit(model, "python", **options), module)
    return module


def predict_with_python(model, rows):
    predict = load_python_module(model)["predict"]
    return [predict(row) for row in rows]


def predict_with_sqlite(model, rows, column_type=""):
    names = [name.replace('"', '""') for name in rows[0]]
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE t (" + ", ".join(f'"{n}" {column_type}' for n in names) + ")")
        placeholders = ", ".join("?" * len(names))
        db.executemany(f"INSERT INTO t VALUES ({placeholders})", [[*row.values()] for row in rows])
        query = f"SELECT {tree2code.emit(model, 'sql')} AS prediction FROM t ORDER BY rowid"
        return [prediction for (prediction,) in db.execute(query)]


def run_c_program(directory, body, *headers, compiler="gcc", flags=("-std=c99", *STRICT_C)):
    """Return the output of a `main` with this body."""
    includes = "".join(f'#include "{header}"\n' for header in headers)
    text = f"{includes}#include <stdio.h>\nint main(void)\n{{\n{body}\nreturn 0;\n}}\n"
    (directory / "host.c").write_text(text, encoding="utf-8")
    run_program(find_program(compiler), *flags, "host.c", "-o", "host", cwd=directory)
    return run_program(directory / "host")


def predict_with_c(model, rows, directory):
    """Return the labels as text. The program reads the cells from stdin and parses them."""
    (directory / "m.h").write_text(tree2code.emit(model, "c", name="m"), encoding="utf-8")
    members = [m for m in Interface(model.tree, "m").members if m.feature.name in rows[0]]
    assignments = "".join(
        f"input.{m.name} = {f'm_parse_{m.name}' if m.has_parser else 'parse_number'}(read_cell());"
        for m in members
    )
    cells = (row[member.feature.name] for row in rows for member in members)
    stdin = "".join(("" if cell is None else format_label(cell)) + "\0" for cell in cells)
    source = C_HOST.replace("ROW_COUNT", str(len(rows))).replace("ASSIGNMENTS", assignments)
    (directory / "host.c").write_text(source)
    run_program(find_program("gcc"), "-std=c99", "host.c", "-o", "host", cwd=directory)
    return run_program(directory / "host", input=stdin).split("\0")[:-1]


def assert_all_predict(model, rows, expected, directory):
    """Assert that the in-memory tree, Python, C and SQL all give the `expected` labels."""
    assert model.predict(rows) == expected
    assert predict_with_python(model, rows) == expected
    assert predict_with_c(model, rows, directory) == list(map(format_label, expected))
    assert predict_with_sqlite(model, rows) == expected


def assert_verifies(model, directory, **options):
    paths = [directory / f"model{extension}" for extension in (".py", ".c", ".sql")]
    reports = tree2code.write(model, *paths, reset="all", **options)
    assert [report.status for report in reports if not report.ok] == []
    assert all(report.n_inputs for report in reports)
    return paths


def read_dict_rows(file, **options):
    with file:
        return list(csv.DictReader(file, **options))
