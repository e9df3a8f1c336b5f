framework: federated
nodes: 2
rounds: 4
seed: 0
data:
  path: null
  rows: 600
  label: null
  task: multiclass
  benign: null
  keep: []
  drop: []
  sample: 1.0
  duplicates: drop
  incomplete: fill
  test: 0.2
  validation: 0.1
  scaler: log
  oversample: false
  partition: iid
  alpha: 0.3
model:
  name: beamforming-mlp
  cut: dense2
  kernels: tuned
train:
  batch_size: 16
  lr: 0.005
  local_epochs: 1
  optimizer: adam
  l2: 0.0
  reset_optimizer: true
  patience: null
aggregation:
  algorithm: fedavg
  every: 1
  mu: 0.01
  backend: shared
  mixing: simultaneous
topology:
  kind: ring
  degree: null
  rewire: 0.2
  edges: []
gossip:
  clock: rounds
  exchanges: 3
  period: 0.25
  merge: age
  alpha: 0.5
  share: 1.0
  tokens: false
  token_threshold: 10
  token_capacity: 20
dropout:
  rate: 0.0
  mode: skip
evaluation:
  every: 1
  models: 8
  target: 0.95
device:
  nodes: cpu
  backend: cpu
threads:
  nodes: 1
  backend: 1
  evaluation: 1
limits:
  cpus: null
  memory: null
