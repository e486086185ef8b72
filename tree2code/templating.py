"""The Jinja environment that generated code and visualizations share."""

from functools import cache
from typing import Any

lazy import jinja2


def create_environment(
    environment_type: type[jinja2.Environment] | None = None, **settings: Any
) -> jinja2.Environment:
    """With these settings a template's lines are its output's lines, and a typo is an error."""
    return (environment_type or jinja2.Environment)(
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
        **settings,
    )


def render_template(name: str, context: dict[str, Any]) -> str:
    """Render a file of `templates/`, without escaping."""
    return _get_environment().get_template(name).render(context)


@cache
def _get_environment() -> jinja2.Environment:
    return create_environment(loader=jinja2.PackageLoader("tree2code.templates", ""))
