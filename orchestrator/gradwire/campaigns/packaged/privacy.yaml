# What differential privacy costs in accuracy. data.path is any table of flows.
title: Accuracy under differential privacy
notes:
  - >-
    The guarantee covers each node's training rows, against everyone who sees what that node sends.
    Split frameworks send each row's activations and label, so they can have none.
  - Noise goes on every weight, so with few rows to a node only a small model learns.
base: {data.path: "???", rounds: 20, evaluation.every: 5}
settings: {privacy.clip: 5, topology.kind: complete}
grid:
  architecture:
    small-mlp: {model.name: small-mlp, train.lr: 0.03}
    nids-cnn: {model.name: nids-cnn, train.lr: 0.01}
  privacy.epsilon: [null, 8, 3, 1]
  framework: [centralized, federated, gossip]
seeds: 3
