"""A strip above a comparison's curves that shows the true class, as the scenario declares it."""

from matplotlib.axes import Axes

from fusion_sim.report.figures import style
from fusion_sim.report.figures.style import FAINT, INK, MUTED, literal
from fusion_sim.scenario import RANDOM, Scenario, Target
from fusion_sim.scenario.target import bounds, middle

MOST_TARGETS = 3
_HEIGHT = 0.07  # of one target's strip, as a share of the panel's


def draw_true_class(ax: Axes, scenario: Scenario) -> None:
    """Nothing for a replay, for many targets, or where the class is drawn once for each run."""
    targets = scenario.targets
    is_telling = any(target.changes or target.label != RANDOM for target in targets)
    if scenario.is_replay or len(targets) > MOST_TARGETS or not is_telling:
        return
    strip = ax.inset_axes((0, 1.02, 1, _HEIGHT * len(targets)), sharex=ax)
    strip.set_axis_off()
    limits = ax.get_xlim()
    for place, target in enumerate(targets):
        for index, (name, start, end) in enumerate(spells(target, scenario)):
            start, end = max(start, limits[0]), min(end, limits[1])
            if start >= end:
                continue
            shade = "#c8c8c8" if index % 2 else FAINT
            strip.barh(place, end - start, 0.9, start, color=shade)
            room = max(round(50 * (end - start) / (limits[1] - limits[0])), 3)
            look = {"ha": "center", "va": "center", "size": style.SMALL, "color": INK}
            strip.text((start + end) / 2, place, literal(name, room), look)
            if index and len(targets) == 1:
                ax.axvline(start, color=MUTED, linewidth=0.6, linestyle=":", zorder=1)
    strip.set(xlim=limits, ylim=(len(targets) - 0.5, -0.5))
    style.with_fonts(strip.texts)


def spells(target: Target, scenario: Scenario) -> list[tuple[str, float, float]]:
    """Each class with its start and end on the curves' clock. A drawn time stands at its mean."""
    zero = middle(target.appears) if scenario.curves_from == "appearance" else 0
    last = (scenario.duration or 0) if target.leaves is None else middle(target.leaves)
    names = ["any class" if target.label == RANDOM else target.label]
    for change in target.changes:
        name, (first, latest) = change.label, bounds(change.time)
        name = "another class" if name == RANDOM else name
        names.append(name if first == latest else f"{name} (from {first:g} to {latest:g} s)")
    edges = [middle(target.appears), *(middle(change.time) for change in target.changes), last]
    edges = [min(max(edge, edges[0]), last) - zero for edge in edges]
    return list(zip(names, edges, edges[1:], strict=False))
