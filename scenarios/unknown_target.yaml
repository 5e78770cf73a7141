# A balloon drifts through, and no library has ever seen one. Some known class always fits
# least badly, but the looks are too strange for it, and the centre reports "none of these classes".
# The drone beside it is recognised as usual.
name: unknown_target
description: A target that is in no library is reported as none of the known classes.
seed: 1
duration: 40
classes: [bird, drone, light_aircraft]
unknown_classes: [balloon] # sensors can see it, but it is never learned or calibrated on

targets:
  - {name: familiar, class: drone}
  - {name: stranger, class: balloon}

sensors:
  - name: radar
    features:
      names: [cross-section (dBsm), speed (m/s)]
      std: [8, 12]
      mean: {bird: [-20, 15], drone: [-16, 20], light_aircraft: [-4, 42], balloon: [4, 4]}

  - name: infrared
    features:
      names: [contrast (K), size (m)]
      std: [8, 2]
      mean: {bird: [12, 1], drone: [16, 1.5], light_aircraft: [28, 5], balloon: [4, 6]}

fusion:
  false_alarm: 0.01 # the accepted chance that a run takes a known class for none of them
