"""Large libraries that only some inputs need are imported only for those."""

import subprocess
import sys

from fusion_sim.parallel.importing import postponed

PROGRAM = """
import sys

sys.modules["pyarrow"] = None  # as if it were not installed; pandas imports it wherever it is
import fusion_sim.cli
import fusion_sim.experiment
import fusion_sim.report

print(*sorted({"distributed", "openpyxl", "skops"} & set(sys.modules)))
"""


def test_the_engine_imports_without_the_libraries_for_parquet_workbooks_saving_and_dask():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, ""), done.stderr


def test_a_postponed_module_is_run_only_once_a_name_in_it_is_used(tmp_path, monkeypatch):
    (tmp_path / "slow_module.py").write_text("answer = 42")
    monkeypatch.syspath_prepend(tmp_path)
    with postponed("slow_module"):
        import slow_module
    assert "slow_module" not in sys.modules
    assert slow_module.answer == 42
    with postponed("slow_module"):  # one that is there already stays
        assert vars(sys.modules["slow_module"])["answer"] == 42
    del sys.modules["slow_module"]
    with postponed("slow_module"):
        from slow_module import answer
    assert answer == sys.modules.pop("slow_module").answer == 42


def test_a_command_starts_without_the_slow_parts_of_scipy_and_scikit_learn():
    program = """
import sys
from fusion_sim.cli import startup

startup.import_engine()
print(*sorted({"scipy.stats", "sklearn.metrics", "matplotlib"} & set(sys.modules)))

import scipy

assert scipy.stats.norm.cdf(0) == 0.5
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, ""), done.stderr
