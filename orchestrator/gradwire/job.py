"""An experiment with its data, shards and model. Once there is a job, no input can be refused."""

from dataclasses import dataclass

import torch

from gradwire.estimate import expected_payload
from gradwire_core.data.dataset import Dataset
from gradwire_core.data.partition import deal
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.learning.local import Rows
from gradwire_core.models.network import Network


@dataclass(frozen=True)
class Job:
    experiment: Experiment
    dataset: Dataset
    shards: list[Rows]
    network: Network
    expected_payload: int

    @classmethod
    def prepare(cls, experiment: Experiment, dataset: Dataset) -> "Job":
        _check_device("device.nodes", experiment.device.nodes)
        if experiment.parts.is_split:
            _check_device("device.backend", experiment.device.backend)
        shards = deal(dataset, experiment.data, experiment.node_count, experiment.seed)
        network = Network.build(experiment, dataset.features.shape[1], len(dataset.classes))
        payload = expected_payload(experiment, network, [len(shard) for shard in shards])
        return cls(experiment, dataset, shards, network, payload)


def _check_device(setting: str, device: str) -> None:
    if device != "cpu" and int(device.partition(":")[2] or 0) >= torch.cuda.device_count():
        cause = (
            f"torch finds {torch.cuda.device_count()} CUDA devices on this machine"
            if torch.backends.cuda.is_built()  # type: ignore[no-untyped-call]
            else f"torch {torch.__version__} was built without CUDA"
        )
        raise InputError(f"{setting}={device}: {cause}. Use device=cpu")
