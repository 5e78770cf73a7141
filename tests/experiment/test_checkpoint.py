import shutil
from pathlib import Path

import pytest

from fusion_sim import InputError, compare, sweep_result
from fusion_sim.experiment.evaluation import checkpoint

RELEASED = Path(__file__).parents[1] / "released"
SCENARIO = RELEASED / "small.yaml"
STRATEGIES = ["dempster", "vote"]


def study(folder, scenario=SCENARIO, strategies=STRATEGIES, runs=6, **options):
    return compare(scenario, strategies, runs, jobs=1, checkpoint=folder, **options)


def redone(result):
    return any("made again" in note for note in result.notes)


def test_another_study_by_other_software_is_refused_and_kept(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "versions", lambda: {"numpy": "1.0"})
        study(tmp_path)
    with pytest.raises(InputError, match="other versions of the software"):
        study(tmp_path, seed=4)
    assert (tmp_path / "block-0.npz").exists()


def test_runs_made_with_another_numpy_are_made_again(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "versions", lambda: {"numpy": "1.0"})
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
    with pytest.raises(InputError, match=f"{name} is not known to be fusion-sim's"):
        study(tmp_path, resume=False)
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"mine": 1}']


def test_a_swept_none_stays_a_point_of_its_own():
    key = "fusion.forgetting.window"
    table = sweep_result(SCENARIO, {key: [None, 5]}, runs=2, jobs=1).table
    assert list(table.groupby(key, sort=False).groups) == ["None", "5"]
