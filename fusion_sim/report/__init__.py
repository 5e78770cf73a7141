"""Results as files, pictures, pages and terminal text.

`descriptions` says what is reported of each kind of result, in the terms of `parts`. The media
render that: `text`, `figures`, `page` and `export`. `files` puts them all in a folder.
"""

from fusion_sim.report.figures.classification import accuracy_figure, signals_figure
from fusion_sim.report.figures.comparison import (
    comparison_figure,
    curves_figure,
    plot_curves,
    plot_speed_and_risk,
)
from fusion_sim.report.figures.design import conditions_figure, declarations_figure, design_figure
from fusion_sim.report.figures.ranks import ranks_figure
from fusion_sim.report.figures.requirements import requirements_figure
from fusion_sim.report.figures.sweep import plot_heat_map, plot_sweep, sweep_figure
from fusion_sim.report.figures.tasking import tasking_figure
from fusion_sim.report.figures.timeline import (
    plot_beliefs,
    plot_categories,
    plot_conflict,
    plot_gaps,
    plot_hindsight,
    plot_hypothesis_set,
    plot_sensors,
    timeline_figure,
)
from fusion_sim.report.figures.tracks import plot_tracks, tracks_figure
from fusion_sim.report.files import FIGURE_FORMATS, RESULT_FILES, save
from fusion_sim.report.text.terminal import show

__all__ = [
    "FIGURE_FORMATS",
    "RESULT_FILES",
    "accuracy_figure",
    "comparison_figure",
    "conditions_figure",
    "curves_figure",
    "declarations_figure",
    "design_figure",
    "plot_beliefs",
    "plot_categories",
    "plot_conflict",
    "plot_curves",
    "plot_gaps",
    "plot_heat_map",
    "plot_hindsight",
    "plot_hypothesis_set",
    "plot_sensors",
    "plot_speed_and_risk",
    "plot_sweep",
    "plot_tracks",
    "ranks_figure",
    "requirements_figure",
    "save",
    "show",
    "signals_figure",
    "sweep_figure",
    "tasking_figure",
    "timeline_figure",
    "tracks_figure",
]
