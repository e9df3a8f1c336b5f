"""A run's steps in plain PyTorch, for tests to write a framework's equations with.

Only the random draws are taken from gradwire: shards, batches, initial weights and who is out.
"""

from copy import deepcopy
from itertools import zip_longest

import torch
from torch.nn.functional import cross_entropy

from gradwire.jobs.job import Job
from gradwire.settings.layers import Layers
from gradwire_core.data.prepare import prepare
from gradwire_core.learning.schedule import plan_rounds
from gradwire_core.seeds import random_stream
from support import assert_same_weights, final_models

LR = 0.05
SETTINGS = {"train.optimizer": "sgd", "train.lr": LR, "data.partition": "dirichlet", "rounds": 4}
FRONT = ("projection", "conv1")


class Bench:
    def __init__(self, run):
        experiment = Layers.parse([run.folder / "experiment.yaml"]).experiment()
        self.job = Job.dealing(experiment, prepare(experiment.data, experiment.seed))
        self.plans = list(plan_rounds(experiment))
        self.rows = [len(shard) for shard in self.job.rows.shards]
        self.initial = deepcopy(self.job.network.whole.state_dict())

    def batches(self, node, plan):
        order = random_stream(0, "batches", node, plan.number).permutation(
            self.job.rows.shards[node]
        )
        data = self.job.rows.dataset
        pairs = torch.tensor(data.features[order]), torch.tensor(data.labels[order])
        size = self.job.experiment.train.batch_size
        return list(zip(pairs[0].split(size), pairs[1].split(size), strict=True))

    def loss(self, logits, labels):
        """A row weighs inversely to the root of its class's size, and 1 on average."""
        data = self.job.rows.dataset
        sizes = torch.tensor(data.labels[data.train]).bincount()
        weights = sizes.sum() / sizes.sqrt().sum() / sizes.sqrt()
        return cross_entropy(logits, labels, weights, reduction="sum") / len(labels)

    def step(self, weights, batch, correction=lambda name, weight: 0):
        leaves = {name: weight.detach().requires_grad_() for name, weight in weights.items()}
        logits = torch.func.functional_call(self.job.network.whole, leaves, batch[0])
        self.loss(logits, batch[1]).backward()
        return {n: w - LR * (leaves[n].grad + correction(n, w)) for n, w in weights.items()}

    def split_round(self, fronts, back, plan, in_turn=False):
        """An unsplit step on (a node's front end, the shared back end) is a split step."""
        work = [[(node, batch) for batch in self.batches(node, plan)] for node in plan.rotation]
        for turns in work if in_turn else zip_longest(*work):
            for node, batch in filter(None, turns):
                fronts[node], stepped = halves(self.step(fronts[node] | back, batch))
                back.update(stepped)


def halves(weights):
    front = {name: weight for name, weight in weights.items() if name.startswith(FRONT)}
    return front, {name: weight for name, weight in weights.items() if name not in front}


def mean(models, weights):
    pairs = list(zip(models, weights, strict=True))
    return {name: sum(m[name] * w for m, w in pairs) / sum(weights) for name in models[0]}


def assert_ends_with(run, models):
    for actual, expected in zip(final_models(run), models, strict=True):
        assert_same_weights(actual, expected)
