import json
import shutil
from pathlib import Path

import pytest

from fusion_sim import InputError, compare, sweep_result, with_values
from fusion_sim.experiment.studies import identity

RELEASED = Path(__file__).parents[1] / "released"
SCENARIO = RELEASED / "small.yaml"
STRATEGIES = ["dempster", "vote"]


def study(folder, scenario=SCENARIO, strategies=STRATEGIES, runs=6, **options):
    return compare(scenario, strategies, runs, jobs=1, checkpoint=folder, **options)


def redone(result):
    return any("made again" in note for note in result.notes)


@pytest.fixture
def released(tmp_path):
    return lambda name: shutil.copytree(RELEASED / name / ".checkpoint", tmp_path / name)


def test_a_checkpoint_of_the_first_version_is_recognised_and_its_runs_made_again(released):
    folder = released("compare")
    for change, cause in [
        ({"scenario": with_values(SCENARIO, {"duration": 5})}, "scenario"),
        ({"seed": 4}, "seed"),
        ({"runs": 7}, "number of runs"),
        ({"strategies": ["dempster"]}, "choice of strategies"),
    ]:
        with pytest.raises(InputError, match=f"the {cause} changed"):
            study(folder, **change)
    resumed = study(folder)
    assert redone(resumed) and resumed.runs.equals(study(None).runs)
    assert not redone(study(folder, progress=lambda *at: pytest.fail(f"worked on {at}")))


def test_keys_and_defaults_that_came_later_are_no_change(released):
    folder = released("compare")
    record = json.loads((folder / "study.json").read_text())
    record["scenario"] = record["scenario"].replace("  detection: 1.0\n", "")
    record["scenario"] = record["scenario"].replace("false_alarm: 0.01", "false_alarm: 0.02")
    (folder / "study.json").write_text(json.dumps(record))
    assert redone(study(folder))


def test_a_sweep_of_the_first_version_resumes_on_its_own_grid(released):
    options = {"runs": 6, "jobs": 1, "checkpoint": released("sweep")}
    with pytest.raises(InputError, match="the grid changed"):
        sweep_result(SCENARIO, {"duration": ["2", "4"]}, **options)
    assert redone(sweep_result(SCENARIO, {"duration": ["2", "3"]}, **options))


def test_runs_made_with_another_numpy_are_made_again(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(identity, "versions", lambda: {"numpy": "1.0"})
        study(tmp_path)
    seen = []
    assert redone(study(tmp_path, progress=lambda *at: seen.append(at)))
    assert ("Running", 0, 6) in seen


def test_the_files_of_another_study_are_not_adopted(tmp_path):
    own = study(tmp_path / "own")
    other = study(tmp_path / "other", seed=4)
    for name in ("block-0.npz", "fold-0.json"):
        shutil.copy(tmp_path / "other" / name, tmp_path / "own")
    resumed = study(tmp_path / "own")
    assert resumed.runs.equals(own.runs) and not resumed.runs.equals(other.runs)
    assert resumed.calibration == own.calibration != other.calibration


def test_a_checkpoint_in_use_is_refused(tmp_path):
    with pytest.raises(InputError, match="in use"):
        study(tmp_path, progress=lambda *_: study(tmp_path, resume=False))


@pytest.mark.parametrize("name", ["study.json", "fold-0.json", "block-3.npz"])
def test_a_file_of_the_users_is_not_cleared_away(tmp_path, name):
    (tmp_path / name).write_text('{"mine": 1}')
    with pytest.raises(InputError, match=f"{name} was not written by fusion-sim"):
        study(tmp_path, resume=False)
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"mine": 1}']


def test_a_swept_none_stays_a_point_of_its_own():
    key = "fusion.forgetting.window"
    table = sweep_result(SCENARIO, {key: [None, 5]}, runs=2, jobs=1).table
    assert list(table.groupby(key, sort=False).groups) == ["None", "5"]
