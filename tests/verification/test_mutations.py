"""Verification detects every single mutation that changes a prediction.

The first tests try every mutation of the rules against the cases, with an exact traversal to say
whether it matters. The others make such mutations in the real files, and run `verify`.
"""

import math
import random
import re

import numpy as np
import pytest

import tree2code
from tests.generators import generate_random_model
from tests.support import UCI, train_uci_model
from tree2code.ir.merging import Leaf, get_node_outputs, merge_tree
from tree2code.ir.program import Program
from tree2code.ir.regions import ONLY_MISSING, Interval, RegionWalker, list_codes
from tree2code.targets.registry import TARGETS
from tree2code.verification.cases import build_cases
from tree2code.verification.verifier import Verifier


def match_cells(values, cells):
    if isinstance(values, Interval):
        above = (cells > values.low) | (values.low == -math.inf)
        return np.where(np.isnan(cells), values.missing, above & (cells <= values.high))
    return np.isin(cells, list_codes(values))


def list_split_mutations(split, branches):
    """Yield each mutation of a split, as the values that it moves from one branch to another."""
    if not split.is_numeric:
        deepest = max(split.children[:-1], key=lambda rule: rule.nesting_depth)
        for bitset, rule in branches[:-1]:
            for code in list_codes(bitset):
                yield from ((1 << code, rule, other) for other in {split.default, deepest} - {rule})
        yield branches[-1][0], split.default, branches[0][1]
        return
    condition, taken = split.branches[0]
    yield ONLY_MISSING, *((taken, split.default) if condition.missing else (split.default, taken))
    low, high = (taken, split.default) if condition.op == "<=" else (split.default, taken)
    threshold = condition.cut
    if threshold == math.inf:
        yield Interval(missing=False), low, high
        return
    for distance in (0, abs(threshold) / 100, abs(threshold) + 1, math.inf):
        yield (
            Interval(
                min(threshold - distance, math.nextafter(threshold, -math.inf)), threshold, False
            ),
            low,
            high,
        )
        yield (
            Interval(
                threshold, max(threshold + distance, math.nextafter(threshold, math.inf)), False
            ),
            high,
            low,
        )


def find_equivalent_mutations(tree):
    """Assert that the cases detect each mutation that matters; return the splits with others."""
    walker, cases = RegionWalker(), build_cases(tree)

    def predict_row(rule, row):
        while not isinstance(rule, Leaf):
            value = cases.columns[rule.column][row].item()
            if not rule.is_numeric:
                value_set = 1 << value
            else:
                value_set = (
                    ONLY_MISSING
                    if value != value
                    else Interval(math.nextafter(value, -math.inf), value, False)
                )
                value_set = (
                    Interval(-math.inf, -1.7e308, False) if value == -math.inf else value_set
                )
            rule = next(child for values, child in walker.get_branches(rule) if values & value_set)
        return rule.value

    equivalent = []
    pending = [(merge_tree(tree, get_node_outputs(tree, "label")), {}, np.arange(cases.row_count))]
    for rule, region, rows in pending:
        assert len(rows), "no input reaches this rule, so a wrong label there would pass"
        if isinstance(rule, Leaf):
            continue
        cells = cases.columns[rule.column][rows]
        for child, subregion in walker.partition_region(rule, region):
            pending.append((child, subregion, rows[match_cells(subregion[rule.column], cells)]))
        for values, old, new in list_split_mutations(rule, walker.get_branches(rule)):
            moved = values & region.get(rule.column, values)
            if not moved or not any(
                walker.find_differences(old, new, {**region, rule.column: moved})
            ):
                equivalent.append(rule)
                continue
            tried = rows[match_cells(moved, cells)]
            assert any(predict_row(old, row) != predict_row(new, row) for row in tried), (
                region,
                values,
            )
    return equivalent


@pytest.mark.parametrize("name", UCI)
def test_the_cases_detect_every_mutation_of_a_public_tree(name):
    find_equivalent_mutations(train_uci_model(name).tree)


def test_the_cases_detect_every_mutation_of_a_random_tree():
    for seed in range(300):
        find_equivalent_mutations(generate_random_model(seed).tree)


NUMBER = r"(?:<=|>) (?:CAST\(|\(double\))?(-?\d[\d.]*(?:e[-+]?\d+)?)"
SYNTAX = {
    "python": {
        "body": r"(?s)def predict\(.*?\n\n\n",
        "label": r'return ("[^"]*")',
        "category": r'(?:== |!= |[{,] ?|^ +)("[^"]*")(?=[:,}])',
        "swaps": {" == ": " != ", " != ": " == ", " in {": " not in {"},
    },
    "c": {
        "body": r"(?s)m_predict\(const m_input \*input\)\n\{.*?\n\}",
        "label": r"return (M_CLASS_\w+)",
        "category": r"(?:== |!= |case )(M_\w+)",
        "swaps": {" == ": " != ", " != ": " == ", "(isnan": "(!isnan"},
    },
    "sql": {
        "body": r"(?s)\nCASE.*",
        "label": r"(?:THEN|ELSE) ('[^']*')",
        "category": r"(?:WHEN |= |<> |\(|, )('[^']+')"
        r"(?!, '[tfyn01][^']{0,2}')(?<!'text')(?<!'[01]')(?<!\.0')",
        "swaps": {" = ": " <> ", " <> ": " = ", " IN (": " NOT IN ("},
    },
}


def list_text_mutations(text, language):
    """Yield (kind, start, end, new text) for each mutation of the predict function."""
    syntax = SYNTAX[language]
    body = re.search(syntax["body"], text)
    code = re.sub(
        r"  # .*|  -- .*|/\*.*|.* = _\w+\(row.*|if type\(.*", lambda m: " " * len(m[0]), body[0]
    )

    def find_spans(pattern):
        for match in re.finditer(pattern, code, re.MULTILINE):
            yield match[1], body.start() + match.start(1), body.start() + match.end(1)

    labels = sorted({label for label, _, _ in find_spans(syntax["label"])})
    for label, *span in find_spans(syntax["label"]):
        yield "label", *span, labels[labels.index(label) - 1]
    for category, *span in find_spans(syntax["category"]):
        yield "category", *span, "77" if language == "c" else category[:-1] + "?" + category[-1]
    for number, *span in find_spans(NUMBER):
        if math.isfinite(threshold := float(number)):
            yield "threshold", *span, f"{math.nextafter(threshold, math.inf):.16e}"
            yield "threshold", *span, f"{math.nextafter(threshold, -math.inf):.16e}"
    for _, *span in find_spans(r" (<=) "):
        yield from (("comparison", *span, other) for other in ("<", ">"))
    for _, *span in find_spans(r" (>) "):
        yield from (("comparison", *span, other) for other in (">=", "<="))
    for old, new in syntax["swaps"].items():
        for _, *span in find_spans(f"(?<! not)(?<! NOT)({re.escape(old)})"):
            yield "comparison", *span, new


def list_surviving_mutations(name, language, directory, max_count):
    """Return the mutations that `verify` passes although their split has no equivalent one."""
    model = train_uci_model(name)
    path = directory / {"python": "m.py", "c": "m.c", "sql": "m.sql"}[language]
    tree2code.write(model, path, verify=False)
    text, target, verifier = path.read_text(), TARGETS[language], Verifier()
    program = Program(model.tree, target.resolve_options({}, path.stem))
    mutations = list(list_text_mutations(text, language))
    assert {"label", "comparison"} <= {kind for kind, *_ in mutations}
    passed = []
    for kind, start, end, new in random.Random(0).sample(mutations, min(max_count, len(mutations))):
        path.write_text(text[:start] + new + text[end:])
        report = verifier.verify_program(program, target.open_runner(program, path, None))
        line = text[text.rfind("\n", 0, start) : text.find("\n", end)].strip()
        assert report.not_run is report.failure is None, line
        if not report.mismatches:
            passed.append((kind, line, new))
    equivalent_thresholds = (
        {rule.branches[0][0].cut for rule in find_equivalent_mutations(model.tree)}
        if passed
        else set()
    )
    return [
        mutation
        for mutation in passed
        if not any(float(n) in equivalent_thresholds for n in re.findall(NUMBER, mutation[1]))
    ]


@pytest.mark.parametrize("language", SYNTAX)
@pytest.mark.parametrize("name", UCI[:-1])
def test_verify_detects_a_sample_of_mutations_in_the_file(directory, name, language):
    assert list_surviving_mutations(name, language, directory, max_count=6) == []


@pytest.mark.long
@pytest.mark.parametrize("language", SYNTAX)
@pytest.mark.parametrize("name", UCI)
def test_verify_detects_every_mutation_in_the_file(directory, name, language):
    assert (
        list_surviving_mutations(
            name, language, directory, max_count=20 if name == "adult" else 10**6
        )
        == []
    )
