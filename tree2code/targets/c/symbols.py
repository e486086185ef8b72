"""The C interface of a model: its types, struct members and constants."""

import math
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tree2code.errors import InputError
from tree2code.formatting import format_option, quote_value
from tree2code.ir.symbols import Symbol, SymbolTable
from tree2code.targets.c.identifiers import Key, allocate_names, list_output_keys
from tree2code.targets.c.literals import format_integer
from tree2code.targets.c.options import COptions
from tree2code.tree import Feature, FeatureKind, Label, TextNormalization, Tree
from tree2code.tree.arrays import OutputColumn
from tree2code.tree.dates import MAX_DAY, MIN_DAY, decode_date

# The missing and the unseen value of an integer category. Each is exact as a double.
SENTINELS = frozendict(int32_t=(-(2**31) + 1, -(2**31) + 2), int64_t=(-(2**62), -(2**61)))
MISSING_DATE = 0
NO_MATCH_VALUES: frozendict[str, float] = frozendict(
    {name: values[0] for name, values in SENTINELS.items()}, int=-1, double=-sys.float_info.max
)


@dataclass(frozen=True)
class Member:
    """A feature as a member of the input struct."""

    feature: Feature
    name: str
    type: str
    underlying_type: str = ""  # empty for a number
    constants: tuple[str, ...] = ()  # by category code; a date has only the missing one
    values: tuple[int, ...] = ()  # of `constants`

    @property
    def limit(self) -> int:
        """The exclusive bound on the magnitude of an integer category."""
        return -self.values[-1]

    @property
    def has_parser(self) -> bool:
        return bool(self.underlying_type) or self.feature.cleaning != TextNormalization()

    @property
    def is_floating(self) -> bool:
        return self.type in ("double", "float")

    @property
    def missing_value(self) -> str:
        if self.constants:
            return self.constants[self.feature.missing_code]
        return "NAN" if self.is_floating else "0U" if self.type.startswith("uint") else "0"

    @property
    def spelling_constants(self) -> dict[str, str]:
        codes = {"": self.feature.missing_code} | self.feature.spellings
        return {text: self.constants[code] for text, code in codes.items()}

    def convert_encoded(self, encoded: float) -> float:
        """Return the member's value for a result of `Feature.encode_value`."""
        if self.feature.kind is FeatureKind.DATE:
            return MISSING_DATE if math.isnan(encoded) else convert_day(int(encoded))
        return self.values[int(encoded)] if self.values else encoded


@dataclass(frozen=True)
class OutputMember:
    """The only output, or a member of the struct of outputs. The key None is "no match"."""

    column: OutputColumn
    name: str
    type: str
    underlying_type: str
    label_function: str
    constants: dict[Any, str]
    values: dict[Any, float]  # of `constants`


class Interface:
    """`features` are those of `model` after renaming, if any is renamed."""

    def __init__(
        self,
        model: Tree,
        prefix: str,
        options: COptions | None = None,
        features: Sequence[Feature] = (),
    ) -> None:
        self.prefix, options, features = prefix, options or COptions(), features or model.features
        if not re.fullmatch(r"[A-Za-z]([A-Za-z0-9]|_(?=[A-Za-z0-9]))*", self.prefix):
            raise InputError(
                f"{format_option('name')}: {quote_value(self.prefix)} is not a valid C prefix; "
                "start with a letter, then use ASCII letters, digits and single underscores"
            )
        self.c_type = options.c_type
        self.number_type = f"{self.c_type}_t" if "int" in self.c_type else self.c_type
        optional_names = ["explain"] * options.reasons
        optional_names += ["create_input", "get_class"] * (options.c_style == "misra")
        feature_names = [feature.name for feature in features]
        self._names = allocate_names(model, feature_names, self.prefix, optional_names)
        self.members = [
            self._build_member(feature, ("feature", original.name))
            for feature, original in zip(features, model.features, strict=True)
        ]
        self.outputs = [
            self._build_output(column, key, model.has_no_match)
            for column, key in zip(model.outputs, list_output_keys(model), strict=True)
        ]
        self.has_output_struct = len(self.outputs) > 1
        self.label_type = f"{self.prefix}_{'outputs' if self.has_output_struct else 'class'}"
        self.is_numeric = all(feature.kind is FeatureKind.NUMBER for feature in model.features)

    def split_label(self, label: Label) -> tuple[Any, ...]:
        """Return the value of each output."""
        return label if isinstance(label, tuple) else (label,) * len(self.outputs)

    def list_label_constants(self, label: Label) -> list[str]:
        pairs = zip(self.outputs, self.split_label(label), strict=True)
        return [output.constants[value] for output, value in pairs]

    def format_label_initializer(self, label: Label) -> str:
        constants = ", ".join(self.list_label_constants(label))
        return f"{{{constants}}}" if self.has_output_struct else constants

    def _build_member(self, feature: Feature, key: Key) -> Member:
        name = self._names[key]
        if feature.kind is FeatureKind.NUMBER:
            return Member(feature, name, self.number_type)
        type_name = f"{self.prefix}_{name}"
        missing, unseen = (f"{type_name}_{word}".upper() for word in ("missing", "unseen"))
        if feature.kind is FeatureKind.DATE:
            return Member(feature, name, type_name, "int32_t", (missing,), (MISSING_DATE,))
        underlying_type = _select_underlying_type(feature.categories)
        if feature.kind is FeatureKind.TEXT:  # a zero-initialized member is missing
            values = (*(code + 1 for code in feature.stable_codes), 0, -1)
        elif feature.kind is FeatureKind.BOOLEAN:
            values = (0, 1, -1, -2)
        else:
            values = (*map(int, feature.categories), *SENTINELS[underlying_type])
        constants = (*(self._format_constant(key, c) for c in feature.categories), missing, unseen)
        return Member(feature, name, type_name, underlying_type, constants, values)

    def _build_output(self, column: OutputColumn, key: Key, has_no_match: bool) -> OutputMember:
        name, underlying_type = self._names[key], _select_underlying_type(column.values)
        type_name = f"{self.prefix}_{name}"
        constants = {value: self._format_constant(key, value) for value in column.values}
        values = {v: i if column.type is str else v + 0 for i, v in enumerate(column.values)}
        if has_no_match:
            constants[None] = f"{type_name}_no_match".upper()
            values[None] = NO_MATCH_VALUES[underlying_type]
        function = f"{self.prefix}_label" + f"_{name}" * (name != "class")
        return OutputMember(column, name, type_name, underlying_type, function, constants, values)

    def _format_constant(self, key: Key, value: str | float) -> str:
        if isinstance(value, str):
            return f"{self.prefix}_{self._names[key]}_{self._names[*key, value]}".upper()
        return repr(value) if isinstance(value, float) else format_integer(int(value))


def build_symbol_table(tree: Tree) -> SymbolTable:
    """No string literal is formatted here, so this accepts a model that C cannot express."""
    try:
        interface = Interface(tree, "model")
    except InputError:  # two constants collide, so the model has no C interface
        return SymbolTable("C")
    features = {}
    categories: dict[str, dict[Label, Symbol]] = {}
    for feature, member in zip(tree.features, interface.members, strict=True):
        symbols = map(Symbol, member.constants, member.values, strict=True)
        features[feature.name] = Symbol(member.name)
        categories[feature.name] = dict(zip(feature.categories, symbols, strict=False))
    classes: dict[Label, Symbol] = {
        # With several outputs, a key names its output, as two of them can have the same value.
        (output.column.name, label) if interface.has_output_struct else label: Symbol(
            output.constants[label], int(output.values[label])
        )
        for output in interface.outputs
        if output.column.type is not float
        for label in output.column.values
    }
    return SymbolTable("C", features, categories, classes)


def convert_day(day: int) -> int:
    """Return YYYYMMDD. A day outside the calendar gives a number beyond every date."""
    if not MIN_DAY <= day <= MAX_DAY:
        return 1 if day < 0 else 99999999
    date = decode_date(day)
    return date.year * 10000 + date.month * 100 + date.day


def _select_underlying_type(values: Sequence[Any]) -> str:
    """An enum type is not used, because C++ forbids a value outside its range."""
    if not (magnitudes := [abs(value) for value in values if type(value) is int]):
        return "double" if float in map(type, values) else "int"
    return "int32_t" if max(magnitudes) < 2**31 - 2 else "int64_t"
