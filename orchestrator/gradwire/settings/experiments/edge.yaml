# Three small boards: a model of 15,000 parameters, and about 60 kB each way per board and round.
# The boards bring their own files with `join --data`, or are dealt data.path or synthetic flows.
framework: federated
nodes: 3
rounds: 20
model: {name: beamforming-mlp}
train: {batch_size: 64, lr: 0.003, local_epochs: 2}
topology: {kind: complete}
dropout: {rate: 0}
