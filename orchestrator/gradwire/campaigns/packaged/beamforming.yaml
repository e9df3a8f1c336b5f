# The comparison of the paper on 6G beamforming. data.path is its data set, as a CSV file.
title: Centralized and decentralized split-federated learning for 6G beamforming
notes:
  - >-
    The paper's ring of three is a complete graph, where "simultaneous" mixing equals splitfed up to
    rounding. So we add a ring of eight, and "sequential" mixing as a second reading of the paper.
  - >-
    The label is a fixed rule of three columns, and always answering 0 scores 0.83: judge by macro
    F1. The set shows that a protocol works, and says nothing about radio.
base: beamforming
grid:
  nodes: [3, 8]
  aggregation.mixing: [simultaneous, sequential]
  framework: [centralized, splitfed, decentralized-splitfed]
seeds: 10
