import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len
from rich.console import Console

from fusion_sim import with_values
from fusion_sim.experiment import ClassChange
from fusion_sim.fusion import Status
from fusion_sim.report import show, story


def shown(result, details=False, **options):
    console = Console(file=io.StringIO(), width=80, **options)
    show(result, console, details=details)
    return console.file.getvalue()


def words(text):
    return " ".join(text.split())


def with_timeline(run, **changes):
    return replace(run, timelines=(replace(run.timelines[0], **changes),))


def test_the_story_tells_each_turn_once_and_in_order(run):
    lines, left_out = story.story(run, run.timelines[0], limit=100)
    assert left_out == 0
    assert [(line.time, line.text) for line in lines] == [
        (2, "ruled out truck (mainly by radar); again at 5 s"),
        (3, "distrusting camera, at odds with the other sensors"),
        (3, "ruled out car"),  # not by the camera, which is distrusted
        (3, "one class left: tank, which is right; again at 5 s"),
        (4, "truck came back"),
        (5, "trusting camera again"),
        (6, "the target became car; the estimate took 1 s to follow"),
        (7, "car came back"),
        (8, "ruled out tank (mainly by camera)"),
        (8, "settles on car: right"),
    ]


def test_a_wrong_answer_is_called_wrong(run):
    text = words(shown(with_timeline(run, truth=("truck",) * 8)))
    assert "2 s ruled out truck, the true class" in text
    assert "one class left: tank, which is wrong" in text
    assert "settles on car: wrong, it is truck" in text


def test_an_answer_that_the_truth_has_left_behind_is_judged_at_the_end(run):
    in_set = np.tile([True, False, False], (8, 1))
    text = words(shown(with_timeline(run, in_set=in_set)))
    assert "1 s one class left: tank, which is right" in text
    assert "8 s ends with tank: wrong, it is car" in text


def test_a_story_that_is_cut_keeps_its_mistake_and_its_ending(run):
    timeline = replace(run.timelines[0], truth=("truck",) * 8)
    lines, left_out = story.story(run, timeline, limit=2)
    assert [(line.time, line.tone) for line in lines] == [(2, "wrong"), (8, "wrong")]
    assert left_out == len(story.events(run, timeline)) - 3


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
    assert f'7 s settles on "none of these classes": {verdict}' in text
    assert text.count("none of these classes") == 1
    assert "8 s one class left" not in text


def test_an_undecided_run_is_not_called_right(run):
    text = shown(with_timeline(run, in_set=np.ones((8, 3), dtype=bool)))
    assert "ends undecided between tank, truck, car" in text
    assert "right" not in text


def test_total_conflict_reports_and_notes_are_shown(run):
    assert "total conflict" not in shown(run)
    text = words(shown(replace(run, metrics=run.metrics.assign(total_conflicts=2))))
    assert "in total conflict at 2 estimates" in text
    assert "Reports lost or dropped: 7 of 1,200 from radar" in text
    assert "radar 1,200 1,190 7 0 1 2" in words(shown(run, details=True))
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
    assert "1 s ruled out truck (mainly by camera); 999 more times, last at 1999 s" in text


def test_the_ranking_has_intervals_and_plain_verdicts(comparison):
    text = words(shown(comparison, details=True))
    assert "1 dempster 95.0% 85.0% 4.0% 12.0 s 1.20 93.5-96.5 84.0-86.0 3.5-4.5" in text
    assert text.index("1 dempster") < text.index("2 yager") < text.index("3 vote")
    assert "yager within the noise accuracy" in text
    assert "vote worse accuracy -6.0 points (-10.5 to -1.5)" in text
    assert "+4.0 s (+1.0 to +7.0)" in text
    assert "better" not in text.split("Paired difference")[1]
    alone, left_out = text.split("worth: alone")[1].split("worth: left out")
    assert "radar 70.0% 70.0%" in alone and "camera 70.0% 70.0%" in alone
    assert "radar +0.0 (noise)" in left_out and "camera -10.0 points" in left_out
    assert "truck 1 31 1" in text


def test_less_time_is_better(comparison):
    table = comparison.differences.query("metric == 'time_to_single'")
    flipped = table.assign(mean=-table["mean"], low=-table["high"], high=-table["low"])
    assert "vote better" in words(shown(replace(comparison, differences=flipped), details=True))


def test_a_large_comparison_fits_eighty_columns_with_whole_numbers(make_comparison):
    strategies = [f"a_strategy_with_a_long_name_{i}" for i in range(12)]
    classes, sensors = [f"class {i}" for i in range(19)], [f"sensor {i}" for i in range(14)]
    text = shown(make_comparison(strategies, classes, sensors), details=True)
    assert max(map(cell_len, text.splitlines())) <= 80
    assert "93.5-96.5 84.0-86.0 3.5-4.5 11.0-13.0 1.15-1.25" in words(text)
    assert "…" not in text
    assert "Confusion" not in text


def test_a_sweep_has_a_row_per_point_and_strategy(make_sweep):
    text = words(shown(make_sweep({"fusion.risk": [0.01, 0.2]}), details=True))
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


def test_a_comparison_takes_one_screen_and_the_oracle_has_no_rank(make_comparison):
    comparison = make_comparison(("oracle", "dempster", "vote", "yager", "pcr6", "textbook"))
    scenario = with_values(comparison.scenario, {"strategies": list(comparison.ranking)})
    lines = [words(line) for line in shown(replace(comparison, scenario=scenario)).splitlines()]
    assert len(lines) <= 24
    header = lines.index("Strategy Promise Time to single Class lost Accuracy")
    assert lines[header + 2] == "1 dempster kept 14.0 s 5.0% 92.0%"
    assert lines[header + 7] == "oracle (limit) kept 12.0 s 4.0% 95.0%"


def test_what_needs_attention_in_a_comparison(comparison):
    classes = comparison.by_class.set_index(["strategy", "class", "metric"]).sort_index()
    classes.loc["vote", "car", "true_class_lost"] = [0.3, 0.2, 0.4]
    classes.loc["vote", "tank", "true_class_lost"] = [0.5, 0.1, 0.9]  # from too few to be sure
    classes.loc["dempster", "truck", "true_class_lost"] = [0.06, 0.03, 0.09]
    any_lost = pd.DataFrame([{"strategy": "dempster", "metric": "any_lost", "mean": 0.11}])
    asked = {"requirement": "early", "verdict": ["met", "missed"], "mean": [0.95, 0.4]}
    asked |= {"probability": 0.9, "targets": 100, "missed_for": "", "false_ever": np.nan}
    asked |= {"weakest_mean": 0.95, "condition": "", "low": [0.91, 0.3], "high": [0.98, 0.5]}
    early = {"name": "early", "declare": "car", "within": 3, "probability": 0.9}
    one_target = replace(
        comparison,
        scenario=with_values(comparison.scenario, {"requirements": [early]}),
        by_class=classes.reset_index(),
        metrics=pd.concat([comparison.metrics, any_lost]),
        promise=comparison.promise.assign(verdict=["kept", "kept", "broken"]),
        requirements=pd.DataFrame({"strategy": ["dempster", "vote"], **asked}),
    )
    text = words(shown(one_target))
    assert "vote breaks the promise: 30.0% lost for class car." in text
    assert "dempster loses class truck most: 6.0% (95% interval 3.0-9.0)." in text
    assert "Requirement early is met under dempster (95.0%); missed under vote (40.0%)." in text
    assert "11.0% of runs" not in text
    delay = any_lost.assign(metric="change_delay")
    changing = replace(one_target, metrics=pd.concat([one_target.metrics, delay]))
    assert "truck most: 6.0% of its stretches" in words(shown(changing))
    two_targets = replace(one_target, runs=comparison.runs.assign(target=["one", "two"] * 3))
    assert "dempster loses some class in 11.0% of runs" in words(shown(two_targets))


def test_a_long_sweep_is_cut_and_says_so(make_sweep):
    text = shown(make_sweep({"fusion.risk": np.arange(1, 22) / 100}))
    assert len(text.splitlines()) <= 26
    assert "The first 16 of 42 rows." in text


def test_many_targets_get_a_line_each_and_no_mistake_is_cut(make_run):
    run = make_run(targets=[f"t{index}" for index in range(30)])
    for timeline in run.timelines:
        timeline.in_set[:] = np.array(run.classes) == timeline.truth[0]
    run.timelines[29].in_set[3] = [True, False, False]
    text = shown(run)
    assert len(text.splitlines()) <= 28
    assert "t29 (truth: car) 34 s settles on car: right; its class was lost at 33 s" in words(text)
