# Table 2 and figure 4 of Jeong, Park, Hong and Seo. data.path is the folder of the day files.
title: Five frameworks on CICIDS2017
notes:
  - >-
    The paper's skewed nodes each hold a single class. "single-class" reads that literally, and
    "skewed" deals the attack classes round the nodes and gives each a share of the benign rows.
base: nids
grid:
  data.task: [multiclass, binary]
  data.partition: [iid, dirichlet, skewed, single-class]
  framework: [centralized, federated, split, splitfed, gossip]
exclude:
  - {data.task: binary, data.partition: [skewed, single-class]}
seeds: 10
published:
  - source: Jeong et al., table 2
    where: {data.task: multiclass, data.partition: iid}
    accuracy: {centralized: "0.9886", federated: ">0.981", splitfed: "0.9856", gossip: ">0.981"}
    macro_f1: {centralized: "0.7163", splitfed: "0.7088"}
  - source: Jeong et al., table 2
    where: {data.task: multiclass, data.partition: dirichlet}
    accuracy: {federated: "0.9748", split: "0.9319", splitfed: "0.9760", gossip: "0.9473"}
    macro_f1: {federated: ">0.54", split: "0.4749", splitfed: ">0.54"}
  - source: Jeong et al., table 2
    where: {data.task: multiclass, data.partition: [skewed, single-class]}
    accuracy: {splitfed: "0.9090"}
    macro_f1: {federated: "0.0766", split: "0.0926", splitfed: "0.2482"}
  - source: Jeong et al., table 2
    where: {data.task: binary, data.partition: iid}
    accuracy: {federated: ">0.980", split: ">0.980", splitfed: ">0.980", gossip: ">0.980"}
    macro_f1: {federated: ">0.969", split: ">0.969", splitfed: ">0.969", gossip: ">0.969"}
  - source: Jeong et al., table 2
    where: {data.task: binary, data.partition: dirichlet}
    macro_f1: {federated: "~0.975", split: "0.9397", splitfed: "~0.975"}
