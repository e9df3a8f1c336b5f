"""Repeat runs of the `nids` experiment in plain PyTorch, and print both sets of test scores.

    python tests/campaigns/plain_pytorch.py RUN...

Only the encoded rows and the random draws are gradwire's. There is one process, torch's own layers
and Adam, and scikit-learn's scores.
"""

import sys
from copy import deepcopy
from itertools import zip_longest
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import accuracy_score, f1_score
from torch.nn.functional import cross_entropy

import gradwire
from gradwire.jobs.job import Job
from gradwire.settings.layers import Layers
from gradwire_core.data.prepare import prepare
from gradwire_core.learning.learner import torch_threads
from gradwire_core.learning.schedule import plan_rounds
from gradwire_core.seeds import random_stream


class Repetition:
    def __init__(self, folder):
        self.experiment = experiment = Layers.parse([Path(folder, "experiment.yaml")]).experiment()
        self.data = prepare(experiment.data, experiment.seed)
        job = Job.dealing(experiment, self.data)
        self.features, self.labels = map(torch.tensor, (self.data.features, self.data.labels))
        self.shards, self.back = job.rows.shards, job.network.back
        self.fronts = [deepcopy(job.network.front) for _ in self.shards]
        self.adams = [self.adam(front) for front in self.fronts]
        self.back_adams = [self.adam(self.back)] if len(self.back) else []
        self.ages = [0] * len(self.shards)

    @torch_threads(1)
    def scores(self):
        for plan in plan_rounds(self.experiment):
            getattr(self, self.experiment.framework)(plan)
        rows, each = torch.tensor(self.data.test), []
        for front in self.fronts:
            with torch.no_grad():
                logits = torch.cat([self.back(front(self.features[r])) for r in rows.split(256)])
            truth, answers = self.labels[rows], logits.argmax(1)
            f1 = f1_score(truth, answers, average="macro")
            each.append([cross_entropy(logits, truth), accuracy_score(truth, answers), f1])
        return dict(zip(["loss", "accuracy", "macro_f1"], np.mean(each, axis=0), strict=True))

    def centralized(self, plan):
        self.split(plan)

    def federated(self, plan):
        self.adams = [self.adam(front) for front in self.fronts]
        self.split(plan)
        self.average(plan)

    def split(self, plan):
        for node in plan.rotation:
            for rows in self.batches(node, plan):
                self.step(node, rows)

    def splitfed(self, plan):
        for turn in zip_longest(*(self.batches(node, plan) for node in plan.rotation)):
            for node, rows in zip(plan.rotation, turn, strict=True):
                if rows is not None:
                    self.step(node, rows)
        if plan.number % 5 == 0 or plan.number == self.experiment.rounds:
            self.average(plan)

    def gossip(self, plan):
        for number, exchange in enumerate(plan.exchanges):
            sent, ages = [deepcopy(front.state_dict()) for front in self.fronts], self.ages.copy()
            for node in plan.active:
                [sender] = exchange[node].receive
                weights = [ages[node], ages[sender]] if ages[node] + ages[sender] else [1, 1]
                self.fronts[node].load_state_dict(mean([sent[node], sent[sender]], weights))
                self.ages[node] = max(ages[node], ages[sender])
                batches = self.batches(node, plan)
                for index in np.array_split(np.arange(len(batches)), 3)[number]:
                    self.step(node, batches[index])
                    self.ages[node] += len(batches[index])

    def adam(self, layers):
        return torch.optim.Adam(layers.parameters(), self.experiment.train.lr)

    def batches(self, node, plan):
        order, train = (
            random_stream(self.experiment.seed, "batches", node, plan.number),
            self.experiment.train,
        )
        epochs = [order.permutation(self.shards[node]) for _ in range(train.local_epochs)]
        return [rows for epoch in epochs for rows in torch.tensor(epoch).split(train.batch_size)]

    def step(self, node, rows):
        logits = self.back(self.fronts[node](self.features[rows]))
        cross_entropy(logits, self.labels[rows]).backward()
        for adam in [self.adams[node], *self.back_adams]:
            adam.step()
            adam.zero_grad()

    def average(self, plan):
        models = [self.fronts[node].state_dict() for node in plan.active]
        average = mean(models, [len(self.shards[node]) for node in plan.active])
        for front in self.fronts:
            front.load_state_dict(average)


def mean(models, weights):
    pairs = list(zip(models, weights, strict=True))
    return {name: sum(m[name] * w for m, w in pairs) / sum(weights) for name in models[0]}


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        ours, plain = gradwire.Run(folder).summary, Repetition(folder).scores()
        print(folder, *(f"{n} {ours[n]:.4f} (plain {plain[n]:.4f})" for n in plain), flush=True)
