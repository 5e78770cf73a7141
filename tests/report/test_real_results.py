"""Reports of what the simulation really returns, including its odd cases."""

import io
import json

import pandas as pd
import pytest
from rich.console import Console

from fusion_sim import InputError, experiment, load_scenario
from fusion_sim.report import save, show

pytestmark = pytest.mark.filterwarnings("error")


def scenario(label, **target):
    features = {"mean": {"near": [0], "far": [2], "odd": [12]}}
    return load_scenario(
        {
            "duration": 12,
            "classes": ["near", "far"],
            "unknown_classes": ["odd"],
            "targets": [{"name": "one", "class": label, **target}],
            "sensors": [{"name": name, "features": features, "library": 30} for name in "ab"],
            "fusion": {"risk": 0.2, "false_alarm": 0.2, "calibration_runs": 40},
        }
    )


def reported(result, folder):
    save(result, folder)
    console = Console(file=io.StringIO(), width=80)
    show(result, console)
    return console.file.getvalue()


def test_the_story_agrees_with_the_metrics_and_the_csv(tmp_path):
    changing = scenario(label="near", changes=[{"time": 4.5, "class": "far"}])
    text = reported(experiment.run(changing, "best_sensor", jobs=1), tmp_path)
    target = json.loads((tmp_path / "summary.json").read_text("utf-8"))["targets"]["one"]
    first = {event["kind"]: event for event in reversed(target["events"])}
    assert first["single"]["time"] == target["metrics"]["time_to_single"]
    assert first["class_changed"]["delay"] == pytest.approx(target["metrics"]["change_delay"])
    table = pd.read_csv(tmp_path / "timeline.csv")
    assert list(table.query("time == 12 and in_set == 1")["class"]) == target["final_set"]
    assert "distrusting" not in text


def test_a_comparison_in_which_no_target_is_of_a_known_class(tmp_path):
    result = experiment.compare(scenario(label="odd"), ["dempster", "vote"], runs=10, jobs=1)
    assert "Unknown found" in reported(result, tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text("utf-8"))
    assert "accuracy" not in summary["strategies"]["dempster"]
    assert summary["strategies"]["dempster"]["unknown_detected"]["mean"] > 0.5


def test_save_keeps_the_scenario_that_an_earlier_save_wrote_if_it_is_the_input(small, tmp_path):
    save(experiment.run(small(), jobs=1), tmp_path, figure_formats=())
    scenario = tmp_path / "scenario.yaml"
    before = scenario.read_bytes()
    with pytest.raises(InputError, match="is an input"):
        save(experiment.run(scenario, seed=5, jobs=1), tmp_path, figure_formats=())
    assert scenario.read_bytes() == before
