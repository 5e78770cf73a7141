"""New recordings in full detail, as a run whose targets are their episodes: `recognise`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fusion_sim.core.arrays import Integers
from fusion_sim.core.clock import NEVER
from fusion_sim.experiment.results import Run, Timeline
from fusion_sim.experiment.runs.one_run import thresholds_of
from fusion_sim.experiment.runs.recorder import Recorder, class_changes
from fusion_sim.experiment.runs.segments import segments
from fusion_sim.experiment.runs.tracks import tracks_table
from fusion_sim.experiment.scoring.judge import Judge
from fusion_sim.experiment.scoring.metrics import METRICS, measured
from fusion_sim.experiment.studies.tabulation import accounts, as_table
from fusion_sim.fusion import TOTAL_CONFLICT
from fusion_sim.live import LiveRecogniser
from fusion_sim.recogniser.hindsight import Hindsight
from fusion_sim.recogniser.playback import Playback
from fusion_sim.recogniser.recognition import Recognition, Recordings
from fusion_sim.recogniser.scan_playback import TrackPlayback
from fusion_sim.scenario import Scenario
from fusion_sim.scenes.tally import Rows
from fusion_sim.world.course import Course

_THERE_THROUGHOUT = Course(np.zeros(1, np.int64), np.full(1, NEVER), None, np.zeros(1))


def recognise(live: LiveRecogniser, recordings: Recordings) -> Run:
    """What `live.recognise` finds, as a result to `show` and to `save`.

    Each timeline also has its `segments`. If the recordings have labels, the result has `scores`.

    Parameters
    ----------
    live : from `calibrate` or `load_recogniser`.
    recordings : a path, a pattern or a data frame; a list of them; or a dict of them by sensor.
    """
    recognition, centre, trained = live.read(recordings), live.centre, live.provenance
    assert trained is not None
    scenario = trained.scenario
    sensors = tuple(dict.fromkeys([*live.sensors, *centre.sensors]))  # and any that are joined
    played = [_played(recognition, each, scenario, sensors) for each in recognition.episodes]
    timelines, counts, fates = zip(*played, strict=True)
    stretches = _stretches(counts, timelines, scenario)
    return Run(
        scenario=scenario,
        strategy=trained.strategy,
        number=None,
        episode=None,
        classes=tuple(centre.frame.classes),
        sensors=sensors,
        timelines=timelines,
        thresholds=thresholds_of(centre),
        metrics=_with_the_unlabelled(stretches, timelines),
        reports=accounts(live.sensors, np.sum(fates, axis=0)),
        calibration=trained.calibration,
        notes=recognition.notes,  # `train` has given those on training
        scores=_scores(stretches, timelines, scenario),
        tracks=_tracks(recognition.episodes, timelines, scenario.classes),
    )


def _tracks(
    episodes: Sequence[Playback], timelines: Sequence[Timeline], classes: Sequence[str]
) -> pd.DataFrame:
    tables = [
        tracks_table(episode.picture, episode.name, timeline.in_set, classes)
        for episode, timeline in zip(episodes, timelines, strict=True)
        if isinstance(episode, TrackPlayback)
    ]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _played(
    recognition: Recognition, episode: Playback, scenario: Scenario, sensors: Sequence[str]
) -> tuple[Timeline, Rows, Integers]:
    """An episode's timeline, a judge's counts on its labelled stretches, and its reports' fates."""
    labels, hindsight = recognition.labels, Hindsight(recognition.recogniser, episode)
    recorder = Recorder(scenario.classes, sensors, scenario.category_classes)
    judge = Judge(scenario.model_copy(update={"requirements": []}), [_THERE_THROUGHOUT])
    for step in recognition.steps(episode):
        recorder.add(step)
        hindsight.add(step)
        judge.add(step.scene, step.findings)
    (timeline,), counts = recorder.timelines([episode.name], labels), judge.rows()
    timeline = replace(
        timeline,
        positions=episode.picture.position if isinstance(episode, TrackPlayback) else None,
        hindsight=hindsight.probabilities(),
        changes=class_changes(counts, labels, range(len(counts["track"]))),
    )
    return replace(timeline, segments=segments(timeline, scenario.classes)), counts, recorder.fates


def _stretches(
    counts: Sequence[Rows], timelines: Sequence[Timeline], scenario: Scenario
) -> pd.DataFrame:
    """The metrics of each labelled stretch. An episode counts as a run, as in a replay."""
    episode = np.arange(len(counts)).repeat([len(each["track"]) for each in counts])
    if not len(episode):
        return pd.DataFrame()
    joined = {name: np.concatenate([each[name] for each in counts]) for name in counts[0]}
    joined |= {"run": episode, "track": episode, "target": np.zeros_like(episode)}
    rows = measured(joined, scenario, stretches=True)
    names = [timelines[number].target for number in episode.tolist()]
    table = as_table(rows, scenario).drop(columns="run")
    return table.assign(target=names, estimates=rows["estimates"].astype(int))


def _with_the_unlabelled(stretches: pd.DataFrame, timelines: Sequence[Timeline]) -> pd.DataFrame:
    """An episode with no label gets one row, with the one metric that needs none."""
    unlabelled = pd.DataFrame(
        [
            (each.target, "", np.sum(each.conflict >= TOTAL_CONFLICT))
            for each in timelines
            if not any(each.truth)
        ],
        columns=["target", "truth", "total_conflicts"],
    )
    return pd.concat([each for each in (stretches, unlabelled) if len(each)], ignore_index=True)


def _scores(
    stretches: pd.DataFrame, timelines: Sequence[Timeline], scenario: Scenario
) -> dict[str, float]:
    """The means that a comparison gives for a replay, and the step accuracy of the segments."""
    scores = {name: float(stretches[name].mean()) for name in METRICS if name in stretches}
    if "step_accuracy" not in scores:
        return scores
    estimates = stretches["estimates"]
    scores["any_lost"] = float(stretches.groupby("target")["any_lost"].max().mean())
    if scores["never_single"] == 1:
        scores["time_to_single"] = np.nan  # the length of the recordings is no answer
    # Where classes change it is a share of the time, and otherwise a mean over the episodes.
    changes_class = any(each.changes for each in timelines)
    weights = estimates if changes_class else estimates > 0
    right = np.concatenate([_right_in_hindsight(each, scenario.classes) for each in timelines])
    of_stretches = np.diff(np.append(0, right.cumsum())[estimates.cumsum()], prepend=0)
    for name, shares in {
        "step_accuracy": stretches["step_accuracy"],
        "hindsight_accuracy": of_stretches / estimates,
    }.items():
        scores[name] = float((shares * weights).sum() / weights.sum())
    return scores


def _right_in_hindsight(timeline: Timeline, classes: Sequence[str]) -> Integers:
    """For each estimate whose label is one of the classes, whether its segment is of that class."""
    truth, answers = np.array(timeline.truth, object), np.full(len(timeline.times), None)
    for segment in timeline.segments:
        answers[segment.steps] = segment.label
    return np.asarray((answers == truth)[pd.Index(truth).isin(classes)], np.int64)
