"""The templates of generated code. Nothing is escaped here: users' text goes through a filter."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jinja2


def code_templates(
    package: str, filters: dict[str, Callable[..., Any]], **known: object
) -> jinja2.Environment:
    """The templates in a `package`'s templates/, with its `filters` and the names `known`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(filters)
    environment.globals.update(known)
    return environment
