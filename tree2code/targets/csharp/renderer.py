"""C#'s names and expressions."""

from tree2code.targets.braces.renderer import BraceRenderer
from tree2code.targets.braces.symbols import InputField
from tree2code.targets.braces.syntax import Namespace, Syntax, to_pascal_case

# Generated identifiers start in upper case, so only a namespace can be a keyword.
KEYWORDS = """
    abstract as base bool break byte case catch char checked class const continue decimal default
    delegate do double else enum event explicit extern false finally fixed float for foreach goto
    if implicit in int interface internal is lock long namespace new null object operator out
    override params private protected public readonly ref return sbyte sealed short sizeof
    stackalloc static string struct switch this throw true try typeof uint ulong unchecked unsafe
    ushort using virtual void volatile while
"""
OBJECT_MEMBERS = "Equals Finalize GetHashCode GetType MemberwiseClone ReferenceEquals ToString"
RESERVED_FIELDS = "Clone Deconstruct EqualityContract Input Label Parse ParseInput PrintMembers"
RESERVED_TYPES = r"""
    Array AsciiWhitespace Assert Classes CultureInfo DateOnly DateTimeStyles Explain(Part\d+)?
    FillProbabilities FoldCase FormatException GetCell Input IsListedPart\d+ IsMissing Label LookUp
    NumberStyles Parse(Boolean|Date|Input|Integer|Number) Predict(Probabilities)?(Part\d+)?
    RequiredColumns RuleId(Part\d+)? System ToInteger
"""


class CSharpRenderer(BraceRenderer):
    keywords = KEYWORDS.split()
    syntax = Syntax(
        directory="csharp",
        fields=Namespace(to_pascal_case, f"{OBJECT_MEMBERS} {RESERVED_FIELDS}", True),
        types=Namespace(to_pascal_case, f"{OBJECT_MEMBERS} {RESERVED_TYPES}", True),
        constants=Namespace(to_pascal_case, f"{OBJECT_MEMBERS} Unseen", True),
        function_case=to_pascal_case,
        has_stored_values=True,
        type_names=frozendict({str: "string", int: "long", float: "double", bool: "bool"}),
        has_brace_lines=True,
    )

    def format_operand(self, field: InputField) -> str:
        """A lifted comparison is false for null."""
        return f"input.{field.name}"

    def format_date(self, year: int, month: int, day: int) -> str:
        return f"new DateOnly({year}, {month}, {day})"

    def format_missing_test(self, field: InputField, is_negated: bool) -> str:
        values = ["null"] if field.kind == "date" else ["null", "double.NaN"]
        return self.format_membership(field, values, is_negated)

    def format_membership(self, field: InputField, values: list[str], is_negated: bool) -> str:
        pattern = self.join_terms(values, " or ")
        if is_negated:
            pattern = f"not ({pattern})" if len(values) > 1 else f"not {pattern}"
        return f"{self.format_operand(field)} is {pattern}"

    def can_switch(self, field: InputField) -> bool:
        """Cases for every value of a `bool?` would make the default unreachable, with a warning."""
        return field.kind != "boolean"

    def format_probabilities(self, pairs: list[tuple[str, str]]) -> str:
        return f"FillProbabilities({', '.join(f'({label}, {p})' for label, p in pairs)})"
