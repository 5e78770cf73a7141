"""Categories resolve to classes, and wrong ones are refused."""

import pytest

from fusion_sim import ScenarioError, load_scenario

BASE = {
    "duration": 5,
    "classes": ["a", "b", "c"],
    "sensors": [{"name": "s", "features": {"mean": {"a": 0, "b": 1, "c": 2}}}],
}


def test_categories_overlap_and_nest() -> None:
    scenario = load_scenario(BASE | {"categories": {"x": ["c", "y"], "y": "a", "z": ["x", "c"]}})
    assert scenario.category_classes == {"x": ("a", "c"), "y": ("a",), "z": ("a", "c")}


@pytest.mark.parametrize(
    ("categories", "message"),
    [
        ({"x": ["y"], "y": ["a", "x"]}, "contains itself"),
        ({"a": ["b"]}, "is a class already"),
        ({"any": ["b"]}, "no category may be called"),
        ({"x": ["d"]}, "unknown class or category"),
        ({"x": []}, "at least one item"),
    ],
)
def test_wrong_categories_are_refused(categories: dict[str, list[str]], message: str) -> None:
    with pytest.raises(ScenarioError, match=message):
        load_scenario(BASE | {"categories": categories})
