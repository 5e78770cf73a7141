"""A real Dask scheduler and two worker processes, on loopback."""

import logging
import operator
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from importlib.metadata import PackageNotFoundError

import numpy as np
import pandas as pd
import pytest

from fusion_sim import InputError, compare
from fusion_sim.parallel.workers import Workers

distributed = pytest.importorskip("distributed")
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 100}


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:
        scheduler = stack.enter_context(
            distributed.LocalCluster(n_workers=0, scheduler_port=0, protocol="tcp://", **LOOPBACK)
        )
        address, workers = scheduler.scheduler_address, []
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny"]
        command += ["--no-dashboard", "--nthreads=1", "--host=127.0.0.1"]
        for _ in range(2):
            worker = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)
            workers.append(stack.enter_context(worker))
            stack.callback(worker.kill)
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


def test_a_cluster_gives_the_same_runs_without_the_files_and_with_a_worker_lost(cluster, tmp_path):
    address, workers = cluster
    folder = tmp_path / "client"
    folder.mkdir()
    labels = np.arange(200) % 2
    noise = np.random.default_rng(0).normal(size=200)
    pd.DataFrame({"x": labels + noise, "label": labels}).to_csv(folder / "rows.csv", index=False)
    scenario = {
        "duration": 100,
        "data": {"file": str(folder / "rows.csv"), "folds": 2},
        "sensors": [{"name": "s", "columns": ["x"]}],
        "fusion": {"calibration_runs": 200},
    }
    local = compare(scenario, ["dempster", "vote"], 2000, jobs=1)

    def disturb(stage, done, total):
        shutil.rmtree(folder, ignore_errors=True)
        if stage == "Running" and done:
            workers[0].kill()

    remote = compare(scenario, ["dempster", "vote"], 2000, scheduler=address, progress=disturb)
    assert remote.runs.equals(local.runs)
    assert workers[0].poll() is not None and workers[1].poll() is None


@pytest.fixture
def in_process():
    """A scheduler with no worker yet. Its workers are threads of this process."""
    options = {"n_workers": 0, "processes": False, "scheduler_port": 0, "protocol": "tcp://"}
    with distributed.LocalCluster(threads_per_worker=1, **options, **LOOPBACK) as scheduler:
        yield scheduler


def test_a_study_says_that_it_waits_for_a_worker(in_process, caplog):
    with Workers(scheduler=in_process.scheduler_address) as workers:
        assert "has no worker" in caplog.text
        in_process.scale(1)
        assert workers.map("Adding", operator.add, 10, [1, 2]) == [11, 12]


@pytest.mark.parametrize("who", ["scheduler", "worker"])
@pytest.mark.parametrize(("has", "cause"), [(None, "lacks fusion-sim"), ("0.0", "fusion-sim 0.0,")])
def test_a_machine_without_this_version_is_named(in_process, monkeypatch, who, has, cause):
    def installed(name):
        if has is None:
            raise PackageNotFoundError(name)
        return has

    method = "run_on_scheduler" if who == "scheduler" else "run"
    ask = getattr(distributed.Client, method)
    monkeypatch.setattr(
        distributed.Client, method, lambda client, _, *a, **k: ask(client, installed, *a, **k)
    )
    with (
        pytest.raises(InputError, match=f"the Dask {who} at .* {cause}"),
        Workers(scheduler=in_process.scheduler_address) as workers,
    ):
        in_process.scale(1)  # so a worker is checked even if it joins later
        workers.map("Adding", operator.add, 10, [1, 2])


def test_a_killed_scheduler_is_named_and_no_traceback_is_logged(tmp_path, monkeypatch, caplog):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"tcp://127.0.0.1:{free.getsockname()[1]}"
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", f"--host={address}"]
    command += ["--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    monkeypatch.setattr("fusion_sim.parallel.cluster.CONNECT_SECONDS", 120)
    monkeypatch.setattr(logging.getLogger("distributed"), "handlers", [caplog.handler])
    with ExitStack() as stack:
        process = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)
        stack.callback(stack.enter_context(process).kill)
        with (
            pytest.raises(ConnectionError, match=f"lost the Dask scheduler at {address}"),
            Workers(scheduler=address) as workers,
        ):
            process.kill()
            workers.map("Adding", operator.add, 10, [1, 2])
    assert "Traceback" not in caplog.text
