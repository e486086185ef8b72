"""Each parser reads a cell as `Feature.encode_value` does, and reports the cells it rejects."""

import numpy as np
import pytest

import tree2code
from tests.support import skip_or_fail
from tests.targets.braces.models import build_parser_model
from tests.targets.braces.projects import PROJECT_CHECKS, get_model_path
from tree2code.errors import InputError, RunnerUnavailableError
from tree2code.ir.program import Program
from tree2code.targets.provenance import read_provenance
from tree2code.targets.registry import TARGETS
from tree2code.tree import route_rows
from tree2code.verification.cases import build_cases

NUMBERS = (
    *("", " ", "?", " N/A ", "#DIV/0!", "NULL", "nan", "-nan", "+NaN", "0", "-0", "+1", "1.", ".1"),
    *("0.1", "0.10000000000000002", "0.1000000000000000124900090270330110797658562660217285156251"),
    *("1e3", "1E+3", "1e999", "-1e999", "1e-999", "inf", "-Inf", "+INFINITY", "infinit", "İnf"),
    *(" 1 ", "\t1\r\n", "\xa01\u3000", "\x851", "\ufeff1", "1 000", "1,000", "1_0", "0x10", "1f"),
    *("0x1p3", "0b1", "1d", "1n", "1e", "e3", ".", "+", "--1", "1\0", "∞", "(1)", "1-", "approx 4"),
    *("7", "7.0", "7.5", "007", "1e300", "9007199254740991", "9007199254740993", "-1" + "0" * 19),
)
CELLS = {
    "number": NUMBERS,
    "code": NUMBERS,
    "price": (*NUMBERS, "1.950,5", "1.950,51 €", "€ 0,1", "€", "1,2,3", "1.000", "9" * 400),
    "due": (
        *("", "NA", " 2026-04-01 ", "2026-04-01T23:59:59-11:00", "2026-03-31 23:59", "2026-04-01T"),
        *("2026-04-02", "2024-02-29", "2026-02-29", "1900-02-29", "2026-04-31", "2026-13-01"),
        *("0001-01-01", "0000-01-01", "9999-12-31", "2026-4-1", "20260401", "01/04/2026", "20544"),
        *("2026-04-01t10:00", "2026-04-011", "+2026-04-01", "-026-04-01", "2026-04-0é"),
        *("2026-04-01T10:00\nx", "2026-04-01\n", "2026-+4-01", "2026-00-01"),
    ),
    "member": ("", "YES", " t\xa0", "0.0", "1", "2", "maybe", "\tyes"),
    "active": ("", "False", "Y", "maybe", " yes", "NA"),
    "city": (
        *("", " ", "KIEL", "\xa0kiel ", "\tkiel", "\u212aiel", "K\u0130EL", "kıel", "ZÜRICH", "NA"),
        *("Zu\u0308rich", "Zurich", "__proto__", "constructor", "kiel\0"),
    ),
}


def get_expected_result(model, row):
    tree = model.tree
    try:
        columns = [np.array([f.encode_value(row[f.name])]) for f in tree.features]
    except InputError:
        return "an error"
    return tree.classes[tree.predictions[route_rows(tree, columns, 1)[0]]]


@pytest.mark.parametrize("language", PROJECT_CHECKS)
def test_hard_cells_are_read_as_the_tree_reads_them(directory, language):
    model, target, path = build_parser_model(), TARGETS[language], get_model_path(language, 0)
    cells = [(column, text) for column, texts in CELLS.items() for text in texts]
    rows = [dict.fromkeys(CELLS, "") | {column: text} for column, text in cells]
    path.parent.mkdir(exist_ok=True)
    tree2code.write(model, path, verify=False)
    program = Program(model.tree, read_provenance(path).parse_options(target.options_type))
    sample = {column: [row[column] for row in rows] for column in CELLS}
    try:
        with target.open_runner(program, path, None) as runner:
            *_, result = runner.run_cases(build_cases(model.tree), sample)
    except RunnerUnavailableError as error:
        skip_or_fail(str(error))
    actual = {
        (column, text): "an error" if f'column "{column}" needs' in str(value) else value
        for (column, text), value in zip(cells, result.predictions[0].actual, strict=True)
    }
    expected = {
        cell: get_expected_result(model, row) for cell, row in zip(cells, rows, strict=True)
    }
    assert actual == expected
    assert len(set(expected.values())) > 25
