# gradwire campaign benchmarks/faults.yaml data.path=... --jobs 3
title: Do real faults cost more accuracy than sitting a round out?
settings:
  data.path: ???
  rounds: 10
  evaluation.every: 0
  train.class_weights: none
  liveness.timeout: 3  # each hang takes this long to notice
  per_framework.gossip.rounds: 30  # after 10 it still answers the commonest class
grid:
  dropout.mode: [skip, kill, hang, disconnect]
  framework: [federated, split, splitfed, gossip, decentralized-splitfed]
seeds: 3
