# Eight targets. A coarse radar sees them all; two sharp sensors each look at one at a time.
name: tasking
description: Eight targets, and two sharp sensors that each look at one at a time.
seed: 1
duration: 90
classes: [fighter, bomber, airliner, helicopter, drone, glider]
targets:
- {name: track, count: 8}
sensors:
- name: radar
  period: 1
  features:
    model: gaussian
    std: 2
    mean:
      fighter: [0.17, 0.41, 0.17, -0.65]
      bomber: [0.17, 0.41, 0.17, -0.65]
      airliner: [0.18, 0.15, 0.01, 0.27]
      helicopter: [-0.37, -0.08, -0.24, 0.3]
      drone: [0.02, -0.15, -0.39, -0.13]
      glider: [0.0, -0.14, 0.65, 0.5]
  library: 300
- name: infrared
  period: 1
  features:
    model: gaussian
    std: 0.6
    mean:
      fighter: [-1.36, -0.94, -0.09, -0.21]
      bomber: [0.11, 0.11, 1.06, -0.56]
      airliner: [-0.19, 1.02, 0.32, 0.33]
      helicopter: [-0.19, 1.02, 0.32, 0.33]
      drone: [-0.61, -0.34, -0.04, -0.47]
      glider: [-0.05, 0.05, 0.02, -0.25]
  library: 300
  capacity: 1
- name: acoustic
  period: 1
  features:
    model: gaussian
    std: 0.6
    mean:
      fighter: [0.3, 0.45, 0.16, -0.41]
      bomber: [0.37, -0.25, 0.44, -0.54]
      airliner: [0.46, -0.01, -0.62, -0.16]
      helicopter: [0.03, 0.14, -0.49, -0.55]
      drone: [0.1, -0.23, 0.12, 0.38]
      glider: [0.1, -0.23, 0.12, 0.38]
  library: 300
  capacity: 1
fusion: {period: 1, risk: 0.05}
strategies:
- dempster
- {name: round_robin, tasking: round_robin}
