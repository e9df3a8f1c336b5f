# What gossip's clipping costs honest peers, beside peers that all but ignore each other.
title: Clipped gossip
settings:
  framework: gossip
  rounds: 20
  dropout.rate: 0
  topology.kind: complete
  evaluation.every: 0
  model.name: small-mlp
  train.lr: 0.01
grid:
  data.partition: [iid, dirichlet]
  adversary.nodes: [0, 2]
  merging:
    plain: {}
    clip: {aggregation.algorithm: clip}
    alone: {gossip.merge: fixed, gossip.alpha: 1.0e-9}
exclude:
  - {merging: alone, adversary.nodes: 2}
seeds: 3
