# After the Target Type Tracking problem of Dezert, Tchamova, Smarandache and Konstantinova
# (arXiv:cs/0607143), with switching times of our own. Dempster's rule must undo all that it has
# heard before it believes a switch, so it misses short ones. PCR5 follows within a scan or two.
name: type_tracking
description: A target switches type; PCR5 follows, and plain Dempster does not.
seed: 1
duration: 120
classes: [cargo, fighter]

targets:
  - name: track
    class: cargo
    changes:
      - {time: 30, class: fighter}
      - {time: 45, class: cargo}
      - {time: 70, class: fighter}
      - {time: 80, class: cargo}
      - {time: 100, class: fighter}

sensors:
  - name: classifier
    confusion: 0.95 # it declares a type at each scan, and is right this often

fusion:
  grace: 4

strategies:
  - dempster # the default, which learns how long a type lasts
  - textbook_pcr5
  - textbook_dempster
