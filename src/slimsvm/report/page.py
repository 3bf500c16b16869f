"""The forms that results take: one HTML page that needs no other file, and JSON."""

from __future__ import annotations

import math
from typing import Any

from slimsvm.report.words import counted


def finite(value: Any) -> Any:
    """The value with None for every NaN or infinity inside it, since JSON has neither."""
    if isinstance(value, dict):
        return {key: finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def render_page(template: str, title: str, **values: object) -> str:
    """The HTML of a file in `templates/`, with the title and all values escaped."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("slimsvm.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda share: (
        "\N{EN DASH}" if share is None else f"{share:.1%}"
    )
    environment.filters["asked"] = lambda share: f"{100 * share:g}%"
    environment.filters["count"] = "{:,}".format
    environment.filters["counted"] = counted
    return environment.get_template(template).render(values, title=title)
