# Jeong, Park, Hong and Seo: distributed learning frameworks compared for intrusion detection.
framework: splitfed
nodes: 8
rounds: 100
data:
  path: ???  # 5G-NIDD's Combined.csv, or the folder of CICIDS2017's day files
  scaler: minmax
  duplicates: keep
  test: 0.2
  validation: 0.1
  partition: iid
  alpha: 0.3
model: {name: nids-cnn, cut: conv1}
train: {batch_size: 256, lr: 0.001, local_epochs: 1, class_weights: none}
topology: {kind: complete}
gossip: {exchanges: 3}
dropout: {rate: 0.25}
per_framework:
  federated: {train: {local_epochs: 10}}
  splitfed: {aggregation: {every: 5}}
