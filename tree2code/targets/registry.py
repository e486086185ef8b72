"""The built-in targets. File extensions, help text and the conformance suite derive from it."""

from dataclasses import make_dataclass
from typing import Any

from tree2code.options.generation import GenerationOptions
from tree2code.targets import c, csharp, go, java, python, rust, sql, typescript
from tree2code.targets.protocol import Target

_TARGETS: tuple[Target[Any], ...] = (
    python.PythonTarget(),
    c.CTarget(),
    sql.SqlTarget(),
    typescript.TypeScriptTarget(),
    typescript.JavaScriptTarget(),
    java.JavaTarget(),
    go.GoTarget(),
    rust.RustTarget(),
    csharp.CSharpTarget(),
)

TARGETS = frozendict({target.name: target for target in _TARGETS})
EXTENSIONS = frozendict({**dict.fromkeys(target.extensions, target) for target in _TARGETS})

# The options of all targets together: what `emit` accepts, and a custom template receives.
_option_types = dict.fromkeys(target.options_type for target in reversed(_TARGETS))
EmitOptions: type[GenerationOptions] = make_dataclass(
    "EmitOptions",
    [],
    bases=tuple(sorted(_option_types, key=lambda group: -len(group.__mro__))),
    frozen=True,
    kw_only=True,
)
