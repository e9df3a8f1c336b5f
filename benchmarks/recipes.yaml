# gradwire campaign benchmarks/recipes.yaml data.path=... --jobs 2
title: What helps macro F1?
settings:
  data.path: ???
  framework: centralized
  rounds: 20
  evaluation.every: 0
  train.class_weights: none
grid:
  recipe:
    minmax: {data.scaler: minmax}
    zscore: {data.scaler: zscore}
    log: {}
    log-sqrt-weights: {train.class_weights: sqrt}
    log-balanced-weights: {train.class_weights: balanced}
    log-oversampled: {data.oversample: true, rounds: 4}  # an epoch is several times as long
seeds: 3
