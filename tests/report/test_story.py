import io
from dataclasses import replace

import numpy as np
import pytest
from rich.cells import cell_len
from rich.console import Console

from fusion_sim.experiment import ClassChange
from fusion_sim.fusion import Status
from fusion_sim.report import show, story


def shown(result, **options):
    console = Console(file=io.StringIO(), width=80, **options)
    show(result, console)
    return console.file.getvalue()


def words(text):
    return " ".join(text.split())


def with_timeline(run, **changes):
    return replace(run, timelines=(replace(run.timelines[0], **changes),))


def test_the_story_tells_every_turn_in_order(run):
    lines, left_out = story.story(run, run.timelines[0], limit=100)
    assert left_out == 0
    assert [(line.time, line.text) for line in lines] == [
        (2, "ruled out truck (mainly by radar)"),
        (3, "distrusting camera, at odds with the other sensors"),
        (3, "ruled out car"),  # not by the camera, which is distrusted
        (3, "one class left: tank, which is right"),
        (4, "truck came back"),
        (5, "trusting camera again"),
        (5, "ruled out truck (mainly by radar)"),
        (5, "one class left: tank, which is right"),
        (6, "the target became car; the estimate took 1 s to follow"),
        (7, "car came back"),
        (8, "ruled out tank (mainly by camera)"),
        (8, "one class left: car, which is right"),
        (8, "ends with car: right"),
    ]


def test_a_wrong_answer_is_called_wrong(run):
    text = words(shown(with_timeline(run, truth=("truck",) * 8)))
    assert "2 s ruled out truck, the true class" in text
    assert "one class left: tank, which is wrong" in text
    assert "ends with car: wrong, it is truck" in text


def test_a_change_that_is_never_followed(run):
    text = shown(with_timeline(run, changes=(ClassChange(6, "truck", None),)))
    assert "the target became truck; the estimate never followed" in text


def test_the_story_says_which_sensor_was_set_aside_when_and_why(run):
    run.timelines[0].status[1:3, 0], run.timelines[0].status[6:, 1] = Status.STUCK, Status.ERRATIC
    text = words(shown(run))
    assert "2 s set radar aside: stuck, repeating one look" in text
    assert "4 s using radar again" in text
    assert "7 s set camera aside: erratic, with looks that fit no class" in text


def test_a_sensor_that_the_strategy_leaves_out_is_not_called_distrusted(run):
    run.timelines[0].trust[:, 1] = run.timelines[0].sensor_gap[:, 1] = 0
    assert "distrusting" not in shown(run)


@pytest.mark.parametrize(("truth", "verdict"), [("bus", "right"), ("car", "wrong")])
def test_none_of_these_classes(run, truth, verdict):
    text = words(shown(with_timeline(run, truth=(truth,) * 8, unknown=np.arange(8) >= 6)))
    assert f'7 s "none of these classes", which is {verdict}' in text
    assert f'ends with "none of these classes": {verdict}' in text
    assert "8 s one class left" not in text


def test_an_undecided_run_is_not_called_right(run):
    text = shown(with_timeline(run, in_set=np.ones((8, 3), dtype=bool)))
    assert "ends undecided between tank, truck, car" in text
    assert "right" not in text


def test_total_conflict_reports_and_notes_are_shown(run):
    assert "total conflict" not in shown(run)
    text = words(shown(replace(run, metrics=run.metrics.assign(total_conflicts=2))))
    assert "in total conflict at 2 estimates" in text
    assert "radar 1,200 1,190 7 0 1 2" in text
    assert "Note: A note on made up." in text


def test_replaying_the_events_gives_the_set_at_every_step(make_run):
    run = make_run(classes=list("abcdef"), steps=300)
    (timeline,) = run.timelines
    kept = np.ones_like(timeline.in_set)
    for event in story.events(run, timeline):
        if event.kind in ("ruled_out", "came_back"):
            later = timeline.times >= event.time
            kept[later, run.classes.index(event.label)] = event.kind == "came_back"
    assert not kept.all()
    np.testing.assert_array_equal(kept, timeline.in_set)


def test_a_flickering_run_is_summarised_but_keeps_its_one_mistake(make_run):
    run = make_run(steps=2000)
    in_set = np.ones((2000, 3), dtype=bool)
    in_set[::2, 1] = False
    in_set[1501, 0] = False
    text = words(shown(with_timeline(run, in_set=in_set)))
    assert "1502 s ruled out tank, the true class" in text
    assert "and 1,998 more events" in text  # of 2,002, as each class goes and comes back once


def test_the_ranking_has_intervals_and_plain_verdicts(comparison):
    text = words(shown(comparison))
    assert "1 dempster 95.0% 85.0% 4.0% 12.0 s 1.20 93.5-96.5 84.0-86.0 3.5-4.5" in text
    assert text.index("1 dempster") < text.index("2 yager") < text.index("3 vote")
    assert "yager within the noise accuracy" in text
    assert "vote worse accuracy -6.0 points (-10.5 to -1.5)" in text
    assert "+4.0 s (+1.0 to +7.0)" in text
    assert "better" not in text
    assert "radar 70.0% 70.0% +0.0 (noise)" in text
    assert "camera 70.0% 70.0% -10.0 points" in text
    assert "truck 1 31 1" in text


def test_less_time_is_better(comparison):
    table = comparison.differences.query("metric == 'time_to_single'")
    flipped = table.assign(mean=-table["mean"], low=-table["high"], high=-table["low"])
    assert "vote better" in words(shown(replace(comparison, differences=flipped)))


def test_a_large_comparison_fits_eighty_columns_with_whole_numbers(make_comparison):
    strategies = [f"a_strategy_with_a_long_name_{i}" for i in range(12)]
    classes, sensors = [f"class {i}" for i in range(19)], [f"sensor {i}" for i in range(14)]
    text = shown(make_comparison(strategies, classes, sensors))
    assert max(map(cell_len, text.splitlines())) <= 80
    assert "93.5-96.5 84.0-86.0 3.5-4.5 11.0-13.0 1.15-1.25" in words(text)
    assert "…" not in text
    assert "Confusion" not in text


def test_a_sweep_has_a_row_per_point_and_strategy(make_sweep):
    text = words(shown(make_sweep({"fusion.risk": [0.01, 0.2]})))
    assert "0.01 dempster 95.0% 4.0% 12.0 s 1.20" in text
    assert "0.2 yager 90.5% 5.5% 15.0 s 1.35" in text
    assert "risk 5%" not in text


def test_names_are_not_markup_or_escape_codes(make_run, make_comparison):
    names = ("[red]x[/blue]", ":smile:", "a\x1b[2Jb")
    for result in (make_run(names, names, names, name=names[0]), make_comparison(*[names] * 3)):
        text = shown(result, force_terminal=True)
        assert "[red]x[/blue]" in text
        assert ":smile:" in text
        assert "\x1b[2J" not in text
