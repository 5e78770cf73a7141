"""`fusion-sim combine`, and a plugin's way to every command and worker."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from fusion_sim.core import extensions

PLUGIN = """
from __future__ import annotations

from dataclasses import dataclass

from fusion_sim import combine, register


@dataclass
class Settings:
    rule: str = "yager"


def own(masses):
    float(masses[0].ignorance())  # so it takes no batch
    return combine(masses, Settings().rule)


register("rule", "own", own)
"""


@pytest.fixture(autouse=True)
def with_a_plugin(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(extensions, "_registered", {kind: {} for kind in extensions._registered})
    Path("own.py").write_text(PLUGIN)


def combined():
    return pd.read_csv("out/combined.csv", index_col=["rule", "sources", "set"])[
        "mass"
    ].sort_index()


def test_the_example_under_the_classic_rules_and_ones_own(cli):
    code, out, _ = cli("combine deng2004 --plugin own.py --out out")
    masses = combined()
    assert code == 0 and "0.9869" in out
    assert masses["dempster", 2, "B"] == pytest.approx(6 / 7)
    assert masses["deng", 5, "A,C"] == pytest.approx(0.00322357, abs=1e-8)
    assert masses["own", 2, "any"] == pytest.approx(0.79)
    assert list(masses.groupby(["rule", "sources"]).sum()) == pytest.approx([1] * 7 * 4)
    assert "& 5 & 0.9869 &" in Path("out/combined.tex").read_text()
    assert Path("out/combined.png").read_bytes().startswith(b"\x89PNG")


def test_the_conflict_is_printed_and_written(cli):
    Path("t.csv").write_text("A,B,C\n0.99,0.01,0\n0,0.01,0.99\n")  # Zadeh's example
    code, out, _ = cli("combine t.csv --rules dempster --out out")
    assert code == 0 and "0.9999" in out.partition("Conflict")[2]
    assert list(pd.read_csv("out/combined.csv")["conflict"]) == pytest.approx([0.9999] * 3)


def test_varying_a_source_follows_the_closed_form(cli):
    Path("t.csv").write_text("s,A,B,any\nx,0.6,,0.4\ny,0.1,0.7,0.2\n")
    code, out, _ = cli("combine t.csv --vary y:A:B --rules dempster,yager --out out")
    table = pd.read_csv("out/combined.csv").query("set == 'B'")
    dempster, yager = (table[table["rule"] == rule] for rule in ("dempster", "yager"))
    b = np.linspace(0, 0.8, 101)
    assert code == 0 and "0.4800" in out
    assert list(dempster["varied"]) == pytest.approx(b)
    assert list(dempster["conflict"]) == pytest.approx(0.6 * b)
    assert list(dempster["mass"]) == pytest.approx(0.4 * b / (1 - 0.6 * b))
    assert list(yager["mass"]) == pytest.approx(0.4 * b)


def test_total_conflict_at_one_step_leaves_the_others(cli):
    Path("t.csv").write_text("A,B\n1,0\n0,1\n")
    code, out, _ = cli("combine t.csv --vary 2:B:A --rules dempster --out out")
    assert code == 0 and "dempster has no result at a varied mass of 0: total" in out
    assert pd.read_csv("out/combined.csv")["varied"].nunique() == 100


def test_rules_take_parameters(cli):
    Path("t.csv").write_text("A,B\n1,0\n1,0\n0,1\n")
    rule = "evidential_reasoning(weights=[0.75,0,0.25])"
    code, out, _ = cli(f"combine t.csv --rules {rule},yager --out out")
    assert code == 0 and "no result at 2 sources" in " ".join(out.split())
    assert combined()[rule, 3, "A"] == pytest.approx(0.9)


def test_a_rule_that_needs_a_parameter_is_left_out_by_default(cli):
    Path("p.py").write_text(PLUGIN.replace("own(masses)", "own(masses, alpha)"))
    code, out, _ = cli("combine deng2004 --plugin p.py --out out")
    assert code == 0 and "Left out: the rule 'own'" in out


def test_a_rule_without_a_result_leaves_the_others_and_names_stay_text(cli):
    Path("t.csv").write_text("s,=A,$\\b$,any\nx,1,,\ny,0.5,,0.5\nz,,1,\n")
    code, out, _ = cli("combine t.csv --rules dempster,conjunctive --out out")
    assert code == 0 and "dempster has no result from 3 sources on: total conflict" in out
    assert combined()[lambda mass: mass > 0].to_dict() == {
        ("conjunctive", 2, "'=A"): 1,
        ("conjunctive", 3, "∅"): 1,
        ("dempster", 2, "'=A"): 1,
    }


@pytest.mark.parametrize(
    ("line", "plugin", "message"),
    [
        ("combine absent.csv", "", "absent.csv: cannot be read"),
        ("combine deng2004 --rules own", "", "unknown rule 'own'"),
        ("combine deng2004 --rules cautious", "", "dogmatic"),
        ("combine deng2004 --rules yager(a=1)", "", "unexpected keyword argument 'a'"),
        ("combine deng2004 --vary m1:A", "", "SOURCE:FROM:TO"),
        ("combine deng2004 --vary m9:A:B", "", "unknown source 'm9'"),
        ("combine deng2004 --vary m1:A:D", "", "unknown class 'D'"),
        ("combine deng2004 --vary m1:any:A,B,C", "", "are the same set"),
        ("combine deng2004 --vary m2:A:any", "", "has no mass on"),
        ("schema --plugin absent.py", "", "absent.py cannot be read"),
        ("examples --plugin p.py", "\nimport absent", "failed on line 2: ModuleNotFoundError"),
        ("--plugin p.py schema", "def", "SyntaxError"),
        ("check clean --plugin p.py", PLUGIN.replace('"own"', '"xiao"'), "is a built-in rule"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals(cli, line, plugin, message):
    Path("p.py").write_text(plugin)
    code, _, err = cli(line)
    assert code == 2 and message in err and not Path("outputs").exists()


@pytest.fixture(params=["processes", "dask"])
def workers(request):
    if request.param == "processes":
        yield "--jobs 2"
        return
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        yield f"--scheduler {cluster.scheduler_address}"


def test_a_rule_for_single_masses_reaches_the_workers(cli, small, workers):
    strategies = ["yager", {"name": "mine", "over_sensors": "own"}]
    scenario = small(duration=2, strategies=strategies, fusion={"calibration_runs": 40})
    Path("s.yaml").write_text(yaml.safe_dump(scenario))
    line = f"sweep s.yaml --vary seed=1 --runs 20 --chunk-size 10 --plugin own.py {workers} --out o"
    code, _, err = cli(line)
    assert code == 0, err
    means = pd.read_csv("o/sweep.csv").pivot(index="metric", columns="strategy", values="mean")
    pd.testing.assert_series_equal(means["mine"], means["yager"], check_names=False)


def test_a_users_rule_is_a_strategy_and_its_replay_command_works_from_the_results(cli, monkeypatch):
    sensors = [{"name": name, "confusion": 0.7} for name in ("ear", "eye")]
    scenario = {"duration": 2, "classes": ["a", "b"], "sensors": sensors}
    monkeypatch.setattr("fusion_sim.world.simulation.QUICK_REPORTS", 200)
    Path("s.yaml").write_text(yaml.safe_dump(scenario | {"fusion": {"calibration_runs": 20}}))
    names = "textbook_own,textbook_yager,own,yager"
    code, _, err = cli(
        f"--plugin own.py compare s.yaml --strategies {names} --runs 9 --jobs 1 --out o"
    )
    assert code == 0, err
    curves = pd.read_csv("o/curves.csv").groupby("strategy")["mean"].agg(list)
    for form in ("", "textbook_"):
        assert curves[f"{form}own"] == pytest.approx(curves[f"{form}yager"])
    worst = json.loads(Path("o/summary.json").read_text())["worst"]
    command = next(each["command"] for each in worst if each["strategy"] == "own")
    extensions.unregister("rule", "own")
    monkeypatch.chdir("o")
    code, out, err = cli(command.removeprefix("fusion-sim ") + " --jobs 1")
    assert code == 0 and "strategy own" in out and command.count("--plugin") == 1, err
