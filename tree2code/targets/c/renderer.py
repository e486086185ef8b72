"""Render rules as the bodies of C functions."""

import math
import re
from functools import cache
from typing import Any, NamedTuple

from tree2code.ir.conditions import Condition
from tree2code.ir.merging import Leaf
from tree2code.ir.program import Program
from tree2code.targets.braces.functions import Arm, Block, Call, split_functions
from tree2code.targets.c import literals
from tree2code.targets.c.options import COptions
from tree2code.targets.c.symbols import Interface, convert_day
from tree2code.targets.rendering import describe_default_branch, describe_support, get_indent
from tree2code.tree import FeatureKind
from tree2code.tree.number_types import NUMBER_TYPES

# In comparisons and returned values. Compile time is superlinear in the size of a function.
MAX_FUNCTION_SIZE = 2000
MAX_COMPARISONS = 32  # a longer list of categories becomes a function with a switch
MAX_LINE_LENGTH = 100  # of a condition, before it is wrapped
FUNCTION_NAMES = frozendict(label="predict", rule_id="rule_id", shares="predict_proba")


class CFunction(NamedTuple):
    kind: str
    name: str
    is_public: bool
    body: str


class CRenderer:
    """In the MISRA style a function has one exit, so a leaf assigns `result`."""

    def __init__(self, program: Program[COptions], interface: Interface) -> None:
        self.program, self.interface = program, interface
        self.is_misra = program.options.c_style == "misra"
        self.format_threshold = cache(literals.format_threshold)
        self.has_casts = self.needs_nan = self.needs_binary64 = False  # set by rendering
        # The name of each such function, by its parameter's type and its constants.
        self.predicates: dict[tuple[str, tuple[str, ...]], str] = {}
        self._number_type = NUMBER_TYPES[interface.c_type]
        self._operands = [f"input->{member.name}" for member in interface.members]
        # Identifiers made from non-ASCII text are unreadable, so a comment gives the original.
        self._needs_comment = [
            not f"{member.feature.name}{member.feature.categories}".isascii()
            for member in interface.members
        ]
        self._render_label = cache(self._render_label_and_comment)
        self._lines: list[str] = []
        self._calls: list[Call] = []

    def format_string(self, text: str) -> str:
        literal = literals.format_string(text)
        if not self.is_misra:
            return literal
        # Rule 4.1: each run of octal escapes is its own literal, so every escape is terminated.
        parts = re.split(r"((?:\\\d{3})+)", literal[1:-1].replace("\\\\", "\\134"))
        return " ".join(f'"{part}"' for part in parts if part) or literal

    def escape_comment(self, value: object) -> str:
        text = literals.escape_comment(value)
        return re.sub(r"(?<=/)(?=/)", " ", text) if self.is_misra else text  # rule 3.1

    def describe_constant(self, constant: str, text: str) -> str:
        """Return a comment with `text`, unless `constant` already ends with it."""
        is_evident = text.isalnum() and constant.lower().endswith(f"_{text}")
        return "" if is_evident else f" /* {self.escape_comment(text)} */"

    def get_function_name(self, kind: Any, part: int = 0) -> str:
        """Return the name of the function that holds the rules."""
        name = f"{self.interface.prefix}_{FUNCTION_NAMES[kind]}"
        if part:
            return f"{name}_part{part}_"
        # Rule 8.7 forbids external linkage for a function that only its own file calls.
        return f"{name}_" if self.is_misra or kind not in self.program.outputs else name

    def render_functions(self) -> list[CFunction]:
        """Return the functions of each output, with every callee before its caller."""
        statements = self.program.lower_functions(has_switch=True, has_conjunctions=True)
        blocks = split_functions(statements, MAX_FUNCTION_SIZE, math.inf)
        functions = []
        for kind in reversed(statements):
            self._calls = [Call(kind, 0)]
            for call in self._calls:  # rendering appends the parts that are reachable
                self._lines, block = [], self._fold_constants(blocks[call])
                if not block.arms and isinstance(block.result, Leaf):
                    self._add_line(1, "(void)input;")
                self._render_block(block, kind, 1)
                name = self.get_function_name(kind, call.part)
                functions.append(CFunction(kind, name, name[-1] != "_", "\n".join(self._lines)))
        return functions[::-1]

    def _add_line(self, depth: int, code: str, comment: str = "") -> None:
        indent = get_indent(depth)
        self._lines.append(f"{indent}{code} /* {comment} */" if comment else indent + code)

    def _render_block(self, block: Block, kind: str, depth: int) -> None:
        block = self._fold_constants(block)
        if not block.arms:
            self._render_result(block.result, kind, depth)
            return
        conditionals = [[block.arms[0]]]
        for arm in block.arms[1:]:
            if not arm.is_chained:
                conditionals.append([])
            conditionals[-1].append(arm)
        is_switch = _is_switch(conditionals[-1])
        if self.is_misra and len(conditionals) > 1:
            conditionals, is_switch = [block.arms], False
        for arms in conditionals[:-1]:
            self._render_arms(arms, kind, depth, _is_switch(arms))
            self._add_line(depth, "}")
        self._render_arms(conditionals[-1], kind, depth, is_switch)
        if not (is_switch or self.is_misra or isinstance(block.result, Block)):
            self._add_line(depth, "}")
            self._render_result(block.result, kind, depth)
            return
        statement = block.else_statement
        comment = describe_default_branch(statement, self.escape_comment) if statement else ""
        self._add_line(depth, "default:" if is_switch else "} else {", comment)
        self._render_result(block.result, kind, depth + 1)
        if is_switch and self.is_misra:
            self._add_line(depth + 1, "break;")
        self._add_line(depth, "}")

    def _render_arms(self, arms: list[Arm], kind: str, depth: int, is_switch: bool) -> None:
        for index, arm in enumerate(arms):
            conditions: list[Any] = arm.terms
            if is_switch:
                if not index:
                    self._add_line(depth, f"switch ({self._operands[conditions[0].column]}) {{")
                cases = (f"case {constant}:" for constant in self._list_constants(conditions[0]))
                code = f"\n{get_indent(depth)}".join(cases)
            else:
                code = (
                    f"{'} else if' if index else 'if'} ({self._render_test(conditions, depth)}) {{"
                )
            comments = [c.describe() for c in conditions if self._needs_comment[c.column]]
            self._add_line(
                depth, code, self.escape_comment(" and ".join(comments)) if comments else ""
            )
            self._render_block(arm.body, kind, depth + 1)
            if is_switch and self.is_misra:
                self._add_line(depth + 1, "break;")

    def _render_result(self, result: Any, kind: str, depth: int) -> None:
        if isinstance(result, Block):
            self._render_block(result, kind, depth)
            return
        comment = ""
        if isinstance(result, Call):
            self._calls.append(result)
            arguments = "input, probabilities" if kind == "shares" else "input"
            code = f"{self.get_function_name(kind, result.part)}({arguments})"
        else:
            if kind == "label":
                code, comment = self._render_label(result.value)
            elif kind == "shares":
                code = "; ".join(f"probabilities[{i}] = {weight!r}" for i, weight in result.value)
            else:
                code = str(result.value)
            support = describe_support(result)
            comment += self.escape_comment(support) if result.table_rules else support
        if kind == "shares":
            self._add_line(depth, f"{code};" if self.is_misra else f"{code}; return;", comment)
        else:
            self._add_line(depth, f"{'result =' if self.is_misra else 'return'} {code};", comment)

    def _render_label_and_comment(self, label: Any) -> tuple[str, str]:
        code = ", ".join(self.interface.list_label_constants(label))
        if self.interface.has_output_struct:
            code = f"{self.interface.prefix}_create_outputs_({code})"
        texts = [value for value in self.interface.split_label(label) if not str(value).isascii()]
        return code, f"{self.escape_comment(', '.join(texts))}: " if texts else ""

    def _fold_constants(self, block: Block) -> Block:
        """Remove the conditions that an integer type decides, because compilers warn of them."""
        if self._number_type.has_missing:
            return block
        arms, result, has_removed_arm = [], block.result, False
        for arm in block.arms:
            values = list(map(self._evaluate_constant, arm.terms))
            terms = [term for term, value in zip(arm.terms, values, strict=True) if value is None]
            if False in values:
                has_removed_arm = has_removed_arm or not arm.is_chained
            elif not terms:
                result = arm.body
                break
            else:
                is_chained = arm.is_chained and not has_removed_arm
                arms.append(Arm(terms, arm.body, is_chained, arm.is_exclusive))
                has_removed_arm = False
        if not arms and isinstance(result, Block):
            return self._fold_constants(result)
        return Block(result, arms, block.else_statement if result is block.result else None)

    def _evaluate_constant(self, condition: Any) -> bool | None:
        """Return the condition's result if it is the same for every integer of the type."""
        lowest, highest = self._number_type.extremes
        if condition.feature.kind is not FeatureKind.NUMBER or lowest <= condition.cut < highest:
            return None
        return bool((condition.op in ("<=", "is present")) == (condition.cut >= highest))

    def _render_test(self, conditions: list[Condition], depth: int) -> str:
        groups = list(map(self._list_comparisons, conditions))
        if len(groups) == 1:
            return self._join_terms(*groups[0], depth)
        terms = []
        for comparisons, operator in groups:
            if operator == "&&" or len(comparisons) == 1:
                terms += comparisons
            else:
                code = self._join_terms(comparisons, operator, depth + 1)
                terms.append(code if self.is_misra else f"({code})")
        return self._join_terms(terms, "&&", depth)

    def _join_terms(self, terms: list[str], operator: str, depth: int) -> str:
        if len(terms) == 1:
            return terms[0]
        if self.is_misra:  # rule 12.1
            terms = [f"({term})" for term in terms]
        if len(code := f" {operator} ".join(terms)) <= MAX_LINE_LENGTH:
            return code
        return f"\n{get_indent(depth + 2)}{operator} ".join(terms)

    def _list_comparisons(self, condition: Condition) -> tuple[list[str], str]:
        """Return the comparisons that make up `condition`, and the operator that joins them."""
        operand, member = self._operands[condition.column], self.interface.members[condition.column]
        if not condition.feature.is_number:
            equality, joiner = ("==", "||") if condition.is_inclusive else ("!=", "&&")
            constants = self._list_constants(condition)
            if len(constants) <= MAX_COMPARISONS:
                return [f"{operand} {equality} {constant}" for constant in constants], joiner
            name = f"{self.interface.prefix}_is_listed{len(self.predicates) + 1}_"
            name = self.predicates.setdefault((member.type, tuple(constants)), name)
            return [f"{name}({operand}) {equality} 1"], joiner
        if member.constants:
            is_present, is_missing = (f"{operand} {e} {member.constants[0]}" for e in ("!=", "=="))
        elif self.is_misra:  # rule 10.1: isnan returns an int
            is_present, is_missing = f"isnan({operand}) == 0", f"isnan({operand}) != 0"
        else:
            is_present, is_missing = f"!isnan({operand})", f"isnan({operand})"
        self.needs_nan |= member.is_floating
        if condition.cut == math.inf:
            return [is_missing if condition.missing else is_present], "&&"
        operator, value = condition.comparison
        is_strict = operator in ("<", ">=")
        if member.constants:
            day = math.ceil(value) if is_strict else math.floor(value)
            comparison = f"{operand} {operator} {convert_day(day)}"
            if operator[0] == "<" and not condition.missing:  # missing is below every date
                return [is_present, comparison], "&&"
        else:
            literal = self.format_threshold(value, self.interface.c_type, is_strict)
            comparison = f"{operand} {operator} {literal}"
            self.has_casts |= literal[0] == "("
            if member.type == "double" and not self.needs_binary64:
                self.needs_binary64 = literals.needs_binary64(-value if is_strict else value)
        can_be_missing = member.is_floating or member.constants
        return [comparison, is_missing] if condition.missing and can_be_missing else [
            comparison
        ], "||"

    def _list_constants(self, condition: Condition) -> list[str]:
        """Return the constants that a categorical condition includes or excludes."""
        constants = self.interface.members[condition.column].constants
        names = [constants[code] for code in condition.codes]
        return [*names, constants[-2]] if condition.missing == condition.is_inclusive else names


def _is_switch(arms: list[Arm]) -> bool:
    conditions: list[Any] = [arm.terms[0] for arm in arms]
    if conditions[0].feature.is_number or not arms[0].is_exclusive:
        return False
    has_several_values = len(arms) > 1 or len(conditions[0].codes) + conditions[0].missing > 2
    return has_several_values and all(condition.is_inclusive for condition in conditions)
