"""A DP-SGD step of nids-cnn on 256 rows and one thread, beside Opacus's own optimisers."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from opacus import PrivacyEngine
from torch.utils.data import DataLoader, TensorDataset

from gradwire_core import linux
from gradwire_core.data.dataset import Part
from gradwire_core.experiment import Experiment
from gradwire_core.learning.learner import Learner, torch_threads
from gradwire_core.learning.loss import mean_loss
from gradwire_core.models.nids_cnn import build
from gradwire_core.privacy.dpsgd import PrivateBackward
from harness import CLASSES, FEATURES, median_cpu_seconds

ROWS, LABELS = torch.randn(256, FEATURES), torch.randint(CLASSES, (256,))


def measure() -> dict[str, Any]:
    linux.keep_freed_memory()  # for all contenders
    steps = {"gradwire": _ours(), **{f"Opacus, {m}": _theirs(m) for m in ("hooks", "ghost")}}
    with torch_threads(1):
        return {name: {"seconds": median_cpu_seconds(step)} for name, step in steps.items()}


def _ours() -> Callable[[], None]:
    experiment = Experiment.model_validate({"privacy": {"epsilon": 1}})
    learner = Learner(build(FEATURES, CLASSES), experiment, "cpu")
    shard = Part(ROWS.numpy(), LABELS.numpy(), np.arange(len(ROWS)))
    backward = PrivateBackward(learner, shard, experiment, noise_multiplier=1)

    def step() -> None:
        backward(shard.rows, mean_loss)
        learner.optimizer.step()

    return step


def _theirs(mode: str) -> Callable[[], None]:
    layers, loss = build(FEATURES, CLASSES), torch.nn.CrossEntropyLoss()
    model, optimizer, *rest = PrivacyEngine().make_private(
        module=layers,
        optimizer=torch.optim.Adam(layers.parameters()),
        criterion=loss,
        data_loader=DataLoader(TensorDataset(ROWS, LABELS), len(ROWS)),
        noise_multiplier=1,
        max_grad_norm=1,
        grad_sample_mode=mode,
    )
    criterion = rest[0] if mode == "ghost" else loss

    def step() -> None:
        optimizer.zero_grad()
        criterion(model(ROWS), LABELS).backward()
        optimizer.step()

    return step


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
