import re
import runpy
from pathlib import Path

import pytest


def test_each_track_is_recognised_as_the_aircraft_that_flew_there(capsys):
    pytest.importorskip("stonesoup")
    runpy.run_path(Path(__file__).parents[2] / "examples/stone_soup.py", run_name="__main__")
    found = re.findall(r"\((\d+), (\d+)\) is (.+)", capsys.readouterr().out)
    assert {kind: (int(east), int(north)) for east, north, kind in found} == {
        "bird": pytest.approx((192, 48), abs=6),
        "drone": pytest.approx((240, 228), abs=6),
        "jet": pytest.approx((320, 600), abs=6),
    }
