format: 1
name: small
description: ''
seed: 3
run: 0
runs: 6
duration: 4.0
classes: [jet, drone]
unknown_classes: []
targets:
- name: target
  class: random
  changes: []
  appears: 0.0
  leaves: null
  position: null
  velocity: [0.0, 0.0]
  waypoints: []
sensors:
- name: radar
  period: 1.0
  phase: 0.0
  jitter: 0.0
  features:
    model: gaussian
    names: null
    mean:
      jet: [0.0]
      drone: [1.5]
    std: 1.0
    covariance: null
  columns: null
  library: 30
  bias: 0.0
  correlation: 0.0
  groups: null
  position: [0.0, 0.0]
  range: null
  field_of_view: null
  detection: 1.0
  range_noise: null
  node:
    classifier: evidential_knn
    parameters:
      n_neighbors: 10
      alpha: 0.3
      gamma: 1.0
  faults: []
  link:
    delay: 0.0
    jitter: 0.0
    loss: 0.0
    burst: null
    duplicate: 0.0
    bandwidth: null
    queue: 10
data: null
fusion:
  period: 1.0
  risk: 0.05
  false_alarm: 0.01
  grace: 0.0
  forgetting: null
  calibration_runs: 100
strategies:
- name: dempster
  preset: dempster
  node: null
  correction: log
  reliability: learned
  sensors: all
  over_sensors: dempster
  over_time: dempster
  order: time_first
  forgetting: null
  set_rule: calibrated
- name: vote
  preset: vote
  node: null
  correction: log
  reliability: none
  sensors: all
  over_sensors: vote
  over_time: vote
  order: time_first
  forgetting: null
  set_rule: calibrated
