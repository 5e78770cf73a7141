import csv
import errno
import json
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

from fusion_sim.core.errors import InputError
from fusion_sim.report import RESULT_FILES, save
from fusion_sim.report.export import spreadsheets
from fusion_sim.scenario import Data, load_scenario

SIGNATURES = {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}


def strict_json(path):
    return json.loads(path.read_text("utf-8"), parse_constant=pytest.fail)


def cells(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_each_result_writes_its_files_in_every_format(run, comparison, make_sweep, tmp_path):
    everything = {"timelines.csv"}
    curves = {f"curves.{kind}" for kind in ("csv", *SIGNATURES)}
    for result, stem, own in [
        (run, "timeline", {"timeline.csv", "summary.json", "run.tex", "run.md"}),
        (
            comparison,
            "comparison",
            {"runs.csv", "summary.json", "comparison.md", *curves}
            | {"comparison.tex", "comparison-details.tex"},
        ),
        (make_sweep({"seed": [1, 2]}), "sweep", {"sweep.csv", "sweep.tex", "sweep.md"}),
    ]:
        folder = tmp_path / stem
        folder.mkdir()
        written = save(result, folder, figure_formats=list(SIGNATURES))
        names = own | {"report.html", "scenario.yaml"} | {f"{stem}.{kind}" for kind in SIGNATURES}
        assert set(written) == set(folder.glob("[!.]*")) == {folder / name for name in names}
        for kind, signature in SIGNATURES.items():
            assert (folder / f"{stem}.{kind}").read_bytes().startswith(signature)
        assert load_scenario(folder / "scenario.yaml").classes == ["tank", "truck", "car"]
        everything |= names
    of_suites = {"categories", "declarations", "design", "requirements", "suites", "tasking"}
    everything.add("segments.csv")  # only `recognise` writes it
    everything |= {"tracks.csv", *(f"tracks.{kind}" for kind in SIGNATURES)}  # and these, a tracker
    elsewhere = of_suites | {"conditions", "accuracy", "detection", "signals", "scenario-*"}
    assert everything == {name for name in RESULT_FILES if name.split(".")[0] not in elsewhere}


def test_timeline_csv_holds_every_estimate(make_run, tmp_path):
    run = make_run(targets=("one", "two"), steps=12)
    run.timelines[1].unknown[5:] = True
    save(run, tmp_path, figure_formats=())
    table = pd.read_csv(tmp_path / "timeline.csv")
    assert ",".join(table) == (
        "time,target,class,belief,plausibility,probability,in_set,conflict,truth,unknown"
    )
    assert len(table) == 2 * 12 * 3
    assert table["in_set"].dtype == table["unknown"].dtype == np.int64
    for timeline in run.timelines:
        for index, name in enumerate(run.classes):
            rows = table[(table["target"] == timeline.target) & (table["class"] == name)]
            for column in ("belief", "plausibility", "probability", "in_set"):
                np.testing.assert_allclose(rows[column], getattr(timeline, column)[:, index], 1e-11)
            np.testing.assert_allclose(rows["conflict"], timeline.conflict, 1e-11)
            np.testing.assert_array_equal(rows["time"], timeline.times)
            np.testing.assert_array_equal(rows["unknown"], timeline.unknown)
            assert tuple(rows["truth"]) == timeline.truth


def test_timeline_csv_does_not_depend_on_the_order_of_targets(make_run, tmp_path):
    run = make_run(targets=("one", "two"))
    save(run, tmp_path, figure_formats=())
    first = (tmp_path / "timeline.csv").read_bytes()
    save(replace(run, timelines=run.timelines[::-1]), tmp_path, figure_formats=())
    assert (tmp_path / "timeline.csv").read_bytes() == first


def test_names_survive_in_csv_but_not_as_formulas(make_run, awkward, tmp_path):
    classes = (*awkward, "@SUM(A1)", "+A1", "-1+1", " =1", "two\nlines")
    save(make_run(classes, targets=("=A1",), steps=1, name="../x"), tmp_path, figure_formats=())
    rows = cells(tmp_path / "timeline.csv")
    formulas = {"=1+1", "@SUM(A1)", "+A1", "-1+1", " =1"}
    assert [row["class"] for row in rows] == ["'" * (name in formulas) + name for name in classes]
    assert {row["target"] for row in rows} == {"'=A1"}
    assert strict_json(tmp_path / "summary.json")["classes"] == list(classes)


def test_tables_keep_negative_numbers_and_disarm_formulas(make_comparison, make_sweep, tmp_path):
    save(make_comparison(("=a", "b"), classes=("@x", "-1")), tmp_path, figure_formats=())
    row = cells(tmp_path / "runs.csv")[1]
    assert [row[key] for key in ("strategy", "truth", "decision")] == ["'=a", "'@x", "-1"]
    assert row["margin"] == "-1.5"
    save(make_sweep({"=key": [-2, "=1+1"]}), tmp_path, figure_formats=())
    assert {row["'=key"] for row in cells(tmp_path / "sweep.csv")} == {"-2", "'=1+1"}


def test_the_summary_of_a_run(run, tmp_path):
    save(run, tmp_path, figure_formats=())
    summary = strict_json(tmp_path / "summary.json")
    target = summary["targets"]["one"]
    assert (summary["format"], summary["total_conflicts"]) == (1, 0)
    assert summary["calibration"] == {"threshold": 3, "limit": None}
    assert summary["reports"]["camera"]["lost"] == 7
    assert (target["truth"], target["final_set"], target["unknown"]) == ("car", ["car"], False)
    assert target["metrics"]["time_to_single"] == 4
    assert target["metrics"]["change_delay"] is None
    first = {"time": 2, "kind": "ruled_out", "class": "truck", "sensor": "radar", "right": True}
    assert target["events"][0] == first
    assert {"time": 6, "kind": "class_changed", "class": "car", "delay": 1} in target["events"]


def test_the_summary_of_a_comparison(comparison, tmp_path):
    save(comparison, tmp_path, figure_formats=())
    summary = strict_json(tmp_path / "summary.json")
    assert (summary["format"], summary["runs"]) == (1, 1000)
    expected = {"mean": 0.92, "low": 0.905, "high": 0.935}
    assert summary["strategies"]["yager"]["accuracy"] == pytest.approx(expected)
    for metrics in summary["strategies"].values():
        assert all(set(interval) == set(expected) for interval in metrics.values())
    assert summary["differences"]["yager"]["accuracy"]["within_noise"] is True
    assert summary["sensors"]["camera"]["without"]["accuracy"]["change"] == -0.1
    assert summary["confusion"]["vote"]["tank"] == {"tank": 31, "truck": 1, "car": 1}


def test_a_full_disk_keeps_the_old_file_and_leaves_no_part(run, tmp_path, monkeypatch):
    def fills_the_disk(_):  # called once timeline.csv has its header
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "timeline.csv").write_text("earlier")
    monkeypatch.setattr(spreadsheets, "_field", fills_the_disk)
    with pytest.raises(OSError, match="No space"):
        save(run, tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"timeline.csv"}
    assert (tmp_path / "timeline.csv").read_text() == "earlier"


def test_save_replaces_its_own_files_but_no_scenario_or_table(run, tmp_path):
    table, scenario = tmp_path / "timeline.csv", tmp_path / "scenario.yaml"
    table.write_text("mine")
    on_table = run.scenario.model_copy(update={"data": Data(file=table)})
    with pytest.raises(InputError, match=r"timeline\.csv is an input"):
        save(replace(run, scenario=on_table), tmp_path, figure_formats=())
    assert table.read_text() == "mine"
    table.unlink()
    for _ in range(2):
        save(run, tmp_path, figure_formats=())
    assert table.read_text().startswith("time,")
    scenario.write_text("mine")
    with pytest.raises(InputError, match=r"scenario\.yaml"):
        save(run, tmp_path, figure_formats=())
    assert scenario.read_text() == "mine"


def test_the_users_matplotlib_settings_do_not_reach_the_picture(make_run, tmp_path):
    run = make_run(steps=2)
    save(run, tmp_path)
    plain = (tmp_path / "timeline.png").read_bytes()
    with mpl.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        save(run, tmp_path)
        assert mpl.rcParams["text.usetex"]
    assert (tmp_path / "timeline.png").read_bytes() == plain


def test_an_unknown_format_is_refused_before_anything_is_written(run, tmp_path):
    with pytest.raises(InputError, match="png, svg, pdf, not 'gif'"):
        save(run, tmp_path, figure_formats=("png", "gif"))
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("steps", [0, 1])
def test_a_target_with_hardly_any_estimates(make_run, tmp_path, steps):
    save(make_run(steps=steps), tmp_path)
    assert len(cells(tmp_path / "timeline.csv")) == 3 * steps


@pytest.mark.filterwarnings("error")
def test_a_comparison_of_one_strategy_without_intervals(make_comparison, tmp_path):
    alone = make_comparison(["dempster"], sensors=["radar"], steps=1)
    metrics = alone.metrics.assign(low=np.nan, high=np.nan)
    save(replace(alone, metrics=metrics, sensors=alone.sensors[:0]), tmp_path)
    accuracy = strict_json(tmp_path / "summary.json")["strategies"]["dempster"]["accuracy"]
    assert accuracy == {"mean": 0.95, "low": None, "high": None}
