# What the paper on 6G beamforming leaves open. data.path is its data set, as a CSV file.
title: "Beyond the beamforming paper: uneven data, other graphs and more nodes"
notes:
  - >-
    The label is a fixed rule of three columns, and always answering 0 scores 0.83: judge by macro
    F1. The set shows that a protocol works, and says nothing about radio.
base: beamforming
grid:
  data.partition: [iid, dirichlet]
  nodes: [8, 16, 32]
  topology.kind: [ring, star, random, complete]
  framework: [splitfed, decentralized-splitfed]
seeds: 10
