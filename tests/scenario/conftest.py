import pytest

EVERYTHING = """\
name: everything
seed: 3
duration: 20
classes: [jet, rotor, drone]
unknown_classes: [balloon]
targets:
  - name: first
    class: jet
    position: [0, 100]
    velocity: [1, 0]
    changes: [{time: 5, class: drone}, {time: 9}]
  - name: second
    appears: 2
    leaves: 15
    waypoints: [{time: 0, position: [0, 0]}, {time: 9, position: [5, 5]}]
sensors:
  - name: radar
    period: 0.5
    features:
      names: [speed, size]
      mean: {jet: [3, 2], rotor: [1, 2], drone: [1, 0], balloon: [0, 4]}
      std: [1, 0.5]
    bias: [0.1, 0]
    correlation: 0.3
    range: 500
    range_noise: {reference: 50}
    field_of_view: {bearing: 10, width: 120}
    library: {jet: 50, rotor: 40, drone: 30}
    node: {classifier: evidential_knn, parameters: {n_neighbors: 5}}
    faults:
      - {kind: drift, start: 2, end: 8, rate: [0.1, 0]}
      - {kind: spoof, as: rotor}
      - {kind: wrong_target, probability: 0.1}
    link: {delay: 0.1, loss: 0.1, bandwidth: 4, queue: 2, burst: {every: 5, length: 1}}
  - name: ir.v2
    groups: {hot: [jet], cold: [rotor, drone]}
    features:
      model: student
      mean: {hot: [1, 1], cold: [0, 0], balloon: [2, 2]}
      covariance: [[1, 0.5], [0.5, 1]]
  - name: ear
    features:
      modes:
        jet: [{mean: 1}, {mean: 2, weight: 3}]
        rotor: [{mean: 3}]
        drone: [{mean: 4}]
        balloon: [{mean: 0}]
fusion: {period: 1, risk: 0.1, forgetting: {half_life: 5}}
strategies:
  - dempster
  - {name: mine, preset: yager, reliability: {radar: 0.9}, sensors: [radar, ear]}
"""


@pytest.fixture
def everything(write):
    """A valid file that uses nearly every key."""
    return write(EVERYTHING, "everything.yaml")
