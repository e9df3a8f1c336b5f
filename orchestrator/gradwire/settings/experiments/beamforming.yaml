# Centralized and decentralized split-federated learning compared for 6G beamforming.
framework: decentralized-splitfed
nodes: 3
rounds: 100
data:
  path: ???  # the 6G IoT beamforming optimisation set, as a CSV file
  scaler: zscore
  duplicates: drop
  incomplete: drop
  test: 0.15
  validation: 0.1765  # of the other 85%: 15% of all rows
  oversample: true
  partition: iid
model: {name: beamforming-mlp, cut: dense2}
train: {batch_size: 16, lr: 0.001, local_epochs: 1, l2: 0.005, patience: 20, class_weights: none}
aggregation: {every: 1}
topology: {kind: ring}
dropout: {rate: 0}
