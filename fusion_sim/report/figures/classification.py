"""The pictures of a table whose rows are each tested once: accuracies, and signs of trouble."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fusion_sim.core.arrays import Floats
from fusion_sim.experiment import Classification
from fusion_sim.experiment.studies.classification import SOUND, kinds_of_row
from fusion_sim.report import titles, wording
from fusion_sim.report.figures import style
from fusion_sim.report.figures.comparison import LineStyle, with_title_and_legend
from fusion_sim.report.figures.style import FAINT, finish, literal
from fusion_sim.report.strategies import Lineup

KINDS = {
    SOUND: "sound",
    "wrong_class": "a wrong class",
    "noisy": "noisy",
    "faulty": "a faulty sensor",
    "corrupted": "any of these",
    "unknown": "unknown class",
}
_BINS = 30
_TINY = 1e-16  # below this, a double cannot tell a conflict from 1


def accuracy_figure(result: Classification) -> Figure:
    """Each strategy's accuracy and macro F1, with 95% intervals.

    Parameters
    ----------
    result : from `compare` on a table with no `duration`.
    """
    labels = Lineup.of_comparison(result).labels
    figure = Figure(figsize=(8, 1.3 + 0.3 * len(labels)), layout="constrained")
    axes = figure.subplots(1, 2, sharex=True, sharey=True)
    axes[0].set_yticks(range(len(labels)), [literal(label) for label in labels.values()])
    axes[0].set_ylim(len(labels) - 0.5, -0.5)
    table = result.metrics.set_index(["strategy", "metric"])[["mean", "low", "high"]]
    for ax, metric in zip(axes, ("accuracy", "macro_f1"), strict=True):
        for place, (name, pen) in enumerate(style.strategy_pens(labels).items()):
            mean, low, high = 100 * table.reindex([(name, metric)]).to_numpy(float)[0]
            ax.plot([low, high], [place, place], color=pen.colour, linewidth=1.3)
            ax.plot(mean, place, color=pen.colour, marker=pen.marker, markersize=5.5)
        ax.grid(axis="x", color=FAINT, linewidth=0.6)
        ax.set_xlabel(wording.label_with_unit(metric))
        finish(ax)
    title = f"{result.scenario.name}: {titles.protocol(result.scenario)}; 95% intervals"
    return with_title_and_legend(figure, title, None)


def signals_figure(result: Classification, strategy: str | None = None) -> Figure:
    """Histograms of ignorance, conflict and misfit, in sound rows and in each other kind.

    Parameters
    ----------
    result : from `compare` on a table with no `duration`.
    strategy : its name; by default the baseline.
    """
    labels, strategy = Lineup.of_comparison(result).labels, strategy or result.baseline
    if strategy not in labels:
        raise ValueError(f"there is no strategy {strategy!r}; there are {', '.join(labels)}")
    runs = result.runs[result.runs["strategy"] == strategy]
    kinds = kinds_of_row(runs, result.classes)
    kinds.pop("corrupted", None)
    looks: dict[str, LineStyle] = {
        kind: {"color": style.colour(index), "linestyle": style.dash(index), "linewidth": 1.3}
        for index, kind in enumerate(kinds)
    }
    # Masses crowd towards 0 and conflicts towards 1, so both are spread out by logarithms.
    signals = {
        "Ignorance, log₁₀ m(Ω)": _log(runs["ignorance"].to_numpy(float), np.finfo(float).tiny),
        "Conflict, −log₁₀(1 − K)": -_log(1 - runs["conflict"].to_numpy(float), _TINY),
        "Misfit (deviations)": runs["misfit"].to_numpy(float),
    }
    figure = Figure(figsize=(10.5, 3.4), layout="constrained")
    for ax, (label, values) in zip(figure.subplots(1, 3), signals.items(), strict=True):
        edges = np.histogram_bin_edges(values[np.isfinite(values)].round(9), _BINS)
        for kind, flags in kinds.items():
            counts, _ = np.histogram(values[flags].round(9), edges)
            ax.stairs(100 * counts / flags.sum(), edges, **looks[kind])
        ax.set(xlabel=label, ylabel="Rows of that kind (%)")
        finish(ax)
    keys, names = [Line2D([], [], **look) for look in looks.values()], [KINDS[k] for k in kinds]
    style.legend(figure, keys, names, loc="outside lower center", ncols=len(keys))
    return with_title_and_legend(figure, f"{result.scenario.name} under {labels[strategy]}", None)


def _log(values: Floats, least: float) -> Floats:
    return np.asarray(np.log10(np.maximum(values, least)))
