format: 1
name: kinds
description: ''
seed: 0
run: 0
runs: null
duration: 3.0
distance_unit: null
classes: [a, b]
unknown_classes: []
categories: {}
priors: {}
targets:
- name: target
  count: null
  class: random
  changes: []
  appears: 0.0
  leaves: null
  position: null
  velocity: [0.0, 0.0]
  waypoints: []
  route: null
  altitude: 0.0
sensors:
- name: radar
  period: 1.0
  phase: 0.0
  jitter: 0.0
  features:
    model: gaussian
    names: null
    mean:
      a: [0.0]
      b: [1.0]
    std: 1.0
    covariance: null
  columns: null
  confusion: null
  masses: null
  file: null
  header: null
  window: null
  window_features: null
  library: 300
  bias: 0.0
  correlation: 0.0
  groups: null
  position: [0.0, 0.0]
  range: null
  field_of_view: null
  detection: 1.0
  capacity: null
  slew: 0.0
  range_noise: null
  price: null
  node:
    classifier: evidential_knn
    parameters: {}
  faults: []
  link:
    delay: 0.0
    jitter: 0.0
    loss: 0.0
    burst: null
    duplicate: 0.0
    bandwidth: null
    queue: 10
- name: eye
  period: 1.0
  phase: 0.0
  jitter: 0.0
  features: null
  columns: null
  confusion: 0.8
  masses: null
  file: null
  header: null
  window: null
  window_features: null
  library: 300
  bias: 0.0
  correlation: 0.0
  groups: null
  position: [0.0, 0.0]
  range: null
  field_of_view: null
  detection: 1.0
  capacity: null
  slew: 0.0
  range_noise: null
  price: null
  node:
    classifier: evidential_knn
    parameters: {}
  faults: []
  link:
    delay: 0.0
    jitter: 0.0
    loss: 0.0
    burst: null
    duplicate: 0.0
    bandwidth: null
    queue: 10
- name: logger
  period: 1.0
  phase: 0.0
  jitter: 0.0
  features: null
  columns: [x]
  confusion: null
  masses: null
  file: null
  header: null
  window: null
  window_features: null
  library: 300
  bias: 0.0
  correlation: 0.0
  groups: null
  position: [0.0, 0.0]
  range: null
  field_of_view: null
  detection: 1.0
  capacity: null
  slew: 0.0
  range_noise: null
  price: null
  node:
    classifier: evidential_knn
    parameters: {}
  faults: []
  link:
    delay: 0.0
    jitter: 0.0
    loss: 0.0
    burst: null
    duplicate: 0.0
    bandwidth: null
    queue: 10
- name: net
  period: 1.0
  phase: 0.0
  jitter: 0.0
  features: null
  columns: null
  confusion: null
  masses:
    a: pa
    b: pb
  file: null
  header: null
  window: null
  window_features: null
  library: 300
  bias: 0.0
  correlation: 0.0
  groups: null
  position: [0.0, 0.0]
  range: null
  field_of_view: null
  detection: 1.0
  capacity: null
  slew: 0.0
  range_noise: null
  price: null
  node:
    classifier: evidential_knn
    parameters: {}
  faults: []
  link:
    delay: 0.0
    jitter: 0.0
    loss: 0.0
    burst: null
    duplicate: 0.0
    bandwidth: null
    queue: 10
data:
  file: table.csv
  dataset: null
  label: label
  labels: null
  folds: 2
  group: null
  episode: null
  time: null
  time_unit: null
  time_format: null
  header: null
  missing: []
  encoding: null
  decimal: null
  sheet: null
fusion:
  period: 1.0
  risk: 0.05
  false_alarm: 0.01
  grace: 0.0
  forgetting: null
  calibration_runs: null
  field_looks: null
strategies: []
requirements: []
costs: null
curves_from: start
