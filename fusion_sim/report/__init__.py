"""Results as files, pictures, pages and terminal text."""

from fusion_sim.report.comparison_plots import (
    comparison_figure,
    curves_figure,
    plot_curves,
    plot_speed_and_risk,
)
from fusion_sim.report.design_plots import declarations_figure, design_figure
from fusion_sim.report.files import FIGURE_FORMATS, RESULT_FILES, save
from fusion_sim.report.requirement_plots import requirements_figure
from fusion_sim.report.suite_plots import tasking_figure
from fusion_sim.report.sweep_plots import plot_heat_map, plot_sweep, sweep_figure
from fusion_sim.report.terminal import show
from fusion_sim.report.timeline_plots import (
    plot_beliefs,
    plot_categories,
    plot_conflict,
    plot_gaps,
    plot_hypothesis_set,
    plot_sensors,
    timeline_figure,
)

__all__ = [
    "FIGURE_FORMATS",
    "RESULT_FILES",
    "comparison_figure",
    "curves_figure",
    "declarations_figure",
    "design_figure",
    "plot_beliefs",
    "plot_categories",
    "plot_conflict",
    "plot_curves",
    "plot_gaps",
    "plot_heat_map",
    "plot_hypothesis_set",
    "plot_sensors",
    "plot_speed_and_risk",
    "plot_sweep",
    "requirements_figure",
    "save",
    "show",
    "sweep_figure",
    "tasking_figure",
    "timeline_figure",
]
