import pytest

from fusion_sim import compare
from fusion_sim.report import curves_figure
from fusion_sim.report.figures.true_class import spells

RULES = ["textbook_dempster", "textbook_pcr5", "textbook_yager"]


@pytest.fixture(scope="module")
def result():
    scenario = {
        "duration": 6,
        "classes": ["drone", "bird"],
        "targets": [{"name": "t", "class": "drone", "changes": [{"time": 4, "class": "bird"}]}],
        "sensors": [{"name": "radar", "confusion": 0.8}],
        "display_names": {"textbook_pcr5": "PCR5"},
        "curve_panels": ["accuracy", "true_class_belief"],
    }
    return compare(scenario, RULES, runs=10, jobs=1)


def test_curves_differ_in_colour_and_dash_under_a_strip_of_the_true_class(result):
    figure = curves_figure(result, display_names={"textbook_yager": "Yager"})
    assert [ax.get_ylabel() for ax in figure.axes] == ["Accuracy (%)", "Belief of the true class"]
    lines = figure.axes[0].lines[:3]
    assert len({line.get_color() for line in lines}) == 3
    assert len({str(line._unscaled_dash_pattern) for line in lines}) == 3
    assert {text.get_text() for text in figure.legends[0].texts} == {RULES[0], "PCR5", "Yager"}
    (strip,) = figure.axes[0].child_axes
    assert [text.get_text() for text in strip.texts] == ["drone", "bird"]
    assert strip.patches[1].get_x() == 4
    assert len(curves_figure(result, ["set_size"]).axes) == 1


def test_the_strip_counts_time_as_the_curves_do(result):
    late = result.scenario.targets[0].model_copy(update={"appears": 1})
    scenario = result.scenario.model_copy(update={"curves_from": "appearance"})
    assert spells(late, scenario) == [("drone", 0, 3), ("bird", 3, 5)]
