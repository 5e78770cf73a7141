# A fighter's decoy makes the sharpest sensor see an airliner. With `--strategy dempster` the
# confident liar rules the fighter out, until the other sensors outweigh it. `resilient` keeps every
# class that would stay with any one sensor left out, so the truth survives in a wider set.
name: deception
description: One sensor is spoofed, and the resilient strategy keeps the true class anyway.
seed: 1
duration: 50
classes: [fighter, airliner, helicopter, drone]

targets:
  - {name: intruder, class: fighter}

sensors:
  - name: radar
    features:
      names: [cross-section (dBsm), length (m)]
      std: [4, 8]
      mean: {fighter: [6, 16], airliner: [15, 40], helicopter: [10, 14], drone: [0, 8]}
    faults:
      - {kind: spoof, as: airliner, start: 0}

  - name: infrared
    features:
      names: [intensity (dBW/sr), exhaust temperature (K)]
      std: [7, 190]
      mean: {fighter: [27, 800], airliner: [26, 690], helicopter: [22, 740], drone: [20, 650]}

  - name: acoustic
    features:
      names: [peak frequency (Hz), level at 100 m (dB)]
      std: [110, 11]
      mean: {fighter: [320, 99], airliner: [280, 93], helicopter: [200, 92], drone: [260, 85]}

  - name: optical
    features:
      names: [span over length, contrast (%)]
      std: [0.5, 18]
      mean: {fighter: [0.7, 30], airliner: [0.95, 37], helicopter: [0.9, 22], drone: [1.3, 28]}

strategies: [resilient, dempster] # `run` takes the first
