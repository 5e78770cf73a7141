# Three aircraft cross an area watched by a radar, an infrared camera and a microphone array.
# Each sensor confuses some classes, but no two confuse the same ones, so together they narrow
# the hypothesis set to one class. The numbers are illustrative, not measurements.
name: air_picture
description: Radar, infrared and acoustic sensors together identify what none can alone.
seed: 1
duration: 60 # seconds
distance_unit: m
classes: [fighter, bomber, airliner, helicopter, drone]

# Positions are metres east and north. `class: random` would draw a class for each run.
targets:
  - {name: alpha, class: bomber, position: [-6000, 4000], velocity: [200, -20]}
  - name: bravo
    class: helicopter
    waypoints:
      - {time: 0, position: [3500, -1500]}
      - {time: 35, position: [2000, 0]}
      - {time: 60, position: [2000, 1500]}
  - {name: charlie, class: fighter, appears: 15, position: [5000, 5000], velocity: [-220, -120]}

sensors:
  # Sees size: a bomber looks like an airliner, and a fighter like a helicopter.
  - name: radar
    period: 2 # seconds between looks
    range: 40000
    detection: 0.9 # one look in ten misses
    features:
      model: gaussian
      names: [cross-section (dBsm), length (m)]
      std: [11, 25] # of a single look
      mean:
        fighter: [6, 16]
        bomber: [15, 40]
        airliner: [15, 40]
        helicopter: [6, 16]
        drone: [0, 10]
    library: 300 # labelled samples per class, from which its node learns

  # Sees heat: a fighter looks like a bomber, and a helicopter like a drone.
  - name: infrared
    period: 1.5
    position: [1000, 500]
    range: 15000
    features:
      model: gaussian
      names: [intensity (dBW/sr), exhaust temperature (K)]
      std: [7, 170]
      mean:
        fighter: [27, 790]
        bomber: [27, 790]
        airliner: [24, 680]
        helicopter: [22, 690]
        drone: [22, 690]

  # Hears the engine: all jets sound alike.
  - name: acoustic
    period: 4
    position: [0, 2000]
    range: 6000
    features:
      model: gaussian
      names: [peak frequency (Hz), level at 100 m (dB)]
      std: [90, 9]
      mean:
        fighter: [300, 96]
        bomber: [300, 96]
        airliner: [300, 96]
        helicopter: [160, 91]
        drone: [240, 81]
    link: {delay: 0.5, jitter: 0.5, loss: 0.05} # a radio link to the fusion centre

fusion:
  period: 1 # seconds between estimates
  risk: 0.05 # the accepted chance that a run ever drops a true class
