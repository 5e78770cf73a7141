# Faults are surprises: no node has learned them, and calibration has not seen them. Here the
# best sensor is jammed and then goes dark, while the others degrade later on. Jammed looks fit
# no library, so they can also raise "none of these classes". `fusion-sim compare jamming` shows
# which strategies keep their risk.
name: jamming
description: A radar is jammed and then fails, and the other sensors carry the recognition.
seed: 1
duration: 60
classes: [tank, truck, car, motorcycle]

targets:
  - {name: vehicle, class: random}

sensors:
  - name: radar
    features:
      model: student # heavy tails: an echo sometimes glints
      dof: 5
      names: [cross-section (dBsm), length (m)]
      std: [6, 3]
      mean: {tank: [16, 7], truck: [18, 9], car: [12, 5], motorcycle: [7, 3]}
    faults:
      - {kind: noise, start: 2, end: 20, std: [25, 12]} # jamming
      - {kind: outage, start: 20, end: 40}

  - name: seismic
    features:
      names: [ground velocity (dB), peak frequency (Hz)]
      std: [10, 13]
      mean: {tank: [62, 28], truck: [58, 24], car: [54, 27], motorcycle: [52, 31]}
    faults:
      - {kind: stuck, start: 45, end: 50} # repeats its last sound look

  - name: thermal
    features:
      names: [contrast (K), area (m²)]
      std: [9, 10]
      mean: {tank: [24, 17], truck: [20, 19], car: [18, 14], motorcycle: [21, 10]}
    faults:
      - {kind: drift, start: 40, rate: [0.1, 0]} # the housing warms up, by 0.1 K a second

strategies: [dempster, resilient, textbook]
