"""Generate the test program of the `tests` option.

A case is stored as its differences from the previous one. So the program's size does not grow with
the number of features, and it fits in a microcontroller's flash memory.
"""

import math
import zlib
from typing import Any

import numpy as np

from tree2code.formatting import format_label
from tree2code.ir.merging import get_node_outputs
from tree2code.ir.program import Program
from tree2code.targets.c import literals
from tree2code.targets.c.generator import build_interface_context
from tree2code.targets.c.options import COptions
from tree2code.targets.c.symbols import Interface, Member
from tree2code.templating import render_template
from tree2code.tree import FeatureKind
from tree2code.verification.cases import Cases

INTEGER_TYPES = ("uint8_t", "int16_t", "uint16_t", "int32_t", "int64_t")  # by size


def generate_test_program(program: Program[COptions], header: str, cases: Cases) -> str:
    tree, context = program.tree, build_interface_context(program)
    interface: Interface = context["interface"]
    assignments: list[list[tuple[Member, str]]] = [[] for _ in range(cases.row_count)]
    integers = [0]
    for column, (values, indices) in cases.unique_values.items():
        member = interface.members[column]
        texts = [_format_input(member, value) for value in values.tolist()]
        for row in np.flatnonzero(np.diff(indices, prepend=-1)).tolist():
            assignments[row].append((member, texts[indices[row]]))
        if not member.is_floating:
            integers += (int(member.convert_encoded(value)) for value in values.tolist())
    nodes = cases.route_rows(tree).tolist()
    initializers = _format_results(program, interface, sorted(set(nodes)))
    results = {text: index for index, text in enumerate(dict.fromkeys(initializers.values()))}
    labels = list(map(format_label, get_node_outputs(tree, "label")))
    context |= {
        "header": header,
        "used_members": [interface.members[column] for column in cases.unique_values],
        "integer_type": _select_integer_type(min(integers), max(integers)),
        "results": results,
        "cases": [
            (row, results[initializers[node]], labels[node])
            for row, node in zip(assignments, nodes, strict=True)
        ],
    }
    return render_template("c/test.c.j2", context)


def _format_results(
    program: Program[COptions], interface: Interface, nodes: list[int]
) -> dict[int, str]:
    """Return the initializer of the expected outputs for each of `nodes`."""

    def format_output(kind: str, value: Any) -> str:
        if kind == "shares":
            weights = dict(value)
            texts = (repr(weights.get(index, 0.0)) for index in range(len(program.tree.classes)))
            return "{" + ", ".join(texts) + "}"
        if kind == "reason":
            return f"0x{zlib.adler32(value.encode()):08X}U"
        return interface.format_label_initializer(value) if kind == "label" else str(value)

    outputs = {kind: get_node_outputs(program.tree, kind) for kind in program.outputs}
    return {
        node: ", ".join(format_output(kind, values[node]) for kind, values in outputs.items())
        for node in nodes
    }


def _format_input(member: Member, encoded: float) -> str:
    if not member.feature.is_number:
        return member.constants[int(encoded)]
    if math.isnan(encoded):
        return member.missing_value
    if member.feature.kind is FeatureKind.DATE or not member.is_floating:
        return literals.format_integer(int(member.convert_encoded(encoded)))
    if math.isinf(encoded):
        return "INFINITY" if encoded > 0 else "-INFINITY"
    return repr(encoded) if member.type == "double" else literals.format_threshold(encoded, "float")


def _select_integer_type(lowest: int, highest: int) -> str:
    ranges = {name: np.iinfo(name.removesuffix("_t")) for name in INTEGER_TYPES}
    return next(name for name, info in ranges.items() if info.min <= lowest <= highest <= info.max)
