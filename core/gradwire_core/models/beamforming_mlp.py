"""The eight dense layers of the study of decentralized split-federated learning for 6G."""

from collections import OrderedDict

from torch import nn


def build(features: int, classes: int) -> nn.Sequential:
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    for number, inputs in enumerate([features, 50, 50, 50, 50], start=1):
        layers[f"dense{number}"] = nn.Sequential(_glorot(inputs, 50), nn.ReLU(), nn.Dropout(0.4))
    layers["dense6"] = nn.Sequential(_glorot(50, 32), nn.ReLU())
    layers["dense7"] = nn.Sequential(_glorot(32, 16), nn.ReLU())
    layers["output"] = _glorot(16, 1 if classes == 2 else classes)
    return nn.Sequential(layers)


def _glorot(inputs: int, outputs: int) -> nn.Linear:
    """Keras's initialisation. From torch's own, this network collapses to a constant answer."""
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
