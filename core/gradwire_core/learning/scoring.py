"""Run a model over held-out rows."""

import numpy as np
import torch
from torch import nn

from gradwire_core.data.dataset import Dataset
from gradwire_core.learning.local import Rows
from gradwire_core.learning.loss import mean_loss, predicted_classes
from gradwire_core.learning.metrics import Score

BATCH_ROWS = 256


@torch.inference_mode()
def score(model: nn.Module, dataset: Dataset, rows: Rows) -> Score:
    model.eval()
    answers, loss_sum = [], 0.0
    for start in range(0, len(rows), BATCH_ROWS):
        batch = rows[start : start + BATCH_ROWS]
        logits = model(torch.from_numpy(dataset.features[batch]))
        loss_sum += mean_loss(logits, torch.from_numpy(dataset.labels[batch])).item() * len(batch)
        answers.append(predicted_classes(logits).numpy())
    return Score.of(dataset.labels[rows], np.concatenate(answers), len(dataset.classes), loss_sum)
