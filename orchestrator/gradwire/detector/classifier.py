"""A saved model as a torch module."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from gradwire.detector.saved import SavedModel
from gradwire_core.data.dataset import Floats, Integers
from gradwire_core.errors import InputError
from gradwire_core.learning.learner import executable, torch_threads
from gradwire_core.learning.loss import predicted_classes
from gradwire_core.models.network import Network

BATCH_ROWS = 512


class Classifier(nn.Module):
    """From encoded rows to each one's class, and the probability of every class."""

    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers
        self.eval()

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.layers(features)
        if logits.shape[1] == 1:
            return predicted_classes(logits), torch.cat([-logits, logits], 1).sigmoid()
        return predicted_classes(logits), logits.softmax(1)


@contextmanager
def classifying(saved: SavedModel) -> Iterator[Callable[[Floats], tuple[Integers, Floats]]]:
    """Yields a function that several threads may call: that beats torch's own threads by far."""
    model = Classifier(executable(load_layers(saved), saved.experiment, "cpu"))

    @torch.inference_mode()
    def classify(features: Floats) -> tuple[Integers, Floats]:
        answers = map(model, torch.split(torch.from_numpy(features), BATCH_ROWS))
        classes, probabilities = (torch.cat(part).numpy() for part in zip(*answers, strict=True))
        return classes, probabilities

    with torch_threads(1):
        classify(torch.zeros(1, saved.encoder["features"]).numpy())  # Kernels load on first use.
        yield classify


def load_layers(saved: SavedModel) -> nn.Sequential:
    layers = Network.build(saved.experiment, saved.encoder["features"], len(saved.classes)).whole
    try:
        layers.load_state_dict(load_file(saved.weights))
    except (OSError, SafetensorError, RuntimeError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{saved.weights} does not hold the run's model: {cause}") from None
    return layers.eval()
