name: small
seed: 3
duration: 4
classes: [jet, drone]
sensors:
- {name: radar, features: {mean: {jet: [0], drone: [1.5]}}, library: 30, node: {parameters: {n_neighbors: 10, alpha: 0.3, gamma: 1.0}}}
fusion: {calibration_runs: 100}
