"""A result as a notebook shows it."""

import base64

from fusion_sim.experiment import Comparison, Design, Run, Sweep
from fusion_sim.report import design_words, pages, story, style, tables, wording
from fusion_sim.report.comparison_plots import comparison_figure
from fusion_sim.report.design_plots import design_figure
from fusion_sim.report.files import figure_bytes
from fusion_sim.report.sweep_plots import sweep_figure
from fusion_sim.report.timeline_plots import timeline_figure

_PIXELS_PER_INCH = 96


def html(result: Run | Comparison | Sweep | Design) -> str:
    """Its picture, its main table and its notes, with no script."""
    with style.default_settings():
        if isinstance(result, Run):
            figure = timeline_figure(result)
            rows = [[story.heading(t), story.ending(result, t).text] for t in result.timelines]
            table = tables.TextTable("", ["Target", "Outcome"], rows, names=2)
        elif isinstance(result, Comparison):
            figure = comparison_figure(result)
            table = tables.ranking(result, wording.brief(result.metrics["metric"]))
        elif isinstance(result, Design):
            figure, rows = design_figure(result), [[each] for each in design_words.reasons(result)]
            table = tables.TextTable("", [design_words.recommendation(result)], rows)
        else:
            figure = sweep_figure(result)
            table = tables.points(result, wording.brief(result.table["metric"]))
        picture = base64.b64encode(figure_bytes(figure, "png")).decode()
    width = round(figure.get_figwidth() * _PIXELS_PER_INCH)
    return pages.render(
        "notebook.html", result, {}, picture=picture, width=width, table=table
    ).decode()
