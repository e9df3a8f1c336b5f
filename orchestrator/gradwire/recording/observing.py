"""Shows held-out rows to a finished run's front end, as the back end would have seen them."""

import math
from copy import deepcopy

import torch
from torch import Tensor

from gradwire.jobs.job import FEWEST_OBSERVED, Dealt, Job
from gradwire_core.data.dataset import Integers
from gradwire_core.learning.learner import executable
from gradwire_core.privacy.disclosure import Disclosure, measure
from gradwire_core.privacy.noise import blurred
from gradwire_core.seeds import derive_seed, random_stream
from gradwire_core.tensors import Tensors, layout_of

MOST_ROWS = 1000  # that the observer knows, and as many that it tries to rebuild
MOST_NUMBERS = 1 << 25  # in those rows' activations


def disclosure_of(job: Job, weights: Tensors) -> Disclosure:
    """The observer knows the validation rows, and the test rows stand in for a node's."""
    assert isinstance(job.rows, Dealt)
    assert job.sizes.crossing
    experiment, dataset, coder = job.experiment, job.rows.dataset, job.sizes.crossing.up
    network = deepcopy(job.network)
    network.whole.load_state_dict(weights)
    fit = MOST_NUMBERS // math.prod(network.smashed_row().shape)
    training = executable(deepcopy(network.near).train(), experiment, "cpu")  # with its dropout
    answering = executable(network.near.eval().requires_grad_(False), experiment, "cpu")

    def sample(rows: Integers) -> Tensor:
        shuffled = random_stream(experiment.seed, "disclosure").permutation(rows)
        return torch.from_numpy(
            dataset.features[shuffled[: max(min(MOST_ROWS, fit), FEWEST_OBSERVED)]]
        )

    def send(batch: Tensor) -> Tensor:
        sent = {
            "activations": blurred(training(batch.clone()), experiment.privacy.activation_noise)
        }
        return _flat(coder.decode(coder.encode(sent), layout_of(sent))["activations"])

    def wire(rows: Tensor) -> Tensor:
        batches = max(1, len(rows) // max(experiment.train.batch_size, 2))
        return torch.cat([send(batch) for batch in rows.tensor_split(batches)])

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(derive_seed(experiment.seed, "disclosure"))
        known, secret = sample(dataset.validation), sample(dataset.test)
        return measure(lambda rows: _flat(answering(rows.clone())), wire, known, secret)


def _flat(activations: Tensor) -> Tensor:
    return activations.reshape(len(activations), -1)
