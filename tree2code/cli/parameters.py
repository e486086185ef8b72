"""Derive Typer parameters from the option groups, and declare those that commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import Field
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer

from tree2code.errors import InputError
from tree2code.formatting import format_choices, format_flag, quote_value
from tree2code.targets.registry import EXTENSIONS, TARGETS

# A command's `values` parameter, annotated with options or groups, receives the given flags.
type OptionValues = dict[str, Any]


def declare_flag(name: str, help_text: str, *aliases: str, **settings: Any) -> Any:
    """Declare a boolean flag. Without the empty metavar, Typer's help shows a value type."""
    return typer.Option(name, *aliases, metavar="", help=help_text, **settings)


def _print_help(context: typer.Context, is_requested: bool) -> None:
    if is_requested:
        typer.echo(context.get_help())
        raise typer.Exit


# Replaces Typer's own help flag, which shows a value type.
HelpFlag = Annotated[
    bool, declare_flag("--help", "Show this message.", "-h", callback=_print_help, is_eager=True)
]


def declare_data_option(help_text: str) -> Any:
    return typer.Option("--data", metavar="DATA", help=help_text)


def wrap_command(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the `values` parameter of `command` with one parameter for each of its options."""
    signature = inspect.signature(command)
    parameters = []
    options: list[Field[Any]] = []
    for parameter in signature.parameters.values():
        if parameter.name != "values":
            parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))
            continue
        for item in get_args(parameter.annotation)[1:]:
            is_group = not isinstance(item, Field)
            for option in item.list_options() if is_group else [item]:
                if all(option.name != old.name for old in options):  # groups may share an option
                    options.append(option)
                    parameters.append(
                        _build_parameter(option, item.title if is_group else "Options")
                    )

    parameters.append(
        inspect.Parameter(
            "help", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=HelpFlag
        )
    )

    @functools.wraps(command)
    def run_command(help: object, **arguments: Any) -> None:
        if options:
            parsed = {o.name: _parse_value(o, arguments.pop(o.name)) for o in options}
            arguments["values"] = {name: v for name, v in parsed.items() if v is not None}
        try:
            command(**arguments)
        except BrokenPipeError:  # Typer would exit with 1, which means a mismatch
            raise typer.Exit(141) from None

    run_command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command


def _build_parameter(option: Field[Any], panel: str) -> inspect.Parameter:
    annotation: Any = option.type
    is_repeatable = get_origin(annotation) in (tuple, frozendict)
    if get_origin(annotation) is type(int | None) and len(get_args(annotation)) == 2:
        annotation = get_args(annotation)[0]
    if get_origin(annotation) is Annotated:
        annotation = get_args(annotation)[0]
    help_text = f"{option.doc} Repeatable." if is_repeatable else str(option.doc)
    if get_origin(annotation) is Literal and "|" not in option.metadata["metavar"]:
        choices = [c + " (the default)" * (c == option.default) for c in get_args(annotation)]
        help_text += f" Choose {format_choices(choices)}."
    # Every value is collected, so that a repeated flag cannot silently override another.
    item_type = annotation if annotation in (int, float) else str
    value_type: Any = bool if annotation is bool else list[item_type]  # type: ignore[valid-type]
    flag = format_flag(f"no_{option.name}" if option.default is True else option.name)
    declaration = typer.Option(
        *filter(None, [flag, option.metadata["short_flag"]]),
        metavar=option.metadata["metavar"],
        help=help_text,
        rich_help_panel=panel,
    )
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[value_type | None, declaration],
    )


def _parse_value(option: Field[Any], value: Any) -> Any:
    """Return None for a flag that was not given."""
    if value is None or value is False or value == []:
        return None
    if option.type is bool:
        return not option.default
    if get_origin(option.type) is tuple:
        return value
    if get_origin(option.type) is not frozendict:
        if len(set(value)) > 1:
            given = " and ".join(map(quote_value, dict.fromkeys(value)))
            raise InputError(f"{format_flag(option.name)} takes one value, not {given}")
        return value[0]
    mapping: dict[str, str] = {}
    for pair in value:
        key, _, new = pair.rpartition("=")
        if mapping.setdefault(key, new) != new:
            raise InputError(f"{format_flag(option.name)} gives {quote_value(key)} two values")
    return mapping


ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A model's .json file.")]
DataPath = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A table: delimited text, workbook, Parquet, JSON or ARFF; - for stdin.",
    ),
]
OutputPaths = Annotated[
    list[Path] | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help=f"{format_choices(['.json (the model)', *EXTENSIONS])}. Repeatable.",
    ),
]
ResultPath = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE", help="Write here; - is stdout.")
]
Language = Annotated[
    str | None,
    typer.Option(
        "--lang", metavar="LANG", help=f"For `-o -`: {format_choices([*TARGETS, 'json'])}."
    ),
]
