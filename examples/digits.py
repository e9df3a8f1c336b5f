"""An image model with BatchNorm. Run this file to write scikit-learn's digits to digits.csv."""

from collections import OrderedDict

from torch import nn


def build(features: int, classes: int) -> nn.Sequential:
    def block(channels: int, filters: int) -> nn.Sequential:
        convolution = nn.Conv2d(channels, filters, 3, padding=1)
        return nn.Sequential(convolution, nn.BatchNorm2d(filters), nn.ReLU(), nn.MaxPool2d(2))

    return nn.Sequential(
        OrderedDict(
            image=nn.Unflatten(1, (1, 8, 8)),
            block1=block(1, 16),
            block2=block(16, 32),
            dense=nn.Sequential(nn.Flatten(), nn.Linear(128, 64), nn.BatchNorm1d(64), nn.ReLU()),
            output=nn.Linear(64, classes),
        )
    )


if __name__ == "__main__":
    from sklearn.datasets import load_digits

    load_digits(as_frame=True).frame.to_csv("digits.csv", index=False)
