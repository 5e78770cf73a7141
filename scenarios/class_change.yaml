# A drone hovers, then surveys, then dashes off. The centre learns how often classes change, so
# after each change the set reopens, and the new class takes over.
name: class_change
description: A target changes class twice, and the centre follows it.
seed: 1
duration: 120
classes: [hovering, surveying, dashing, landing]

targets:
  - name: drone
    class: hovering
    changes:
      - {time: 40, class: surveying}
      - {time: 80, class: dashing}

sensors:
  - name: doppler
    features:
      names: [speed (m/s), climb (m/s)]
      std: [4, 1.5]
      mean: {hovering: [0, 0], surveying: [7, 0], dashing: [15, 0.5], landing: [2, -2]}

  - name: acoustic
    features:
      names: [blade rate (Hz), level (dB)]
      std: [18, 4]
      mean: {hovering: [170, 62], surveying: [180, 65], dashing: [205, 68], landing: [150, 60]}

fusion:
  grace: 12 # seconds after a change in which the new class may still be outside the set
  # Leave `forgetting` out to have it chosen in calibration.
  forgetting: {half_life: 6, window: 20}
