import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from fusion_sim import load_scenario
from fusion_sim.storage.results_folder import open_results

PROGRAM = [sys.executable, "-m", "fusion_sim"]
RELEASED = Path(__file__).parents[1] / "released"
# A background job starts with Ctrl-C ignored, and its children inherit that.
INTERRUPTIBLE_PROGRAM = [
    sys.executable,
    "-c",
    "import runpy, signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    "runpy.run_module('fusion_sim', run_name='__main__')",
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, small):
    monkeypatch.chdir(tmp_path)
    Path("s.yaml").write_text(yaml.safe_dump(small(name="../x")))


def test_run_writes_its_files_in_a_new_folder_and_they_reproduce_it(cli):
    code, out, err = cli("run s.yaml --strategy yager --seed 9 --run 2 --jobs 1")
    (made,) = Path("outputs").iterdir()
    assert code == 0 and "ruled out" in out and "Calibrating" in err and made.name[:5] == "x-run"
    names = {"timeline.csv", "timeline.png", "summary.json", "report.html", "scenario.yaml"}
    assert {path.name for path in made.iterdir()} == names | {
        ".fusion-sim.json",
        "run.tex",
        "run.md",
    }
    again = [*PROGRAM, "run", str(made / "scenario.yaml"), "--out", "again"]
    notebook = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    subprocess.run(again, check=True, env=os.environ | {"PYTHONHASHSEED": "7"} | notebook)
    assert Path("again/timeline.csv").read_bytes() == (made / "timeline.csv").read_bytes()


def test_compare_writes_the_documented_summary_and_keeps_earlier_results(cli):
    line = "compare s.yaml --strategies dempster,vote --runs 20 --jobs 1 --out o"
    code, out, _ = cli(f"{line} --details")
    assert code == 0 and "ranks first" in out and "What each sensor is worth" in out
    summary, before = (
        json.loads(Path("o/summary.json").read_text()),
        Path("o/runs.csv").read_bytes(),
    )
    accuracy = summary["strategies"]["vote"]["accuracy"]
    assert (summary["format"], summary["runs"]) == (1, 20)
    assert summary["libraries"]["numpy"] == np.__version__
    assert accuracy["low"] <= accuracy["mean"] <= accuracy["high"]
    for extra, cause in [("", "earlier results"), (" --resume --seed 5", "the seed changed")]:
        code, _, err = cli(line + extra)
        assert code == 2 and cause in err and Path("o/runs.csv").read_bytes() == before
    kept = set(Path("o").rglob("*"))
    assert cli(line + " --overwrite --strategies dempstr")[0] == 2
    assert set(Path("o").rglob("*")) == kept
    assert "is an input" in cli("compare o/scenario.yaml --out o --overwrite")[2]
    assert cli("compare o/scenario.yaml --jobs 1 --out again")[0] == 0
    assert Path("again/runs.csv").read_bytes() == before
    assert cli(line + " --overwrite --seed 5")[0] == 0
    assert Path("o/runs.csv").read_bytes() != before
    assert cli("run s.yaml --out o --overwrite")[0] == 0 and not Path("o/runs.csv").exists()


def test_sweep_writes_a_tidy_table(cli):
    line = (
        "sweep s.yaml --vary sensors.radar.link.loss=0,0.9 duration=2,4 --runs 9 --jobs 1 --out o"
    )
    assert cli(line)[0] == 0
    table = pd.read_csv("o/sweep.csv").query("metric == 'accuracy'")
    assert table.iloc[:, :2].to_numpy().tolist() == [[0, 2], [0, 4], [0.9, 2], [0.9, 4]]
    assert json.loads(Path("o/.fusion-sim.json").read_text())["versions"]["numpy"] == np.__version__


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run air_pictur", "air_picture"),
        ("run bad.yaml", "duration"),
        ("check bad.yaml", "duration"),
        ("run s.yaml --strategy dempstr --out a/b", "dempster"),
        ("run s.yaml --formats gif", "gif"),
        ("run s.yaml --episode 1", "no episodes"),
        ("run s.yaml --out s.yaml/below", "cannot write"),
        ("run scenario.yaml --out . --overwrite", "is an input"),
        ("compare s.yaml --resume", "no such study"),
        ("compare s.yaml --runs 99999999999", "runs"),
        ("sweep s.yaml --vary duration", "KEY=V1,V2"),
        ("sweep s.yaml --vary duraton=1,2", "duration"),
        ("examples digit", "digits"),
        ("paper --data nowhere", "nowhere"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(cli, line, cause):
    Path("bad.yaml").write_text(Path("s.yaml").read_text().replace("duration", "duraton"))
    Path("scenario.yaml").write_text(Path("s.yaml").read_text())
    before = set(Path().rglob("*"))
    code, out, err = cli(line)
    assert (code, out) == (2, "") and cause in err
    assert set(Path().rglob("*")) == before


@pytest.mark.parametrize("flag", ["", "--overwrite"])
@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("run s.yaml", ["runs.csv", "comparison.pdf", "timeline.svg", "scenario.yaml"]),
        ("paper --data nowhere", ["data.md", "accuracy.csv"]),
    ],
)
def test_the_users_own_files_are_named_and_kept(cli, command, names, flag):
    for name in names:
        Path(name).write_text("mine")
    code, _, err = cli(f"{command} --out . {flag}")
    assert code == 2 and all(name in err for name in names) and "--overwrite" not in err
    assert [Path(name).read_text() for name in names] == ["mine"] * len(names)


def test_a_folder_in_use_is_refused(cli):
    Path("o").mkdir()
    with open_results(Path("o"), []):
        code, _, err = cli("compare s.yaml --runs 5 --jobs 1 --out o --overwrite")
    assert code == 2 and "o is in use" in err and not list(Path("o").iterdir())


@pytest.mark.parametrize("flag", ["", "--resume", "--overwrite"])
@pytest.mark.parametrize("finished", [True, False])
def test_a_folder_of_the_first_version_is_refused_and_never_replaced(cli, flag, finished):
    shutil.copytree(RELEASED, "r")
    for path in () if finished else Path("r/compare").glob("[!.]*"):
        path.unlink()
    before = {path: path.read_bytes() for path in Path("r").rglob("*") if path.is_file()}
    line = "compare r/small.yaml --strategies dempster,vote --runs 6 --jobs 1 --out r/compare"
    code, _, err = cli(f"{line} {flag}")
    assert code == 2 and "r/compare" in err
    assert {path: path.read_bytes() for path in Path("r").rglob("*") if path.is_file()} == before


def test_the_files_of_the_first_version_stay_readable(cli):
    assert cli(f"compare {RELEASED / 'compare/scenario.yaml'} --jobs 1 --out new")[0] == 0
    old, new = (pd.read_csv(folder / "runs.csv") for folder in (RELEASED / "compare", Path("new")))
    assert set(old) <= set(new)
    assert old[["strategy", "run", "truth"]].equals(new[["strategy", "run", "truth"]])


def test_a_full_disk_is_named(cli, monkeypatch):
    def full(self, target):
        raise OSError(errno.ENOSPC, "No space left on device", str(target))

    monkeypatch.setattr(Path, "replace", full)
    code, _, err = cli("compare s.yaml --runs 5 --jobs 1 --out o")
    assert code == 1 and "No space left on device" in err
    assert not [path for path in Path("o").rglob("*") if path.is_file()]


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize(
    ("how", "jobs"), [("SIGINT", "1"), ("SIGINT", "2"), ("SIGTERM", "2"), ("SIGKILL", "1")]
)
def test_resume_after_a_signal_equals_an_unbroken_study(cli, how, jobs):
    line = "compare s.yaml --strategies dempster --runs 12000 --jobs 1"
    command = [*INTERRUPTIBLE_PROGRAM, *line.split()[:-1], jobs]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as study:
        while study.poll() is None and not list(Path().glob("outputs/*/.checkpoint/block-*")):
            time.sleep(0.01)
        # A terminal signals the workers too, and `kill` only the command.
        (os.kill if how == "SIGTERM" else os.killpg)(study.pid, getattr(signal, how))
        _, err = study.communicate(timeout=120)  # ends once no worker holds the pipe
    assert "Traceback" not in err and ("--resume" in err) == (how != "SIGKILL")
    (made,) = Path("outputs").iterdir()
    assert not (made / "runs.csv").exists()
    assert cli(line + " --resume")[0] == cli(line + " --out whole")[0] == 0
    assert (made / "runs.csv").read_bytes() == Path("whole/runs.csv").read_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="only there do workers fork from a server")
@pytest.mark.parametrize("temporary", ["t", "too long for a socket " * 6])
def test_workers_give_the_same_runs_with_or_without_a_fork_server(cli, temporary):
    Path(temporary).mkdir()
    line = "compare s.yaml --strategies dempster --runs 1200"
    command = [*PROGRAM, *line.split(), "--jobs", "2", "--out", "two"]
    subprocess.run(command, check=True, env=os.environ | {"TMPDIR": str(Path.cwd() / temporary)})
    assert cli(f"{line} --jobs 1 --out one")[0] == 0
    assert Path("two/runs.csv").read_bytes() == Path("one/runs.csv").read_bytes()


def test_examples_lists_copies_and_never_replaces(cli):
    assert "air_picture" in cli("examples")[1]
    assert cli("examples air_picture")[0] == cli("check air_picture.yaml")[0] == 0
    assert load_scenario("air_picture.yaml") == load_scenario("air_picture")
    assert cli("examples replay")[0] == cli("check replay.yaml")[0] == 0
    Path("air_picture.yaml").write_text("mine")
    assert cli("examples air_picture")[0] == 2 and Path("air_picture.yaml").read_text() == "mine"


def test_schema_is_json(cli):
    assert "sensors" in json.loads(cli("schema")[1])["properties"]


def test_help_imports_no_scientific_library():
    command = [sys.executable, "-X", "importtime", "-m", "fusion_sim", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and "compare" in done.stdout
    assert not imported & {"numpy", "scipy", "pandas", "sklearn", "matplotlib"}
