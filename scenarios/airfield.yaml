# Which sensors does an airfield need against drones? The numbers are illustrative.
name: airfield
description: Which sensors an airfield needs to declare hostile drones in time.
seed: 1
duration: 120
distance_unit: m
classes: [quad, fixed_wing, fpv, bird, friendly]
categories:
  hostile: [quad, fixed_wing, fpv]
  harmless: [bird, friendly]
targets:
  - name: intruder
    count: 3
    class: hostile
    appears: {between: [0, 30]}
    route: {from: {centre: [0, 0], radius: 2000}, to: [0, 0], speed: {between: [20, 33]}}
  - name: passer
    count: 3
    class: harmless
    route: {from: {centre: [0, 0], radius: 1200}, to: {centre: [0, 0], radius: 1200}, speed: {between: [4, 10]}}
sensors:
  - name: radar
    price: 250
    range: 3000
    detection: 0.9
    range_noise: {reference: 1200, exponent: 2}
    correlation: 0.4
    features:
      names: [cross-section (dBsm), micro-Doppler]
      std: [5, 1]
      mean: {quad: [-15, 2], fixed_wing: [-10, 1], fpv: [-20, 2.4], bird: [-18, 0], friendly: [-15, 2]}
  - name: rf
    price: 60
    period: 2
    range: 2500
    groups: {hostile_link: [quad, fpv], silent: [fixed_wing, bird], own_link: [friendly]}
    features:
      mean: {hostile_link: [2, 0], silent: [0, 0], own_link: [1.5, 2]}
  - name: acoustic
    price: 15
    range: 700
    features:
      names: [blade rate (Hz)]
      std: 40
      mean: {quad: 180, fixed_wing: 110, fpv: 300, bird: 20, friendly: 180}
  - name: camera
    price: 90
    range: 1500
    capacity: 1
    range_noise: {reference: 700}
    features:
      std: 0.6
      mean: {quad: [1, 0], fixed_wing: [0, 1.5], fpv: [1.5, -0.7], bird: [-1, 0], friendly: [1, 0.3]}
requirements:
  - {name: early_warning, declare: hostile, within: 20, probability: 0.6}
  - {name: keep_out, declare: hostile, before: {position: [0, 0], range: 500}, probability: 0.9}
