# Five sensors. The sharpest one is deceived into seeing an airliner throughout.
name: spoofed
description: "Benchmark: five sensors, the sharpest of which always sees an airliner."
seed: 1
duration: 60
classes: [fighter, bomber, airliner, helicopter, drone, glider]
targets:
- {name: track1, class: random}
sensors:
- name: radar
  period: 1
  features:
    model: gaussian
    std: 0.4
    mean:
      fighter: [0.17, 0.41, 0.17, -0.65]
      bomber: [0.17, 0.41, 0.17, -0.65]
      airliner: [0.18, 0.15, 0.01, 0.27]
      helicopter: [-0.37, -0.08, -0.24, 0.3]
      drone: [0.02, -0.15, -0.39, -0.13]
      glider: [0.0, -0.14, 0.65, 0.5]
  library: 300
  faults:
  - {kind: spoof, as: airliner, start: 0}
- name: infrared
  period: 1
  features:
    model: gaussian
    std: 1
    mean:
      fighter: [-1.36, -0.94, -0.09, -0.21]
      bomber: [0.11, 0.11, 1.06, -0.56]
      airliner: [-0.19, 1.02, 0.32, 0.33]
      helicopter: [-0.19, 1.02, 0.32, 0.33]
      drone: [-0.61, -0.34, -0.04, -0.47]
      glider: [-0.05, 0.05, 0.02, -0.25]
  library: 300
- name: acoustic
  period: 1
  features:
    model: gaussian
    std: 1
    mean:
      fighter: [0.3, 0.45, 0.16, -0.41]
      bomber: [0.37, -0.25, 0.44, -0.54]
      airliner: [0.46, -0.01, -0.62, -0.16]
      helicopter: [0.03, 0.14, -0.49, -0.55]
      drone: [0.1, -0.23, 0.12, 0.38]
      glider: [0.1, -0.23, 0.12, 0.38]
  library: 300
- name: esm
  period: 1
  features:
    model: gaussian
    std: 1
    mean:
      fighter: [-0.41, 0.38, 0.13, 0.45]
      bomber: [-0.41, 0.38, 0.13, 0.45]
      airliner: [0.39, 0.1, -0.82, -0.6]
      helicopter: [0.44, 0.34, -0.32, -0.0]
      drone: [0.22, 0.23, 0.44, 0.13]
      glider: [-0.05, -0.13, 0.53, -1.13]
  library: 300
- name: optical
  period: 1
  features:
    model: gaussian
    std: 1
    mean:
      fighter: [-0.07, 0.02, -0.71, 0.17]
      bomber: [-0.33, 0.43, -0.06, 0.33]
      airliner: [0.61, 0.19, -0.44, -0.76]
      helicopter: [0.61, 0.19, -0.44, -0.76]
      drone: [-0.1, 0.43, 0.02, 0.01]
      glider: [-0.36, 0.23, -0.52, 0.33]
  library: 300
fusion: {period: 1, risk: 0.05}
