# The frameworks under poisoned nodes, with and without robust rules. data.path is any table of flows.
title: Two poisoned nodes of eight
notes:
  - >-
    No node drops out, and the peers' graph is complete. "fedavg" is each framework's own plain
    averaging. Gossip merges pairs, so it can only clip. Only honest nodes' models are scored.
  - >-
    A rule sees only the layers that nodes hold. A shared back end learns from whatever it is sent.
base: {data.path: "???", rounds: 20, evaluation.every: 5}
settings:
  dropout.rate: 0
  topology.kind: complete
  model.handoff: auto  # the same training, at a hundredth of the traffic
  aggregation.tolerate: 2
  per_framework:  # a shared back end takes eight times as many steps in a round
    splitfed: {rounds: 10}
    decentralized-splitfed: {rounds: 10}
grid:
  attack:
    none: {}
    sign-flip: {adversary: {nodes: 2, attack: sign-flip, scale: 5}}
    noise: {adversary: {nodes: 2, attack: noise, scale: 5}}
    label-flip: {adversary: {nodes: 2, attack: label-flip}}
    benign-labels: {adversary: {nodes: 2, attack: benign-labels}}
  aggregation.algorithm: [fedavg, median, trimmed-mean, krum, multi-krum, clip]
  framework: [federated, gossip, splitfed, decentralized-splitfed]
exclude:
  - {framework: gossip, aggregation.algorithm: [median, trimmed-mean, krum, multi-krum]}
seeds: 3
