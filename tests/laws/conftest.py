"""Random scenarios and tables, on which the laws must hold.

Each law draws a few seeds. With LAW_SEEDS=100:160 it draws those instead: see benchmarks/laws.py.
"""

import math
import os

import numpy as np
import pandas as pd
import pytest


def seeds(count):
    first, stop = map(int, os.environ.get("LAW_SEEDS", f"0:{count}").split(":"))
    return range(first, stop)


def pytest_generate_tests(metafunc):
    if "law_seed" in metafunc.fixturenames:
        metafunc.parametrize("law_seed", seeds(4))


@pytest.fixture
def law_seeds():
    """For a law about an average: gives so many seeds, unless others are asked for."""
    return seeds


def random_sensor(rng, name, classes):
    """Of any simulated kind, from nearly useless to decisive, and perhaps on a poor link."""
    strength, kind = math.exp(rng.uniform(-1.8, 1.2)), rng.integers(5)
    sensor = {"name": name, "period": float(rng.choice([0.5, 1, 1, 3]))}
    sensor["correlation"] = float(rng.choice([0, 0, 0.7]))
    sensor["detection"] = float(rng.choice([1, 1, 0.7]))
    if rng.random() < 0.25:
        sensor["link"] = {"delay": 0.3, "jitter": 2, "loss": 0.1}
    if kind == 0:
        chance = 1 / len(classes)
        return sensor | {"confusion": chance + (1 - chance) * math.tanh(strength / 1.5)}

    def means(names, shift=0.0):
        return {name: (shift + rng.normal(0, strength / 2, 2)).tolist() for name in names}

    features = {"mean": means(classes)}
    if kind == 1:
        features |= {"model": "student", "dof": 4}
    elif kind == 2:
        features |= {"spread": 0.3}
    elif kind == 3 and len(classes) > 2:
        sensor["groups"] = {"even": classes[::2], "odd": classes[1::2]}
        features = {"mean": means(sensor["groups"])}
    return sensor | {"features": features, "library": 30, "bias": float(rng.choice([0, 0.5]))}


@pytest.fixture
def random_scenario():
    def draw(seed, fewest_sensors=1):
        rng = np.random.default_rng([22, seed])
        risk = float(rng.choice([0.01, 0.05, 0.1, 0.2]))
        most = 20 if risk > 0.01 else 5  # calibration takes classes / risk runs, several times over
        classes = [f"c{n}" for n in range(round(math.exp(rng.uniform(0.6, math.log(most)))))]
        count = rng.integers(fewest_sensors, 9)
        return {
            "seed": seed,
            "duration": 12,
            "classes": classes,
            "sensors": [random_sensor(rng, f"s{n}", classes) for n in range(count)],
            "fusion": {
                "risk": risk,
                "calibration_runs": max(round(6 * len(classes) / risk), 600),
                "field_looks": 3000,
            },
        }

    return draw


SHAPES = {  # from the number of classes: the cases of each, and the rows of a case
    "tiny": lambda rng, classes: ([rng.integers(6, 12)] * classes, 1),
    "small": lambda rng, classes: ([rng.integers(20, 40)] * classes, 1),
    "lopsided": lambda rng, classes: (
        [rng.integers(200, 400), *rng.integers(8, 20, classes - 1)],
        1,
    ),
    "few episodes": lambda rng, classes: ([rng.integers(5, 9)] * classes, 6),
    "lopsided episodes": lambda rng, classes: ([30, *rng.integers(3, 6, classes - 1)], 6),
}


@pytest.fixture(params=SHAPES)
def shape(request):
    return request.param


@pytest.fixture
def random_table():
    """Gives a scenario on a table of some shape, and many new cases of the same classes."""

    def draw(seed, shape, risk=0.1):
        rng = np.random.default_rng([23, seed])
        classes, widths = rng.integers(2, 5), rng.integers(1, 5, rng.integers(1, 4))
        counts, looks = SHAPES[shape](rng, classes)
        columns = [f"x{n}" for n in range(widths.sum())]
        means = rng.normal(size=(classes, len(columns))) * rng.uniform(1, 2.2) / widths.sum() ** 0.5
        mixing = np.eye(len(columns)) + rng.choice([0, 0.3]) * rng.normal(size=(len(columns),) * 2)

        def cases(counts):
            label = np.repeat(np.arange(classes), counts)
            own = means[label] + 0.3 * (looks > 1) * rng.normal(size=(len(label), len(columns)))
            case = np.repeat(np.arange(len(label)), looks)
            rows = (own[case] + rng.normal(size=own[case].shape)) @ mixing
            time, names = np.arange(len(case)) % looks + 1, [f"c{each}" for each in label[case]]
            return pd.DataFrame(rows, columns=columns).assign(label=names, case=case, time=time)

        by_sensor = np.split(np.array(columns), np.cumsum(widths)[:-1])
        scenario = {
            "data": {"file": cases(counts), "folds": 2},
            "sensors": [{"name": f"s{n}", "columns": c.tolist()} for n, c in enumerate(by_sensor)],
            "fusion": {"risk": risk},
        }
        if looks > 1:
            scenario["data"] |= {"episode": "case", "time": "time"}
        else:
            scenario |= {"duration": 1, "fusion": {"risk": risk, "calibration_runs": 500}}
        return scenario, cases([120 // classes] * classes)

    return draw
