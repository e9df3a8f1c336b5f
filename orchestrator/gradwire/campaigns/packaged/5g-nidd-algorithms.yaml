# Figure 5 of Jeong, Park, Hong and Seo. data.path is Combined.csv or Encoded.csv.
title: FedAvg, FedProx and SCAFFOLD on 5G-NIDD
notes:
  - >-
    The features include the record counter Offset, as the paper's 91 seem to. It gives the label
    away, so these scores say little about detecting attacks.
  - We read the paper's "imbalanced" data as its Dirichlet shards. It gives no μ for FedProx.
base: nids
settings:
  framework: federated
  data: {keep: [Offset], partition: dirichlet}
grid:
  aggregation.algorithm: [fedavg, fedprox, scaffold]
seeds: 10
published:
  - source: Jeong et al., figure 5
    accuracy: {federated: ">0.9"}
