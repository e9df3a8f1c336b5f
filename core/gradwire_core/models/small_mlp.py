"""One hidden layer. DP-SGD adds noise to every weight, so with few rows a small model does best."""

from collections import OrderedDict

from torch import nn


def build(features: int, classes: int) -> nn.Sequential:
    hidden = nn.Sequential(nn.Linear(features, 64), nn.ReLU())
    return nn.Sequential(OrderedDict(hidden=hidden, output=nn.Linear(64, classes)))
