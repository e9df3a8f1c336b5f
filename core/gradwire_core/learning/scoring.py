"""Run models over held-out rows."""

from copy import deepcopy
from functools import cached_property

import numpy as np
import torch
from torch import nn

from gradwire_core.data.dataset import Part
from gradwire_core.experiment import Experiment
from gradwire_core.learning.learner import executable
from gradwire_core.learning.loss import mean_loss, predicted_classes
from gradwire_core.learning.metrics import Score
from gradwire_core.models.network import Network
from gradwire_core.tensors import Tensors

BATCH_ROWS = 256


class Scorer:
    def __init__(self, network: Network, experiment: Experiment) -> None:
        self._layers = deepcopy(network.whole).cpu().eval()
        self._classes, self._experiment = network.classes, experiment

    @cached_property
    def _model(self) -> nn.Module:
        return executable(self._layers, self._experiment, "cpu")

    def score(self, weights: Tensors, part: Part) -> Score:
        self._layers.load_state_dict(weights)
        model, answers, loss_sum = self._model, [], 0.0
        with torch.inference_mode():
            for start in range(0, len(part.rows), BATCH_ROWS):
                rows = part.rows[start : start + BATCH_ROWS]
                features, labels = map(torch.from_numpy, part.take(rows))
                logits = model(features)
                loss_sum += mean_loss(logits, labels).item() * len(rows)
                answers.append(predicted_classes(logits).numpy())
        return Score.of(part.labels[part.rows], np.concatenate(answers), self._classes, loss_sum)
