"""report.html: one page that needs no other file."""

from __future__ import annotations

from typing import Any

import jinja2

from slimsvm.design.pipeline import Design
from slimsvm.report.plots import candidates_plot, landscape_plot, pareto_plot
from slimsvm.targets.names import identifiers


def render_page(template: str, title: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("slimsvm.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda share: "none" if share is None else f"{share:.1%}"
    environment.filters["count"] = "{:,}".format
    return environment.get_template(template).render(values, title=title)


def design_page(design: Design, summary: dict[str, Any]) -> str:
    return render_page(
        "design.html.jinja",
        summary["name"],
        **summary,
        candidates_plot=candidates_plot(design),
        landscape_plot=landscape_plot(design.search.landscape, design.search.best),
        pareto_plot=pareto_plot(design),
        first_reading=identifiers(summary["feature_names"])[design.model.encoder.features[0]],
    )
