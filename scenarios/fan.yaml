description: Three made-up raw files at their own rates, labelled by a table of intervals.
data: {labels: fan.labels.csv, time: ms, time_unit: ms, folds: 3}
sensors:
  - {name: vibration, file: fan.vibration.csv, columns: g, window: 1}
  - {name: current, file: fan.current.csv, columns: amperes}
  - {name: heat, file: fan.heat.csv, columns: celsius}
fusion: {risk: 0.1, period: 1, grace: 4} # seconds to follow a change of state
