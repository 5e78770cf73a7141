"""Full-width characters, as a Chinese keyboard types them."""

import pytest

from fusion_sim.scenario import load_scenario

PLAIN = """\
description: 雷达，声呐：两个传感器  # 注释：可以有全角字符
duration: 30
classes: [tank, truck]
sensors:
  - name: radar
    period: 2
    link: {loss: 0.1, delay: 1}
    features:
      mean: {tank: 0, truck: 1}
"""


@pytest.mark.parametrize(
    ("plain", "typed", "line", "name"),
    [
        ("duration: ", "duration：", 2, "full-width colon (U+FF1A)"),
        ("duration: ", "duration:\u3000", 2, "full-width space (U+3000)"),
        ("duration: ", "duration:\u00a0", 2, "no-break space (U+00A0)"),
        ("30", "３０", 2, "full-width digit three"),
        ("[tank, truck]", "[tank，truck]", 3, "full-width comma (U+FF0C)"),
        ("[tank, truck]", "[tank、truck]", 3, "full-width comma (U+3001)"),
        ("[tank, truck]", "【tank, truck】", 3, "bracket (U+3010)"),
        ("sensors:", "sensors：", 4, "full-width colon"),
        ("name: ", "name：", 5, "full-width colon"),
        ("period: ", "period： ", 6, "full-width colon"),
        ("    period", "\u3000\u3000period", 6, "full-width space"),
        ("0.1, ", "0.1，", 7, "full-width comma"),
        ("loss: ", "loss：", 7, "full-width colon"),
        ("mean: ", "mean：", 9, "full-width colon"),
    ],
)
def test_a_lookalike_is_named_with_its_line(write, problems, plain, typed, line, name):
    found = problems(write(PLAIN.replace(plain, typed)))
    assert {problem.line for problem in found if name in problem.message} == {line}


def test_text_may_hold_lookalikes_and_is_not_blamed_for_other_mistakes(write, problems):
    assert load_scenario(write(PLAIN)).description == "雷达，声呐：两个传感器"
    (problem,) = problems(write(PLAIN.replace("truck]", "truck")))
    assert "full-width" not in problem.message
