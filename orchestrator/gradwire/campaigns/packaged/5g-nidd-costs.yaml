# Table 3 of Jeong, Park, Hong and Seo. data.path is Combined.csv or Encoded.csv.
title: What a round costs on 5G-NIDD
notes:
  - >-
    For split and splitfed the paper counts one batch a round, whereas a round is an epoch. For
    gossip it counts five exchanges, and trains with three.
  - >-
    As in the paper's table, no node is out. Five rounds hold one averaging of splitfed's front
    ends, and are too few to judge the scores by.
  - The features include the record counter Offset, as the paper's 91 seem to.
base: nids
settings:
  rounds: 5
  data.keep: [Offset]
  dropout.rate: 0
grid:
  framework: [federated, split, splitfed, gossip]
published:
  - source: Jeong et al., table 3
    mb_per_node_round: {federated: "1.0", split: "32.5", splitfed: "32.6", gossip: "2.5"}
