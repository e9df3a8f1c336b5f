"""nids-cnn trained as anyone would train it, on one thread: Flower's work, and the yardstick."""

import json
import sys
import time

import torch
from torch import nn

from gradwire_core.models import nids_cnn

torch.set_num_threads(1)


def model() -> nn.Sequential:
    return nids_cnn.build(91, 9)


def random_rows(count: int) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.randn(count, 91), torch.randint(9, (count,))


def train_epoch(layers: nn.Module, features: torch.Tensor, labels: torch.Tensor) -> None:
    adam = torch.optim.Adam(layers.parameters(), lr=0.001)
    for rows in torch.randperm(len(labels)).split(256):
        adam.zero_grad()
        nn.functional.cross_entropy(layers(features[rows]), labels[rows]).backward()
        adam.step()


if __name__ == "__main__":
    layers, count = model(), int(sys.argv[1])
    train_epoch(layers, *random_rows(512))
    rows, start = random_rows(count), time.perf_counter()
    train_epoch(layers, *rows)
    print(json.dumps({"rows_per_s": count / (time.perf_counter() - start)}))
