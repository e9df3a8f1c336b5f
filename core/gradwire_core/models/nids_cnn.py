"""The intrusion detector of Jeong, Park, Hong and Seo."""

from collections import OrderedDict

from torch import nn


def build(features: int, classes: int) -> nn.Sequential:
    return nn.Sequential(
        OrderedDict(
            projection=nn.Sequential(nn.Linear(features, 128), nn.Unflatten(1, (1, 128))),
            conv1=nn.Sequential(nn.Conv1d(1, 128, 3), nn.ReLU()),
            conv2=nn.Sequential(nn.Conv1d(128, 64, 3), nn.ReLU()),
            # The paper gives no pool size; 13 is the one that yields its parameter count.
            pool=nn.Sequential(nn.MaxPool1d(13), nn.Flatten()),
            dense1=nn.Sequential(nn.Linear(576, 128), nn.ReLU()),
            dense2=nn.Sequential(nn.Linear(128, 64), nn.ReLU()),
            output=nn.Linear(64, classes),
        )
    )
