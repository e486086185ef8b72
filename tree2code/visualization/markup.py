"""The Jinja environment of the SVG diagram and the HTML page. It escapes every value."""

import jinja2

from tree2code import formatting
from tree2code.templating import create_environment
from tree2code.visualization.colors import OTHER_CLASSES_COLOR, get_color, get_tint
from tree2code.visualization.layout import Sizes, truncate_text

FONT_FAMILY = "Helvetica, Arial, 'Liberation Sans', sans-serif"

ENVIRONMENT = create_environment(
    loader=jinja2.PackageLoader("tree2code.templates", "visualization"), autoescape=True
)
ENVIRONMENT.globals.update(sizes=Sizes, font=FONT_FAMILY, other_color=OTHER_CLASSES_COLOR)
ENVIRONMENT.filters.update(truncate_text=truncate_text, color=get_color, tint=get_tint)
ENVIRONMENT.filters.update(
    escape_text=formatting.escape_text,
    format_choices=formatting.format_choices,
    format_count=formatting.format_count,
    format_label=formatting.format_label,
    format_list=formatting.format_list,
    format_percent=formatting.format_percent,
    format_weight=formatting.format_weight,
)
ENVIRONMENT.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
