import pytest


@pytest.fixture(scope="session")
def spotters():
    """Sensors that are never wrong but often silent, so that results have closed forms.

    A target is declared at its first report: after k looks with a chance of 1 − (1 − detection)^k.
    """

    def make(*sensors, **keys):
        return {
            "duration": 8,
            "classes": ["a", "b", "c"],
            "categories": {"bad": ["a", "b"]},
            "targets": [{"name": "t", "count": 4}],
            "sensors": [{"name": f"s{i}", "confusion": 1} | own for i, own in enumerate(sensors)],
            "fusion": {"calibration_runs": 60},
            "strategies": [{"name": "plain", "preset": "bayes", "correction": "none"}],
            "requirements": [{"name": "soon", "declare": "bad", "within": 3, "probability": 0.6}],
        } | keys

    return make
