"""New recordings in full detail, as a run whose targets are their episodes: `recognise`."""

import numpy as np
import pandas as pd

from fusion_sim.experiment.results import Run, Timeline
from fusion_sim.experiment.runs.recorder import Recorder
from fusion_sim.experiment.studies.tabulation import accounts
from fusion_sim.fusion import TOTAL_CONFLICT
from fusion_sim.live import LiveRecogniser
from fusion_sim.recogniser.recognition import Recordings


def recognise(live: LiveRecogniser, recordings: Recordings) -> Run:
    """What `live.recognise` finds, as a result to `show` and to `save`.

    Parameters
    ----------
    live : from `calibrate` or `load_recogniser`.
    recordings : a path, a pattern or a data frame; a list of them; or a dict of them by sensor.
    """
    recognition, centre, trained = live.read(recordings), live.centre, live.provenance
    assert trained is not None
    classes, sensors = tuple(centre.frame.classes), tuple(live.sensors)
    timelines: list[Timeline] = []
    fates = []
    for episode in recognition.episodes:
        recorder = Recorder(classes, sensors, trained.scenario.category_classes)
        for step in recognition.steps(episode):
            recorder.add(step)
        timelines += recorder.timelines([episode.name], classes)
        fates.append(recorder.fates)
    conflicts = [(each.target, "", np.sum(each.conflict >= TOTAL_CONFLICT)) for each in timelines]
    return Run(
        scenario=trained.scenario,
        strategy=trained.strategy,
        number=None,
        episode=None,
        classes=classes,
        sensors=sensors,
        timelines=tuple(timelines),
        thresholds=None if centre.set_rule.expects_a_liar else np.asarray(centre.margins)[0],
        metrics=pd.DataFrame(conflicts, columns=["target", "truth", "total_conflicts"]),
        reports=accounts(sensors, np.sum(fates, axis=0)),
        calibration=trained.calibration,
        notes=(*recognition.notes, *live.notes),
    )
