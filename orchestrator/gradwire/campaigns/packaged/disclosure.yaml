# What each cut gives away, and what noise on the activations costs. data.path is any table of flows.
title: What the activations disclose
notes:
  - >-
    These are the results of two simple attacks, so a low figure is no proof of privacy. The back end
    also sees every label.
base: {data.path: "???", rounds: 10, evaluation.every: 5}
settings: {framework: splitfed, privacy.disclosure: true}
grid:
  architecture:
    nids-cnn: {model.name: nids-cnn}
    beamforming-mlp: {model.name: beamforming-mlp, train.batch_size: 64}
  model.cut: [projection, conv1, conv2, pool, dense1, dense2, dense3, dense4, dense5, dense6, dense7]
  privacy.activation_noise: [0, 1, 3]
exclude:
  - {architecture: nids-cnn, model.cut: [dense3, dense4, dense5, dense6, dense7]}
  - {architecture: beamforming-mlp, model.cut: [projection, conv1, conv2, pool]}
seeds: 3
