# The camera offers two reports a second, on a radio link that carries one. Its queue fills, so
# reports arrive late or are dropped, and fades lose whole spells of them. The summary accounts
# for every report. Try: fusion-sim sweep congested_link --vary sensors.camera.link.bandwidth=0.5,1,4
name: congested_link
description: A narrow, lossy link delays and drops the reports of the best sensor.
seed: 1
duration: 60
classes: [person, deer, boar, dog]

targets:
  - {name: east, class: random}
  - {name: west, class: random, leaves: 50}

sensors:
  - name: camera
    features:
      names: [height (m), length (m)]
      std: [0.45, 0.45]
      mean: {person: [1.7, 0.6], deer: [1.3, 1.4], boar: [0.9, 1.3], dog: [0.7, 0.9]}
    link:
      bandwidth: 1 # reports per second, for both targets together
      queue: 6 # reports that may wait; the rest are dropped
      delay: 0.3
      jitter: 2 # so that reports overtake each other
      loss: 0.05
      burst: {every: 20, length: 4} # mean seconds between fades, and of a fade
      duplicate: 0.1 # copies use bandwidth, but count once

  - name: geophone # wired, but vague
    period: 2
    features:
      names: [steps per second, ground velocity (dB)]
      std: [2.5, 8]
      mean: {person: [2, 46], deer: [3, 47], boar: [4, 49], dog: [4.5, 43]}
    faults:
      - {kind: wrong_target, probability: 0.05} # now and then it mixes up the two targets
