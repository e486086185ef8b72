"""Divide the rules into functions of bounded size.

Compile time is superlinear in the size of a function. The JVM rejects a method of over 64 KB, and
its JIT compiler skips one of over 8,000 bytes. Every block ends in a `return`, so a block, or any
suffix of one, can become a tail call.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import batched
from typing import Literal

from tree2code.ir.conditions import Condition
from tree2code.ir.lowering import Statement
from tree2code.ir.merging import Leaf, OutputKind

MAX_FUNCTION_SIZE = 400  # in comparisons and returned values, at under 20 JVM bytes each
MAX_LISTED_CODES = 100  # a condition on more categories becomes a predicate function

type FunctionKind = OutputKind | Literal["predicate"]


@dataclass(frozen=True, slots=True)
class Call:
    kind: FunctionKind
    part: int  # 0 for a public function
    is_negated: bool = False


@dataclass(slots=True)
class Arm:
    terms: list[Condition | Call]  # a conjunction
    body: Block
    is_chained: bool = False  # an `else if`
    is_exclusive: bool = False  # no input matches another arm of its conditional too

    @property
    def size(self) -> int:
        return self.body.size + sum(1 + len(getattr(term, "codes", ())) for term in self.terms)


@dataclass(slots=True)
class Block:
    """The first arm that matches returns. `result` handles the other inputs."""

    result: Leaf | Call | Block | bool  # a block is the `else` of the last conditional
    arms: list[Arm] = field(default_factory=list)
    else_statement: Statement | None = None
    size: int = 1

    @property
    def is_constant(self) -> bool:
        return not self.arms and isinstance(self.result, Leaf)


def split_functions(
    functions: dict[OutputKind, list[Statement]],
    max_size: int = MAX_FUNCTION_SIZE,
    max_listed_codes: float = MAX_LISTED_CODES,
) -> dict[Call, Block]:
    """Return the body of each public function, followed by those of their parts."""
    splitter = _FunctionSplitter(max_size, max_listed_codes)
    bodies = {
        Call(kind, 0): splitter.build_block(iter(statements), kind)
        for kind, statements in functions.items()
    }
    return bodies | splitter.parts


class _FunctionSplitter:
    def __init__(self, max_size: int, max_listed_codes: float) -> None:
        self._max_size, self._max_listed_codes = max_size, max_listed_codes
        self.parts: dict[Call, Block] = {}
        self._predicates: dict[tuple[int, tuple[int, ...], bool], Call] = {}

    def build_block(self, statements: Iterator[Statement], kind: FunctionKind) -> Block:
        arms: list[Arm] = []
        while (statement := next(statements)).kind not in ("return", "else"):
            if statement.kind != "end":
                terms = list(map(self._extract_predicate, statement.conditions))
                body = self.build_block(statements, kind)
                arms.append(Arm(terms, body, statement.kind == "elif", statement.split is not None))
        if statement.answer:
            value = statement.answer.value
            size = 1 + len(value) if isinstance(value, tuple) else 1
            return self._limit_size(Block(statement.answer, arms, size=size), kind)
        default = self.build_block(statements, kind)
        next(statements)  # its `end`
        return self._limit_size(Block(default, arms, statement, default.size), kind)

    def _limit_size(self, block: Block, kind: FunctionKind) -> Block:
        """On entry, `block.size` is the size of its result alone."""
        bodies = [arm.body for arm in block.arms]
        bodies += [block.result] if isinstance(block.result, Block) else []
        block.size += sum(arm.size for arm in block.arms)
        if block.size <= self._max_size or not block.arms:
            return block
        for body in sorted(bodies, key=lambda body: -body.size):
            if block.size > self._max_size and body.size > self._max_size // 10:
                block.size -= body.size - 1
                self._extract_block(body, kind)
        arms, block.arms = block.arms, []
        block.size -= sum(arm.size for arm in arms)
        for arm in reversed(arms):
            if block.arms and block.size + arm.size > self._max_size:
                self._extract_block(block, kind)
            block.arms.insert(0, arm)
            block.size += arm.size
        return block

    def _extract_block(self, block: Block, kind: FunctionKind) -> Call:
        """Move the contents of `block` to a new function, and leave a call in their place."""
        call = Call(kind, len(self.parts) + 1)
        self.parts[call] = Block(block.result, block.arms, block.else_statement, block.size)
        block.result, block.arms, block.else_statement, block.size = call, [], None, 1
        return call

    def _extract_predicate(self, condition: Condition) -> Condition | Call:
        if len(condition.codes) <= self._max_listed_codes:
            return condition
        listed = condition if condition.is_inclusive else condition.negation
        key = listed.column, listed.codes, listed.missing
        if key not in self._predicates:
            arms = [
                Arm([listed._replace(codes=codes, missing=listed.missing and not i)], Block(True))
                for i, codes in enumerate(batched(listed.codes, MAX_LISTED_CODES, strict=False))
            ]
            body = self._limit_size(Block(False, arms), "predicate")
            self._predicates[key] = self._extract_block(body, "predicate")
        return Call("predicate", self._predicates[key].part, not condition.is_inclusive)
