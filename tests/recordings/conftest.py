import pytest

from fusion_sim.scenario import load_scenario, load_table


@pytest.fixture
def scenario_of(write):
    """A replay of a data frame with the columns `take`, `t` and `label`, and one sensor."""

    def scenario_of(frame, sensor=None, **data):
        file = write(frame.to_csv(index=False), "table.csv")
        data = {"file": file, "episode": "take", "time": "t", "folds": 2, **data}
        return {"data": data, "sensors": [{"name": "s", "columns": "x*", **(sensor or {})}]}

    return scenario_of


@pytest.fixture
def table_of():
    return lambda source: load_table(load_scenario(source))
