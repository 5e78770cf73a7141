# A vessel heads for a harbour. Far out, the radar's looks are mostly noise and the set stays
# wide. They sharpen as it closes, and the camera joins in once the vessel enters its sector.
name: approaching
description: An approaching target gets clearer, and comes into view of a second sensor.
seed: 1
duration: 120
distance_unit: m
classes: [trawler, yacht, patrol_boat, speedboat]

targets:
  - {name: vessel, class: patrol_boat, position: [-900, 1900], velocity: [7, -13]} # m and m/s

sensors:
  - name: radar
    period: 2
    range: 2000 # the vessel starts just beyond it
    range_noise: {reference: 1000, exponent: 2} # at 2,000 m, four times the library's noise
    features:
      model: gaussian
      names: [cross-section (dBsm), length (m)]
      covariance: [[25, 12], [12, 36]] # a strong echo also seems longer
      mean:
        trawler: [22, 24]
        yacht: [13, 17]
        patrol_boat: [17, 23]
        speedboat: [9, 10]

  - name: camera
    period: 2
    phase: 0.5 # looks at 2.5 s, 4.5 s, ...
    jitter: 0.4 # each up to 0.4 s later still
    position: [300, 900]
    field_of_view: {bearing: 240, width: 70} # degrees clockwise from north
    detection: 0.8
    features:
      model: mixture # each look is either bow-on or broadside
      names: [width (m), height (m)]
      std: [3, 2.5]
      modes:
        trawler: [{mean: [8, 10]}, {mean: [24, 10], weight: 2}]
        yacht: [{mean: [5, 13]}, {mean: [17, 13], weight: 2}]
        patrol_boat: [{mean: [6, 8]}, {mean: [22, 8], weight: 2}]
        speedboat: [{mean: [3, 5]}, {mean: [10, 5], weight: 2}]

fusion: {period: 2}
