# Table 1 and figure 3 of Jeong, Park, Hong and Seo. data.path is Combined.csv or Encoded.csv.
title: Five frameworks on 5G-NIDD
notes:
  - >-
    Where "counter" is "kept", the features include the record counter Offset, as the paper's 91
    seem to. It gives the label away, so those scores say little about detecting attacks.
  - >-
    The paper's skewed nodes each hold a single class. "single-class" reads that literally, and
    "skewed" gives each node one attack class and a share of the benign rows.
  - The paper calls some of its figures peaks. Ours are the final model's, on the test rows.
base: nids
grid:
  counter:
    kept: {data.keep: [Offset]}
    dropped: {data.keep: []}
  data.partition: [iid, dirichlet, skewed, single-class]
  framework: [centralized, federated, split, splitfed, gossip]
seeds: 10
published:
  - source: Jeong et al., table 1
    where: {counter: kept, data.partition: iid}
    accuracy: {federated: ">0.974", split: ">0.974", splitfed: "0.9761", gossip: ">0.974"}
  - source: Jeong et al., table 1
    where: {counter: kept, data.partition: dirichlet}
    accuracy: {federated: "0.9711", split: "0.9145", splitfed: "0.9735", gossip: "0.9618"}
  - source: Jeong et al., table 1
    where: {counter: kept, data.partition: [skewed, single-class]}
    accuracy: {federated: "0.8433", split: "0.4552", splitfed: "0.9588", gossip: "0.5977"}
