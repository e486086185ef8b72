"""Java's names and expressions."""

from pathlib import Path

from tree2code.errors import InputError
from tree2code.formatting import format_option
from tree2code.ir.program import Program
from tree2code.targets.braces import BraceOptions
from tree2code.targets.braces.functions import Call, FunctionKind
from tree2code.targets.braces.renderer import BraceRenderer
from tree2code.targets.braces.symbols import InputField
from tree2code.targets.braces.syntax import (
    Namespace,
    Syntax,
    escape_utf16,
    to_camel_case,
    to_pascal_case,
    to_upper_snake_case,
)

# The limit of 64 KB applies to `Input.parse`, and to the initializer and the parser of an enum.
MAX_FEATURES = 1500
MAX_ENUM_SIZE = 1000
KEYWORDS = """
    abstract assert boolean break byte case catch char class const continue default do double else
    enum extends false final finally float for goto if implements import instanceof int interface
    long native new null package private protected public return short static strictfp super switch
    synchronized this throw throws transient true try void volatile while
"""
# A setter would override these methods, or hide them from `Input.parse`.
RESERVED_FIELDS = """
    clone equals finalize foldCase getCell getClass hashCode notify notifyAll
    parse(Boolean|Date|Number)? toInteger toString trim wait yield
"""
RESERVED_TYPES = r"""
    Boolean Character DateTimeException Double HashMap IllegalArgumentException Input Label
    LinkedHashMap List LocalDate Long Map Math Object Objects Optional Override Part\d+ Pattern
    Probability Spellings\d+(_\d+)? String StringBuilder Test
"""


def _escape_character(character: str) -> str:
    """A Unicode escape is translated before parsing, so a control character gets an octal one."""
    return f"\\{ord(character):03o}" if character.isascii() else escape_utf16(character)


class JavaRenderer(BraceRenderer):
    keywords = KEYWORDS.split()
    syntax = Syntax(
        directory="java",
        fields=Namespace(to_camel_case, f"{KEYWORDS} {RESERVED_FIELDS}"),
        types=Namespace(to_pascal_case, RESERVED_TYPES),
        constants=Namespace(to_upper_snake_case, "UNSEEN"),
        function_case=to_camel_case,
        max_enum_size=MAX_ENUM_SIZE,
        type_names=frozendict({str: "String", int: "long", float: "double", bool: "boolean"}),
        integer_suffix="L",
        escape_character=_escape_character,
        is_ascii=True,
    )

    def __init__(
        self, program: Program[BraceOptions], path: Path, *, is_external: bool = False
    ) -> None:
        if len(program.tree.features) > MAX_FEATURES:
            raise InputError(
                f"Java's method size limit allows {MAX_FEATURES:,} features, and the model has "
                f"{len(program.tree.features):,}; select fewer with {format_option('features')}"
            )
        if program.options.probabilities and len(program.tree.classes) > MAX_ENUM_SIZE:
            raise InputError(
                f"Java's method size limit allows {format_option('probabilities')} for "
                f"{MAX_ENUM_SIZE:,} classes, and the model has {len(program.tree.classes):,}"
            )
        super().__init__(program, path, is_external=is_external)

    @property
    def is_public(self) -> bool:
        """javac rejects a public class in a file of another name."""
        return self.path.stem in (self.name, "stdout")

    def format_operand(self, field: InputField) -> str:
        return f"toDateKey(input.{field.name})" if field.kind == "date" else f"input.{field.name}"

    def format_missing_test(self, field: InputField, is_negated: bool) -> str:
        if field.kind == "date":
            return f"input.{field.name} {'!=' if is_negated else '=='} null"
        return f"{'!' * is_negated}Double.isNaN(input.{field.name})"

    def format_membership(self, field: InputField, values: list[str], is_negated: bool) -> str:
        operand = self.format_operand(field)
        terms = [
            f"{operand} {'!=' if is_negated else '=='} {value}"
            if field.kind == "enum" or value == "null"
            else f"{'!' * is_negated}Objects.equals({operand}, {value})"
            for value in values
        ]
        return self.join_terms(terms, " && " if is_negated else " || ")

    def can_switch(self, field: InputField) -> bool:
        """Before Java 21, a `switch` on null throws."""
        return False

    def format_result(self, kind: FunctionKind, value: object) -> str:
        if kind != "label" or not self.tree.has_no_match:
            return super().format_result(kind, value)
        return "Optional.empty()" if value is None else f"Optional.of({self.format_label(value)})"

    def format_probabilities(self, pairs: list[tuple[str, str]]) -> str:
        items = (f"new Probability({label}, {weight})" for label, weight in pairs)
        return f"fillProbabilities({', '.join(items)})"

    def format_call(self, call: Call) -> str:
        """Each part has its own class, and thus its own constant pool."""
        return f"Part{call.part}.{self.get_function_name(call.kind)}(input)"
