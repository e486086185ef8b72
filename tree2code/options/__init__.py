"""Every option, declared once. The CLI, the API and the estimator derive their parameters from it.

A target declares its own options in its directory, by subclassing `GenerationOptions`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Annotated, Any, ClassVar, Self, get_args, get_origin

import msgspec
from msgspec import Meta
lazy import msgspec.inspect

from tree2code.errors import InputError
from tree2code.formatting import format_choices, format_option, quote_value

Name = Annotated[str, Meta(min_length=1)]
PositiveInt = Annotated[int, Meta(ge=1)]
ColumnName = Annotated[str, "column"]  # a data frame may name its columns by integers


def declare_option(default: Any, help_text: str, metavar: str = "", short_flag: str = "") -> Any:
    """Declare a field as an option. Its annotation gives the type and the bounds."""
    metadata = {"metavar": metavar, "short_flag": short_flag}
    return field(default=default, doc=help_text, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class Options:
    """A group of options, validated and converted to the declared types on construction."""

    title: ClassVar[str]  # the heading in `--help`

    def __post_init__(self) -> None:
        for option in self.list_options():
            if (value := getattr(self, option.name)) is not option.default:
                object.__setattr__(self, option.name, _convert_value(option, value))

    @classmethod
    def list_options(cls) -> list[Field[Any]]:
        return [option for option in fields(cls) if option.doc]

    @classmethod
    def select_values(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the entries of `values` that belong to this group."""
        return {o.name: values[o.name] for o in cls.list_options() if o.name in values}

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        return cls(**cls.select_values(values))

    def get_non_defaults(self) -> dict[str, Any]:
        values = ((option, getattr(self, option.name)) for option in self.list_options())
        return {option.name: value for option, value in values if value != option.default}


def validate_keywords(values: Mapping[str, Any], *groups: type[Options]) -> None:
    """Raise TypeError for a keyword that is in none of `groups`, as a function signature would."""
    known = {option.name for group in groups for option in group.list_options()}
    if unknown := sorted(values.keys() - known):
        raise TypeError(f"got an unexpected keyword argument {unknown[0]!r}")


def get_inherited_values(recorded: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options of an earlier run that still hold: those that `values` does not reset."""
    names = {name.lstrip("-").replace("-", "_") for name in ResetOptions.from_values(values).reset}
    groups, known = [Options], {"all"}
    for group in groups:
        groups += group.__subclasses__()
        known.update(option.name for option in group.list_options())
    if unknown := sorted(names - known):
        raise build_option_error("reset", "the name of an option, or all", unknown[0])
    return {name: value for name, value in recorded.items() if not names & {name, "all"}}


def build_option_error(name: str, expected: str, value: object) -> InputError:
    return InputError(f"{format_option(name)} must be {expected}, not {quote_value(value)}")


def _convert_value(option: Field[Any], value: Any) -> Any:
    try:
        return msgspec.convert(_normalize_value(option.type, value), option.type)
    except msgspec.ValidationError:
        expected = _describe_type(msgspec.inspect.type_info(option.type))
        raise build_option_error(option.name, expected, value) from None


def _normalize_value(annotation: Any, value: Any) -> Any:
    """Convert what msgspec rejects but callers pass: NumPy scalars, or one item for a list."""
    if get_origin(annotation) is tuple:
        is_collection = isinstance(value, Iterable) and not isinstance(value, str)
        items = value if is_collection else () if value is None else (value,)
        return [_normalize_value(get_args(annotation)[0], item) for item in items]
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if annotation is bool and value in (0, 1):
        return bool(value)
    is_column = ColumnName in (annotation, *get_args(annotation))
    return str(value) if is_column and type(value) is int else value


def _describe_type(info: msgspec.inspect.Type) -> str:
    types = msgspec.inspect
    match info:
        case types.UnionType():
            members = [t for t in info.types if not isinstance(t, types.NoneType)]
            return " or ".join(map(_describe_type, members))
        case types.LiteralType():
            return format_choices(list(map(str, info.values)))
        case types.IntType() | types.FloatType():
            noun = "an integer" if isinstance(info, types.IntType) else "a finite number"
            return noun if info.ge is None else f"{noun} >= {info.ge:g}"
        case types.BoolType():
            return "True or False"
        case types.StrType():
            return "a non-empty string" if info.min_length else "a string"
        case types.VarTupleType():
            return f"{_describe_type(info.item_type)} or a list of them"
    return "OLD=NEW pairs of non-empty names"


@dataclass(frozen=True, kw_only=True)
class ResetOptions(Options):
    title = "Options"

    reset: tuple[str, ...] = declare_option(
        (), "Restore the default of a recorded or inherited option, or of all.", "OPTION"
    )
