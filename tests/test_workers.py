import operator
import os
import subprocess
import sys

import pytest
from joblib import parallel_config

from fusion_sim.parallel.workers import Workers


@pytest.mark.parametrize("threads", [False, True])
@pytest.mark.parametrize("config", [{"backend": "multiprocessing"}, {"require": "sharedmem"}])
def test_the_callers_joblib_settings_do_not_matter(threads, config):
    with parallel_config(**config), Workers(2, threads=threads) as workers:
        assert workers.map("Adding", operator.add, 10, [1, 2, 3]) == [11, 12, 13]


def test_a_killed_worker_is_explained():
    with pytest.raises(ChildProcessError, match=r"killed.*memory.*--jobs"), Workers(2) as workers:
        workers.map("Dying", lambda _, status: os._exit(status), None, [9, 9])


PROGRAM = """
import os
import own
from fusion_sim.cli import startup
from fusion_sim.parallel.workers import Workers

if __name__ == "__main__":
    {start}
    with Workers(2) as workers:
        print(workers.map("Adding", own.add, 10, [1, 2]), end=" ")
    print(os.environ.get("PYTHONSAFEPATH"))
"""


@pytest.mark.parametrize(
    "start",
    ["pass", "with Workers(2).importing('json'): pass", "startup._started_a_fork_server()"],
    ids=["library", "started early", "fork server"],
)
def test_workers_import_from_the_programs_folder_and_not_the_current_one(
    start, tmp_path, monkeypatch
):
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)
    (tmp_path / "own.py").write_text("def add(a, b): return a + b")
    (tmp_path / "program.py").write_text(PROGRAM.format(start=start))
    current = tmp_path / "current"
    current.mkdir()
    for name in ("platform", "signal"):
        (current / f"{name}.py").write_text("open('was_run', 'w')")
    command = [sys.executable, tmp_path / "program.py"]
    done = subprocess.run(command, cwd=current, capture_output=True, text=True, timeout=120)
    assert not (current / "was_run").exists()
    assert done.stdout.strip() == "[11, 12] None", done.stderr
