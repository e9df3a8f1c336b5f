framework: splitfed
nodes: 2
rounds: 3
seed: 0
data:
  path: null
  test_path: null
  columns: []
  rows: 200
  label: null
  task: multiclass
  benign: null
  families: {}
  keep: []
  drop: []
  sample: 1.0
  duplicates: drop
  incomplete: fill
  test: 0.2
  validation: 0.1
  time_column: null
  time_format: null
  scaler: log
  oversample: false
  partition: iid
  alpha: 0.3
  node_column: null
model:
  name: beamforming-mlp
  cut: dense1
  kernels: tuned
train:
  batch_size: 256
  lr: 0.001
  local_epochs: 1
  optimizer: sgd
  l2: 0.0
  class_weights: sqrt
  reset_optimizer: false
  patience: null
aggregation:
  algorithm: scaffold
  every: 3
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
  rate: 0.25
  mode: skip
faults: []
liveness:
  timeout: 12.0
  deadline: null
  quorum: 1
  patience: 120.0
checkpoints:
  every: 2
network:
  profile: null
  uplink: null
  downlink: null
  latency: null
  jitter: null
  slowdown: null
  nodes: {}
compression:
  activations: none
  gradients: none
  weights: none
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
