# How to replay your own recordings. replay.csv is made up, in the shape of a pump test log: one
# row per reading, 60 tests on 6 pumps. Each test is one run, judged by nodes that have never seen
# its pump. The thermometer's cell is empty on every other row, where it did not report.
name: replay
description: Recorded episodes from a CSV file are replayed at their own times.
seed: 1

data:
  file: replay.csv # relative to this file
  label: condition
  episode: test
  time: seconds # ISO 8601 timestamps would do as well
  group: pump # a pump's rows are either learned or tested, never both
  folds: 3

sensors:
  - {name: vibration, columns: ["vibration_*"]}
  - {name: pressure, columns: [pressure_bar]}
  - {name: thermometer, columns: [temperature_c]}

fusion:
  risk: 0.1 # a smaller risk needs more episodes to calibrate on
