# What differential privacy costs in accuracy. data.path is any table of flows.
title: Accuracy under differential privacy
notes:
  - >-
    The guarantee covers each node's training rows, against everyone who sees what that node sends.
    Split frameworks send each row's activations and label, so they can have none.
base: {data.path: "???", rounds: 10, evaluation.every: 5}
settings: {train.lr: 0.003, topology.kind: complete}
grid:
  privacy.epsilon: [null, 8, 3, 1]
  framework: [centralized, federated, gossip]
seeds: 3
