"""Large libraries that only some inputs need are imported only for those."""

import subprocess
import sys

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
