"""The fields, types and constants that a generated file declares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from tree2code.errors import InputError
from tree2code.ir.symbols import Symbol, SymbolTable
from tree2code.targets.braces.syntax import Namespace, Syntax
from tree2code.targets.identifiers import allocate_identifiers
from tree2code.tree import Feature, FeatureKind, Tree
from tree2code.tree.arrays import OutputColumn

# "string" replaces "enum" for a column that exceeds `Syntax.max_enum_size`.
type FieldKind = Literal["number", "date", "integer", "boolean", "enum", "string"]
type Key = tuple[str, ...]

_FIELD_KINDS: dict[FeatureKind, FieldKind] = {
    FeatureKind.NUMBER: "number",
    FeatureKind.DATE: "date",
    FeatureKind.INTEGER: "integer",
    FeatureKind.BOOLEAN: "boolean",
    FeatureKind.TEXT: "enum",
}


@dataclass
class InputField:
    column: int
    feature: Feature
    name: str
    kind: FieldKind
    is_used: bool
    type_name: str  # of its enum, and the suffix of its parser's name
    constants: dict[Any, str]  # by category, in the order of codes
    missing_constant: str
    unseen_constant: str

    @property
    def ignores_case(self) -> bool:
        return self.feature.ignore_case or self.feature.kind is FeatureKind.BOOLEAN

    @cached_property
    def constant_values(self) -> dict[str, int]:
        """The integer of each constant, which retraining with `like` preserves."""
        codes = zip(self.constants.values(), self.feature.stable_codes, strict=False)
        return {name: code + 1 for name, code in codes}

    @cached_property
    def spellings(self) -> list[list[str]]:
        """Per code, the normalized texts that denote it."""
        texts: list[list[str]] = [[] for _ in self.feature.categories]
        for text, code in self.feature.spellings.items():
            texts[code].append(text)
        return texts


@dataclass
class OutputField:
    title: str
    name: str
    value_type: type
    type_name: str
    constants: dict[Any, str]  # by label; empty unless an enum


class Declarations:
    """`class_name` encloses the types, so none of them may have that name."""

    def __init__(self, tree: Tree, syntax: Syntax, class_name: str = "") -> None:
        self._tree, self._syntax = tree, syntax
        self.identifiers: dict[Key, str] = {}  # keyed as `Tree.identifiers` is
        self._allocate_names(syntax.fields, {("field", f.name): "" for f in tree.features})
        self._allocate_names(syntax.fields, {("output", o.name): "" for o in tree.outputs})
        type_keys = [("type", f.name) for f in tree.features]
        type_keys += [("output type", name) for name in tree.output_names]
        type_names = self._allocate_names(syntax.types, dict.fromkeys(type_keys, ""), [class_name])
        self.fields = list(map(self._build_field, range(len(tree.features))))
        self.outputs = list(map(self._build_output, tree.outputs))

        enums: list[InputField | OutputField] = [f for f in self.fields if f.kind == "enum"]
        enums += [output for output in self.outputs if output.constants]
        if not syntax.has_scoped_constants:
            self._allocate_constants(enums, type_names)
        elif syntax.has_constants:
            for enum in enums:
                self._allocate_constants([enum], [])

    def _get_name(self, *key: str) -> str:
        return self.identifiers[self._syntax.directory, *key]

    def _build_field(self, column: int) -> InputField:
        tree, syntax, feature = self._tree, self._syntax, self._tree.features[column]
        kind = _FIELD_KINDS[feature.kind]
        if kind == "boolean" and syntax.has_constants and _has_four_states(tree, column):
            kind = "enum"
        elif kind == "enum" and len(feature.spellings) > syntax.max_enum_size:
            kind = "string"
        name, type_name = (self._get_name(role, feature.name) for role in ("field", "type"))
        prefix = "" if syntax.has_scoped_constants else type_name
        missing, unseen = (prefix + syntax.constants.case_style([w]) for w in ("missing", "unseen"))
        constants = dict.fromkeys(feature.categories if kind == "enum" else (), "")
        is_used = column in tree.used_features
        return InputField(
            column, feature, name, kind, is_used, type_name, constants, missing, unseen
        )

    def _build_output(self, column: OutputColumn) -> OutputField:
        type_name, constants = self._syntax.type_names[column.type], {}
        if column.type is str and len(column.values) <= self._syntax.max_enum_size:
            constants, type_name = dict.fromkeys(column.values, ""), "Label"
            if self._tree.output_names:
                type_name = self._get_name("output type", column.name)
        name = self._get_name("output", column.name)
        return OutputField(column.name, name, column.type, type_name, constants)

    def _allocate_constants(self, enums: list[InputField | OutputField], taken: list[str]) -> None:
        """The constants of `enums` share one scope."""
        is_scoped = self._syntax.has_scoped_constants
        prefixes: dict[Key, str] = {}
        for enum in enums:
            prefix = "" if is_scoped else enum.type_name
            prefixes |= {("constant", enum.type_name, value): prefix for value in enum.constants}
            if isinstance(enum, OutputField):
                taken.append(enum.type_name)  # C# forbids a member named like its class
            elif not is_scoped:
                taken += enum.missing_constant, enum.unseen_constant
        names = iter(self._allocate_names(self._syntax.constants, prefixes, taken))
        for enum in enums:
            enum.constants = {value: next(names) for value in enum.constants}

    def _allocate_names(
        self, namespace: Namespace, prefixes: Mapping[Key, str], taken: Sequence[str] = ()
    ) -> list[str]:
        """Each key of `prefixes` ends with the text to convert.

        In a collision, every name that is not pinned gets a suffix. So a new category can break a
        caller's build, but never takes over a name that meant something else.
        """
        keys = {"\0".join(key): (self._syntax.directory, *key) for key in prefixes}
        pins = {text: self._tree.identifiers.get(key, "") for text, key in keys.items()}
        names = {text: "" if name and name in taken else name for text, name in pins.items()}
        if not all(map(namespace.is_valid, filter(None, names.values()))):
            raise InputError("the model file pins an invalid identifier; train the model again")
        preferred = {
            text: namespace.to_identifier(key[-1], prefix)
            for text, (key, prefix) in zip(keys, prefixes.items(), strict=True)
            if not names[text]
        }

        def to_identifier(text: str) -> str:
            base, _, digest = text.rpartition("_")
            return preferred.get(text) or base + namespace.case_style(["x", f"x{digest}"])[1:]

        is_taken = {*taken, *names.values()}.__contains__
        names |= allocate_identifiers(preferred, to_identifier, is_taken)
        self.identifiers |= zip(keys.values(), names.values(), strict=True)
        return list(names.values())


def _has_four_states(tree: Tree, column: int) -> bool:
    """Whether a boolean's rules tell missing from unseen, as an optional boolean cannot."""
    cells = (cell for rule in tree.table_rules for cell in rule.cells if cell.column == column)
    is_separating = (tree.feature == column) & (tree.missing_branch != tree.unseen_branch)
    return bool(is_separating.any()) or any(cell.missing != cell.is_negated for cell in cells)


def pin_identifiers(tree: Tree, like: Tree, syntax: Syntax) -> Tree:
    """Keep each identifier of `like` that a collision, or the end of one, would change."""
    previous, pins = Declarations(like, syntax).identifiers, dict(tree.identifiers)
    # A pinned type name changes the keys of its constants, so this takes up to two rounds.
    while changed := {
        key: previous[key]
        for key, name in Declarations(tree, syntax).identifiers.items()
        if previous.get(key, name) != name and key not in pins
    }:
        pins |= changed
        tree = replace(tree, identifiers=frozendict(pins))
    return tree


def build_symbol_table(language: str, tree: Tree, syntax: Syntax) -> SymbolTable:
    if not syntax.has_constants:
        return SymbolTable(language)
    declarations = Declarations(tree, syntax)
    features = {f.feature.name: Symbol(f.name) for f in declarations.fields}
    categories = {
        f.feature.name: {
            category: Symbol(name, f.constant_values[name] if syntax.has_stored_values else None)
            for category, name in f.constants.items()
        }
        for f in declarations.fields
    }
    for field in declarations.fields:
        if field.kind == "boolean":  # so that its change to an enum is reported
            false, true = field.feature.categories
            categories[field.feature.name] = {false: Symbol("false"), true: Symbol("true")}
    classes = {v: Symbol(name) for o in declarations.outputs for v, name in o.constants.items()}
    return SymbolTable(language, features, categories, classes)
