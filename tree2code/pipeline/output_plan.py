"""Resolve each output path to its target, its options and its companion files."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tree2code.errors import InputError
from tree2code.formatting import escape_text, format_choices, format_option, quote_value
from tree2code.options import get_inherited_values
from tree2code.options.generation import GenerationOptions, WriteOptions
from tree2code.pipeline.atomic_files import STDOUT, is_stream
from tree2code.pipeline.file_ownership import validate_destination
from tree2code.targets.protocol import Target
from tree2code.targets.provenance import read_provenance
from tree2code.targets.registry import EXTENSIONS, TARGETS, EmitOptions
from tree2code.tree import Tree

MODEL_EXTENSION = ".json"
LANGUAGE_CHOICES = format_choices([*TARGETS, "json"])


@dataclass(frozen=True, eq=False)
class Output:
    """Code if it has a target, a rendered template if it has a template, and else the model."""

    path: Path
    values: frozendict[str, Any]  # the options that the caller passed
    target: Target[Any] | None = None
    template: Path | None = None
    recorded: Mapping[str, Any] = frozendict()  # those that the existing file passes on

    @property
    def is_model(self) -> bool:
        return self.target is None and self.template is None

    @property
    def file_path(self) -> Path:
        """The path for which the code is generated. Standard output gets a placeholder."""
        if self.target and self.path == STDOUT:
            return Path(f"stdout{self.target.extensions[0]}")
        return self.path

    def resolve_options(self, tree: Tree) -> GenerationOptions:
        names = {feature.name for feature in tree.features}
        rename = {old: new for old, new in self.recorded.get("rename", {}).items() if old in names}
        values = {
            **self.recorded,
            **self.values,
            "rename": rename | dict(self.values.get("rename", {})),
        }
        if self.target is None:
            return EmitOptions.from_values(values)
        stem = tree.target if self.path == STDOUT else self.path.stem
        options: GenerationOptions = self.target.resolve_options(values, stem)
        return options

    def list_paths(self) -> list[Path]:
        if self.path == STDOUT:
            return []
        if self.target is None:
            return [self.path]
        test_path = self.get_test_path({**self.recorded, **self.values})
        return [*self.target.list_output_paths(self.path), *filter(None, [test_path])]

    def get_test_path(self, values: Mapping[str, Any]) -> Path | None:
        """Return the test file that these options ask for."""
        if self.target is None or self.path == STDOUT or not values.get("tests"):
            return None
        path = self.target.get_test_path(self.path)
        return Path(
            os.path.normpath(path.parent / (values.get("tests_directory") or "") / path.name)
        )


def find_target(path: Path) -> Target[Any] | None:
    """Return None for a model file."""
    extension = path.suffix.lower()
    if extension != MODEL_EXTENSION and extension not in EXTENSIONS:
        cause = f"unknown extension {quote_value(path.suffix)}" if extension else "no extension"
        choices = format_choices([f"{MODEL_EXTENSION} (the model)", *EXTENSIONS])
        raise InputError(f"{escape_text(path)}: {cause}; use {choices}")
    return EXTENSIONS.get(extension)


def _find_language(name: str) -> Target[Any] | None:
    """`name` is a language or an extension without its dot."""
    key = str(name).lower()
    target = TARGETS.get(key) or EXTENSIONS.get(f".{key}")
    if target is None and key != "json":
        raise InputError(f"there is no language {quote_value(name)}; choose {LANGUAGE_CHOICES}")
    return target


def plan_outputs(
    paths: Iterable[Path],
    values: Mapping[str, Any],
    lang: str | None = None,
    template: Path | None = None,
) -> list[Output]:
    """`values` may hold other options too; those of code generation are validated here."""
    options = EmitOptions.from_values(values)
    given = frozendict({name: getattr(options, name) for name in options.select_values(values)})
    paths = list(dict.fromkeys(paths)) or ([STDOUT] if lang or template else [])
    if template:
        if len(paths) > 1:
            raise InputError(f"{format_option('template')} writes one file; give one -o")
        return [_complete_output(Output(paths[0], given, template=template), values)]
    if lang and STDOUT not in paths:
        raise InputError("--lang goes with `-o -`; a file's extension selects its language")
    if STDOUT in paths and not lang:
        raise InputError(f"`-o -` needs --lang {LANGUAGE_CHOICES}")
    outputs = []
    for path in paths:
        target = _find_language(lang) if lang and path == STDOUT else find_target(path)
        outputs.append(Output(target.resolve_path(path) if target else path, given, target))
    companions = {
        companion.resolve()
        for output in outputs
        if output.target
        for companion in output.target.list_output_paths(output.path)[1:]
    }
    outputs = [
        output
        for output in {o.path: o for o in outputs}.values()
        if output.path.resolve() not in companions
    ]
    return [_complete_output(output, values) for output in outputs]


def _complete_output(output: Output, values: Mapping[str, Any]) -> Output:
    """Add the options that the existing file records, so that regenerating changes nothing else."""
    if directory := output.values.get("tests_directory"):
        # Relative to the output, so that the header is valid from any working directory.
        relative = Path(os.path.relpath(directory, output.path.parent)).as_posix()
        output = replace(
            output, values=output.values | {"tests": True, "tests_directory": relative}
        )
    has_header = not output.is_model and output.path.is_file() and not is_stream(output.path)
    provenance = read_provenance(output.path) if has_header else None
    recorded = get_inherited_values(provenance.values if provenance else {}, values)
    if unknown := sorted(recorded.keys() - EmitOptions.select_values(recorded)):
        raise InputError(
            f"{escape_text(output.path)} records the unknown option {quote_value(unknown[0])}; "
            f"upgrade tree2code, or discard its options with {format_option('reset', 'all')}"
        )
    return replace(output, recorded=frozendict(recorded))


def validate_destinations(
    outputs: list[Output], inputs: list[object], values: Mapping[str, Any]
) -> None:
    """Reject, before any work is done, a plan that would lose a file."""
    force, seen_paths = WriteOptions.from_values(values).force, set()
    for output in outputs:
        if output.path == STDOUT and output.values.get("tests"):
            raise InputError(
                "--tests writes a file beside each output, so it cannot go with `-o -`"
            )
        for path in output.list_paths():
            validate_destination(path, [*inputs, output.template], force=force)
            if path.resolve() in seen_paths:
                raise InputError(f"{escape_text(path)} would be written twice; choose another name")
            seen_paths.add(path.resolve())
