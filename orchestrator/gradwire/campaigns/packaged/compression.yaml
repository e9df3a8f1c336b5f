# Accuracy against socket bytes, for the hand-off and every codec. data.path is any table of flows.
title: What compression costs in accuracy
notes:
  - >-
    "paper" sends float32 at the paper's cut. A codec's name alone applies it to all that its
    framework sends. "mixed" is int4 activations and downloads, with topk gradients and uploads.
    "int8-topk" is int8 activations, topk gradients and int4 weights.
  - >-
    The frameworks run for different numbers of rounds, so compare each with its own "paper" row.
  - >-
    The accuracy of splitfed swings by a point or two from round to round, which would hide a
    codec's effect. So it runs all its rounds, and keeps the model with the lowest validation loss.
base: {data.path: "???", rounds: 20, evaluation.every: 5}
settings:
  per_framework:
    splitfed: {train.patience: 20, evaluation.every: 1}
    federated: {train.local_epochs: 3}
    gossip: {rounds: 30, topology.kind: complete, evaluation.every: 10}
grid:
  protocol:
    paper: {}
    lossless:
      compression: {activations: lossless, gradients: lossless, weights: lossless}
    fp16: &fp16
      compression: {activations: fp16, gradients: fp16, weights: fp16}
    bf16:
      compression: {activations: bf16, gradients: bf16, weights: bf16}
    int8: &int8
      compression: {activations: int8, gradients: int8, weights: int8}
    int4: &int4
      compression: {activations: int4, gradients: int4, weights: int4}
    topk:
      compression: {activations: topk, gradients: topk, weights: topk}
    mixed: &mixed
      compression: {activations: int4, gradients: topk, weights: topk, downloads: int4}
    handoff: {model.handoff: auto}
    handoff-fp16: {<<: *fp16, model.handoff: auto}
    handoff-int8: {<<: *int8, model.handoff: auto}
    handoff-int8-topk:
      model.handoff: auto
      compression: {activations: int8, gradients: topk, weights: int4}
    handoff-int4: {<<: *int4, model.handoff: auto}
    handoff-mixed: {<<: *mixed, model.handoff: auto}
  framework: [splitfed, federated, gossip]
exclude:
  - framework: [federated, gossip]
    protocol:
      [lossless, handoff, handoff-fp16, handoff-int8, handoff-int8-topk, handoff-int4, handoff-mixed]
  - {framework: gossip, protocol: mixed}
seeds: 5
