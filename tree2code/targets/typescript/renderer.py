"""TypeScript's names and expressions."""

from dataclasses import replace

from tree2code.targets.braces import BraceOptions
from tree2code.targets.braces.renderer import BraceRenderer
from tree2code.targets.braces.symbols import InputField
from tree2code.targets.braces.syntax import Namespace, Syntax, to_camel_case, to_pascal_case

RESERVED_TYPES = """
    Array Boolean Date Error Function Infinity Input Label Map Math Number Object Partial Promise
    Readonly Record Set String Symbol TypeError Unseen
"""
# Every object inherits these keys, so reading one needs a check that it is the object's own.
INHERITED_KEYS = (
    *("__defineGetter__", "__defineSetter__", "__lookupGetter__", "__lookupSetter__", "__proto__"),
    *("constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString"),
    *("toString", "valueOf"),
)


class TypeScriptRenderer(BraceRenderer):
    has_types = True
    syntax = Syntax(
        directory="typescript",
        fields=Namespace(to_camel_case),
        types=Namespace(to_pascal_case, RESERVED_TYPES, allows_unicode=True),
        constants=Namespace(to_pascal_case),
        function_case=to_camel_case,
        has_constants=False,
        type_names=frozendict({str: "string", int: "number", float: "number", bool: "boolean"}),
        indent="  ",
    )

    @classmethod
    def resolve_options(cls, options: BraceOptions, stem: str) -> BraceOptions:
        return replace(options, name=None, package=None)

    @property
    def has_inherited_keys(self) -> bool:
        return any(feature.name in INHERITED_KEYS for feature in self.tree.features)

    def format_key(self, name: str, is_declaration: bool = False) -> str:
        """In an object literal, a plain `__proto__` key would set the prototype."""
        if name == "__proto__" and not is_declaration:
            return '["__proto__"]'
        return name if name.isascii() and name.isidentifier() else self.format_literal(name)

    def format_property(self, owner: str, name: str) -> str:
        key = self.format_literal(name)
        if name in INHERITED_KEYS:
            return f"getOwnValue({owner}, {key})"
        return f"{owner}.{name}" if self.format_key(name) == name else f"{owner}[{key}]"

    def format_operand(self, field: InputField) -> str:
        value = self.format_property("input", field.feature.name)
        if field.kind == "number":
            return f"({value} ?? NaN)"  # `null <= 1` is true
        parsed = f"as{field.type_name}({value})"
        return f"toDateKey({parsed})" if field.kind == "date" else parsed

    def format_missing_test(self, field: InputField, is_negated: bool) -> str:
        operand = self.format_operand(field)
        return f"{'!' * is_negated}Number.isNaN{operand if operand[0] == '(' else f'({operand})'}"

    def format_membership(self, field: InputField, values: list[str], is_negated: bool) -> str:
        operand = self.format_operand(field)
        if len(values) == 1:
            return f"{operand} {'!==' if is_negated else '==='} {values[0]}"
        return f"{'!' * is_negated}isOneOf({self.join_terms([operand, *values], ', ')})"

    def format_record(self, values: list[str]) -> str:
        pairs = zip((self.format_key(output.title) for output in self.outputs), values, strict=True)
        return f"{{ {', '.join(map(': '.join, pairs))} }}"

    def format_probabilities(self, pairs: list[tuple[str, str]]) -> str:
        return f"fillProbabilities({', '.join(f'[{label}, {weight}]' for label, weight in pairs)})"

    def list_entries(self, field: InputField) -> list[str]:
        """Return the entries of the map from a value, or its normalized text, to its category."""
        feature = field.feature
        pairs = [*((text, code) for text in texts) for code, texts in enumerate(field.spellings)]
        if field.kind == "boolean":
            keys = [(False, 0), (True, 1), (0, 0), (1, 1), *pairs]
        else:
            codes = {category: code for code, category in enumerate(feature.categories)}
            aliases = ((number, codes[text]) for number, text in feature.numeric_aliases.items())
            keys = [*(codes | dict(pairs)).items(), *aliases]
        return [f"[{self.format_literal(k)}, {self.format_category(field, c)}]" for k, c in keys]


class JavaScriptRenderer(TypeScriptRenderer):
    has_types = False
