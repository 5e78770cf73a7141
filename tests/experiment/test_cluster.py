"""A real Dask scheduler and two worker processes, on loopback."""

import shutil
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest

from fusion_sim import compare

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 100}
    with ExitStack() as stack:
        scheduler = stack.enter_context(
            distributed.LocalCluster(n_workers=0, scheduler_port=0, protocol="tcp://", **options)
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
