# Two coarse sensors: one tells only friend from foe, the other only jet from rotor. Each gives
# its mass to a set of classes, and where the sets meet, one class is left.
name: group_sensor
description: Sensors that tell only groups apart pin down one class between them.
seed: 1
duration: 40
classes: [friendly_jet, friendly_helicopter, hostile_jet, hostile_helicopter]

targets:
  - {name: contact, class: random}

sensors:
  - name: acoustic
    groups:
      jet: [friendly_jet, hostile_jet]
      rotor: [friendly_helicopter, hostile_helicopter]
    features:
      names: [peak frequency (Hz), level at 100 m (dB)]
      std: [90, 9]
      mean: {jet: [300, 96], rotor: [190, 89]} # by group
    library: {jet: 400, rotor: 400}
    node: {classifier: evidential_knn, parameters: {n_neighbors: 40}}

  - name: interrogator
    period: 2
    phase: 18 # switched on late: until then, friend and foe stay equally plausible
    groups:
      friend: [friendly_jet, friendly_helicopter]
      foe: [hostile_jet, hostile_helicopter]
    features:
      names: [reply strength (dB)]
      std: 4.5
      mean: {friend: [10], foe: [3]}
    node: {classifier: gaussian_bayes} # each sensor may have its own kind of node
