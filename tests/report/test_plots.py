import io
import itertools
import shutil
import subprocess
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from fusion_sim import report, with_values
from fusion_sim.report.figures import style

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def ax():
    return Figure().subplots()


def spans(collection):
    """The row, start and end of each bar."""
    boxes = [path.get_extents() for path in collection.get_paths()]
    return [(round((box.y0 + box.y1) / 2), box.x0, box.x1) for box in boxes]


def svg_of(figure):
    text = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(text, format="svg")
    return text.getvalue()


def test_bands_run_from_belief_to_plausibility(ax, run):
    assert report.plot_beliefs(ax, run) is ax
    timeline = run.timelines[0]
    for index, band in enumerate(ax.collections[0].get_paths()):
        np.testing.assert_allclose(band.vertices[:8, 1], timeline.belief[:, index])
        np.testing.assert_allclose(band.vertices[15:7:-1, 1], timeline.plausibility[:, index])
        np.testing.assert_allclose(ax.lines[index].get_ydata(), timeline.probability[:, index])


def test_a_class_that_stays_past_its_margin_is_shaded_until_it_goes(ax, run):
    (timeline,) = run.timelines
    gap = np.zeros_like(timeline.gap)
    gap[:, 1] = timeline.times
    for goes_at, shaded in ((4, []), (7, [(4, 7, 3, 7)])):
        late = replace(run, timelines=(replace(timeline, gap=gap, in_set=gap < goes_at),))
        shades = report.plot_gaps(ax, late).collections[2:]
        boxes = [path.get_extents() for each in shades for path in each.get_paths()]
        assert [(box.x0, box.x1, box.y0, box.y1) for box in boxes] == shaded
        keys = [text.get_text() for text in report.timeline_figure(late).legends[0].texts]
        assert ("margin widened" in keys) == bool(shaded)
        ax.clear()


def test_a_gap_is_marked_where_it_passes_its_own_margin(ax, run):
    assert report.plot_gaps(ax, replace(run, thresholds=np.array([3, 3.5, np.inf]))) is ax
    truck, (_, margins) = ax.lines[1], ax.collections
    np.testing.assert_array_equal(truck.get_ydata(), [1, 4, np.nan, 2, 6, *[np.nan] * 3])
    assert truck.get_markevery() == [1, 4]
    assert [set(each.reshape(-1, 2)[:, 1]) for each in margins.get_segments()] == [
        {3},
        {3.5},
        set(),
    ]
    assert ax.get_ylim()[0] == pytest.approx(1.4 * 3.5)


def test_a_class_that_goes_below_the_panel_is_marked_on_its_floor(ax, run):
    report.plot_gaps(ax, replace(run, thresholds=np.full(3, 3.0)))
    floor = ax.get_ylim()[0]
    marks = [line.get_xydata().tolist() for line in ax.lines[len(run.classes) :]]
    assert marks == [[[8, floor]], [[5, floor]], [[3, floor]]]


def test_votes_are_called_votes(ax, run, comparison):
    assert "Votes" in report.plot_gaps(ax, replace(run, strategy="vote")).get_ylabel()
    assert "share of the votes" in report.curves_figure(comparison).get_suptitle()


def test_injected_faults_lie_along_their_sensors_row(ax, run):
    faults = [{"kind": "spoof", "as": "car", "start": 5}, {"kind": "outage", "start": 9}]
    scenario = with_values(run.scenario, {"sensors.camera.faults": faults})
    report.plot_sensors(ax, replace(run, scenario=scenario))
    (line,), (name,) = ax.lines, ax.texts  # the outage comes after the last estimate
    assert list(line.get_xdata()) == [5, 8.5] and round(line.get_ydata()[0]) == 1
    assert name.get_text() == "spoof as car"


def test_bars_are_the_spells_in_the_set_and_the_line_is_the_truth(ax, run):
    assert report.plot_hypothesis_set(ax, run, "one") is ax
    assert spans(ax.collections[0]) == [(0, 1, 8), (1, 1, 2), (1, 4, 5), (2, 1, 3), (2, 7, 8.5)]
    assert ax.lines[-1].get_xydata().tolist() == [[1, 0], [6, 0], [6, 2], [8.5, 2]]


def test_a_truth_outside_the_classes_gets_a_row(ax, run):
    stranger = replace(run.timelines[0], truth=("bus",) * 8, unknown=np.arange(8) >= 6)
    report.plot_hypothesis_set(ax, replace(run, timelines=(stranger,)))
    assert ax.get_yticklabels()[-1].get_text() == "none of these"
    assert spans(ax.collections[0])[-1] == (3, 7, 8.5)
    assert set(ax.lines[-1].get_ydata()) == {3}


def test_sensors_show_what_they_favoured_and_when_they_were_distrusted(ax, run):
    run.timelines[0].status[1:3, 0], run.timelines[0].status[5:7, 1] = 1, 2
    assert report.plot_sensors(ax, run) is ax
    in_use, *doubts, _, _, truck, car = ax.collections
    assert spans(in_use) == [(0, 1, 2), (0, 4, 8.5), (1, 1, 3), (1, 5, 6), (1, 8, 8.5)]
    assert [spans(each) for each in doubts] == [[(1, 3, 5)], [(0, 2, 4)], [(1, 6, 8)], []]
    # A report against one class favours the other two alike, and both are marked.
    assert truck.get_offsets().tolist() == [[4, 0], [1, 1.175], [3, 1.175]]
    assert car.get_offsets().tolist() == [[1, 0.175], [2, 0.175], [5, 0.175], [7, 1], [8, 1]]


def test_a_long_run_keeps_a_one_step_peak_of_conflict(ax, make_run):
    run = make_run(steps=10_000)
    run.timelines[0].conflict[:] = np.arange(10_000) == 4321
    assert report.plot_conflict(ax, run) is ax
    assert len(ax.lines[0].get_ydata()) <= 1000
    assert ax.lines[0].get_ydata().max() == 1


@pytest.mark.parametrize(("ruled_out", "scale"), [(10, "log"), (700, "linear")])
def test_time_is_logarithmic_when_a_long_run_is_decided_early(ax, make_run, ruled_out, scale):
    run = make_run(steps=1000)
    run.timelines[0].in_set[:] = True
    run.timelines[0].in_set[ruled_out:, 1:] = False
    assert report.plot_beliefs(ax, run).get_xscale() == scale


def test_names_do_not_collide_or_leave_a_crowded_figure(make_run):
    classes = [f"a rather long class name, number {i}" for i in range(19)]
    run = make_run(classes, [f"sensor {i}" for i in range(14)], ["one", "two"], steps=200)
    figure = report.timeline_figure(run)
    renderer = FigureCanvasAgg(figure).get_renderer()
    texts = [text for ax in figure.axes for text in [*ax.get_yticklabels(), ax.yaxis.label]]
    boxes = [text.get_window_extent(renderer) for text in [*texts, *figure.texts]]
    assert len(boxes) > 2 * (19 + 14)
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)


def test_no_two_of_nineteen_classes_look_alike():
    assert len({(style.colour(index), style.marker(index)) for index in range(19)}) == 19


def test_comparison_panels_draw_the_measured_values(comparison):
    accuracy, size, speed = report.comparison_figure(comparison).axes
    assert accuracy.lines[1].get_xydata()[9] == pytest.approx([10, 82])
    assert size.lines[0].get_xydata()[1] == pytest.approx([2, 2])
    point, _, (across, up) = speed.containers[2]
    assert point.get_xydata()[0] == pytest.approx([6, 16])
    assert across.get_segments()[0][:, 0] == pytest.approx([5.5, 6.5])
    assert up.get_segments()[0][:, 1] == pytest.approx([15, 17])


def test_the_oracle_is_a_dashed_limit_and_the_others_keep_their_colours(make_comparison):
    comparison = make_comparison(("oracle", "vote", "dempster"))
    scenario = with_values(comparison.scenario, {"strategies": list(comparison.ranking)})
    accuracy, _, speed = report.comparison_figure(replace(comparison, scenario=scenario)).axes
    vote, _, limit = accuracy.lines
    assert (limit.get_label(), limit.get_linestyle()) == ("oracle (limit)", "--")
    assert len(speed.containers) == 2
    other = report.plot_curves(Figure().subplots(), make_comparison(("yager", "mine", "vote")))
    assert other.lines[2].get_color() == vote.get_color()


@pytest.mark.parametrize(
    ("metric", "means", "half", "expected"),
    [
        ("accuracy", [1, 1], 0, (90, 100)),
        ("accuracy", [0.5, 0.6], 0.3, (0, 100)),
        ("true_class_lost", [0.04, 0.05], 0.03, (0, 18)),
        ("total_conflicts", [0, 0], 0, (0, 0.2)),
        ("final_set_size", [2.9, 3], 0.5, (1, 3)),
        ("time_to_single", [10, 10.1], np.nan, (0, 10.1)),
    ],
)
def test_a_scale_is_possible_and_longer_than_the_noise(
    ax, make_sweep, metric, means, half, expected
):
    sweep, means = make_sweep({"a": [1, 2], "b": [1]}, ["vote"]), np.array(means)
    table = sweep.table.query("metric == 'accuracy'")
    table = table.assign(metric=metric, mean=means, low=means - half, high=means + half)
    report.plot_heat_map(ax, replace(sweep, table=table), metric)
    assert ax.images[0].get_clim() == pytest.approx(expected)


def test_a_sweep_curve_is_in_order_of_value(ax, make_sweep):
    assert report.plot_sweep(ax, make_sweep({"library": [100, 1, 10]}), "time_to_single") is ax
    assert ax.lines[0].get_xydata().tolist() == [[1, 14], [10, 16], [100, 12]]
    assert ax.get_xscale() == "log"


def test_a_heat_map_has_the_first_key_across(ax, make_sweep):
    sweep = make_sweep({"a": [1, 2, 3], "b": ["x", "y"], "c": [[1, 2]]})
    assert report.plot_heat_map(ax, sweep, "time_to_single", "yager", at={"c": [1, 2]}) is ax
    assert ax.images[0].get_array().tolist() == [[13, 17, 21], [15, 19, 23]]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x", "y"]


def test_three_keys_give_a_row_for_each_setting_of_the_last_two(make_sweep):
    figure = report.sweep_figure(make_sweep({"a": [1, 2], "b": ["x", "y"], "c": [0.5]}))
    assert [ax.get_title() for ax in figure.axes[::4]] == ["b = x\nc = 0.5", "b = y\nc = 0.5"]
    assert figure.axes[4].lines[0].get_ydata() == pytest.approx([92, 86])


def test_wrong_arguments_name_what_there_is(ax, run, comparison, make_sweep):
    sweep = make_sweep({"a": [1], "b": [2]})
    with pytest.raises(ValueError, match="no target 'two'; it has one"):
        report.plot_beliefs(ax, run, "two")
    with pytest.raises(ValueError, match="accuracy, set_size"):
        report.plot_curves(ax, comparison, "brier")
    with pytest.raises(ValueError, match="all but 1 of the sweep's keys: a, b"):
        report.plot_sweep(ax, sweep)
    with pytest.raises(ValueError, match="no b 3"):
        report.plot_sweep(ax, sweep, at={"b": 3})
    with pytest.raises(ValueError, match="it has dempster, yager"):
        report.plot_heat_map(ax, sweep, strategy="vote")


def test_names_are_drawn_as_typed_and_settings_are_untouched(make_run, make_comparison, make_sweep):
    names = (r"$\frac$", "_hidden")
    before = dict(dict.items(mpl.rcParams))
    figures = [
        report.timeline_figure(make_run(names, names, names[:1], name=names[0])),
        report.comparison_figure(make_comparison(names, name=names[0])),
        report.sweep_figure(make_sweep({names[0]: names, "b": names}, names[:1])),
    ]
    assert dict(dict.items(mpl.rcParams)) == before
    for figure in figures:
        drawn = svg_of(figure)
        assert all(f">{name}</text>" in drawn for name in names)


def test_chinese_names_find_their_font(make_run, make_comparison):
    lister = shutil.which("fc-list")
    if not lister or not subprocess.run([lister, ":lang=zh-cn"], capture_output=True).stdout:
        pytest.skip("no Chinese font is installed")
    names = ("坦克", "卡车")
    # Matplotlib warns of each glyph that it lacks, and warnings are errors here.
    for figure in (
        report.timeline_figure(make_run(names, names, names[:1], name="场景")),
        report.comparison_figure(make_comparison(names, name="场景")),
    ):
        figure.savefig(io.BytesIO(), format="pdf")
        assert "卡车" in svg_of(figure)
