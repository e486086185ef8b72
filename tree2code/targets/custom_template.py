"""Render a user's template in Jinja's sandbox."""

import re
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tree2code.errors import InputError
from tree2code.formatting import escape_text, format_json, format_label
from tree2code.ir.program import Program
from tree2code.targets.identifiers import allocate_identifiers, to_ascii_words
from tree2code.targets.provenance import read_text
from tree2code.targets.registry import TARGETS
from tree2code.targets.rendering import (
    build_context,
    describe_default_branch,
    describe_support,
    format_finite_number,
)
from tree2code.templating import create_environment


def render_custom_template(program: Program[Any], path: Path) -> str:
    """The environment has no loader, so the template cannot read another file."""
    environment = create_environment(ImmutableSandboxedEnvironment)
    environment.filters.update(FILTERS)
    names = allocate_identifiers([f.name for f in program.tree.features], _format_identifier)
    functions, source = program.lower_functions(program.outputs), read_text(path)
    context = build_context(program) | {
        "functions": functions,
        "reasons": program.reasons if program.options.reasons else {},
        "steps": functions["label"],
        "identifiers": list(names.values()),
    }
    try:
        return environment.from_string(source).render(context)
    except jinja2.TemplateSyntaxError as error:
        line, message = error.lineno, error.message
    except Exception as error:  # a template can raise any exception
        frames = traceback.extract_tb(error.__traceback__)
        line = next((f.lineno or 1 for f in reversed(frames) if f.filename == "<template>"), 1)
        message = str(error) or type(error).__name__
    raise InputError(f"{escape_text(path)}, line {line}: {escape_text(message)}")


def _format_identifier(text: object) -> str:
    word = to_ascii_words(str(text)).lower()
    return word if word[:1].isalpha() else f"x_{word}".rstrip("_")


def _format_json(value: Any) -> str:
    """The result is also valid JavaScript, and safe inside an HTML script element."""
    return re.sub(r"<(?=[/!])", r"\\u003c", format_json(value))


def _format_comment(value: Any) -> str:
    """Return one line that cannot close a comment, extend it, or form a trigraph."""
    text = escape_text(format_label(value)).replace("\\", "/")
    return re.sub(
        r"(?<=-)(?=[->])|(?<=[<?])(?=[/>!])|(?<=/)(?=\*)|(?<=\*)(?=/)|(?<=\?)(?=\?)", " ", text
    )


FILTERS: dict[str, Callable[[Any], str]] = {
    **{name: target.format_literal for name, target in TARGETS.items()},
    "json": _format_json,
    "number": format_finite_number,
    "comment": _format_comment,
    "identifier": _format_identifier,
    "support": lambda leaf: _format_comment(describe_support(leaf)),
    "remainder": describe_default_branch,
}
