# Real data that comes with scikit-learn: 1,797 handwritten digits of 8 x 8 pixels (E. Alpaydin,
# Optical Recognition of Handwritten Digits, UCI Machine Learning Repository).
# Each sensor sees one quadrant. A run draws a digit, and each look is another held-out image of it.
name: digits
description: Real handwritten digits, with each quadrant of the image as a sensor.
seed: 1
duration: 3.75

data:
  dataset: digits # for your own table, write `file: table.csv`
  label: label
  folds: 2 # nodes learn from one half, and runs show the other

# Columns are pixel_<row>_<column>. An image comes every second, and its quadrants in turn.
sensors:
  - {name: top_left, columns: ["pixel_[0-3]_[0-3]"]}
  - {name: top_right, columns: ["pixel_[0-3]_[4-7]"], phase: 0.25}
  - {name: bottom_left, columns: ["pixel_[4-7]_[0-3]"], phase: 0.5}
  - {name: bottom_right, columns: ["pixel_[4-7]_[4-7]"], phase: 0.75}

fusion: {period: 0.25, risk: 0.01}
