import base64
import re
import subprocess
import sys
from dataclasses import replace

import pytest


@pytest.mark.parametrize("kind", ["run", "comparison", "sweep"])
def test_a_result_is_brief_at_a_prompt_and_pictured_in_a_notebook(kind, request, make_sweep):
    result = make_sweep({"seed": [1, 2]}) if kind == "sweep" else request.getfixturevalue(kind)
    result = replace(result, notes=("<script>",))
    assert len(repr(result)) < 400 and "notes" in repr(result)
    assert all(len(repr(each)) < 400 for each in getattr(result, "timelines", None) or ())
    html = result._repr_html_()
    assert base64.b64decode(re.search('base64,([^"]+)', html)[1]).startswith(b"\x89PNG")
    assert ("settles on" if kind == "run" else "Accuracy") in html
    assert "&lt;script&gt;" in html and "<script" not in html


def test_making_results_does_not_import_matplotlib():
    program = "import sys; from fusion_sim import compare, run; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
