import shutil

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from fusion_sim.core.errors import InputError
from fusion_sim.paper import datasets, experiments, reproduce
from fusion_sim.paper.datasets import SOURCES
from fusion_sim.paper.reproduction import PAPER_FILES


@pytest.fixture(scope="module")
def finished(tmp_path_factory, blobs):
    """A whole run on two small sets: (folder, result, progress reports)."""
    data, out, reports = tmp_path_factory.mktemp("data"), tmp_path_factory.mktemp("out"), []
    for source in SOURCES[:2]:
        blobs(source, 60).to_csv(data / source.file, index=False)
    with pytest.MonkeyPatch.context() as patch, mpl.rc_context({"figure.facecolor": "black"}):
        patch.setattr(datasets, "SOURCES", SOURCES[:2])
        patch.setattr(experiments, "CLUSTERS", (1, 10))
        result = reproduce(out, data, splits=2, jobs=1, progress=lambda *r: reports.append(r))
    return out, result, reports


def test_tables_figures_and_credits_are_written(finished):
    out, result, reports = finished
    for name in ("accuracy", "clusters", "correction", "shift"):
        assert np.isfinite(pd.read_csv(out / f"{name}.csv")[["mean", "low", "high"]]).all(axis=None)
        assert imread(out / f"{name}.png").std() > 0
        assert imread(out / f"{name}.png")[0, 0].tolist() == [1, 1, 1, 1]  # not the user's black
    table = result.tables["Test accuracy (%)"]
    assert list(table.columns) == ["Satimage", "Sonar", "Mean"]
    assert f"| ENN | {' | '.join(table.loc['ENN'])} |" in (out / "accuracy.md").read_text("utf-8")
    assert "| Sonar | 60 | 60 | 2 | Sejnowski, Gorman |" in (out / "data.md").read_text("utf-8")
    assert [done for _, done, total in reports if total == 4] == [0, 1, 2, 3, 4]


def test_its_files_are_known_and_an_edited_one_is_kept(finished, tmp_path):
    out = shutil.copytree(finished[0], tmp_path / "out")
    written = {path.name for path in out.glob("[!.]*")}
    assert written == PAPER_FILES
    assert "Sonar & Sejnowski, Gorman & 60 & 60 & 2" in (out / "data.tex").read_text("utf-8")
    (out / "shift.md").write_text("mine")
    with pytest.raises(InputError, match=r"displace \S*shift\.md, which"):
        reproduce(out)


def test_gains_are_paired_by_split_and_have_corrected_intervals(finished):
    out = finished[0]
    scores = pd.read_csv(out / "splits.csv").query("experiment == 'correction'")
    by_split = scores.pivot_table("accuracy", "split", "method")
    gains = by_split.drop(columns="Before P").sub(by_split["Before P"], axis=0)
    table = pd.read_csv(out / "correction.csv").query("set == 'Mean'").set_index("method")
    table = table.loc[gains.columns]
    assert gains.std().max() > 0
    np.testing.assert_allclose(table["mean"], gains.mean(), atol=1e-9)
    half = 12.7062 * gains.std() * np.sqrt(1 / 2 + 1)  # Student's t with one degree of freedom
    np.testing.assert_allclose(table.high - table["mean"], half, rtol=1e-5, atol=1e-9)


def test_p_never_loses_on_the_rows_that_it_was_fitted_to(finished):
    curves = pd.read_csv(finished[0] / "clusters.csv").pivot_table("mean", "clusters", "method")
    gain = curves["After P, fitted rows"] - curves["Before P, fitted rows"]
    assert gain.min() >= 0 and gain[10] > 0


@pytest.mark.parametrize(
    ("change", "message"),
    [({"splits": 1}, "2 or more splits"), ({"jobs": 0}, "jobs"), ({"data": "nowhere"}, "lacks")],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, folder, change, message):
    out = tmp_path / "out"
    out.mkdir()
    with pytest.raises(InputError, match=message):
        reproduce(**{"out": out, "data": folder} | change)
    assert not any(out.iterdir())
