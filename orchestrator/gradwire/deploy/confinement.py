"""What a participant's container may use, under Compose and under `--on docker` alike."""

from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import SERVERS, node_index
from gradwire_core.schema.machine import DeviceSettings


def check_fits_image(experiment: Experiment) -> None:
    if experiment.device != DeviceSettings():
        raise InputError("the containers have CPU-only torch and no GPU: set device=cpu")


def limits_of(experiment: Experiment, name: str) -> dict[str, float]:
    """By Compose's names. The memory limit includes swap, which would hide it."""
    if name in SERVERS:
        return {}
    cpus, memory = experiment.limits.of_node(node_index(name))
    limits = {"cpus": cpus, "mem_limit": memory, "memswap_limit": memory}
    return {key: limit for key, limit in limits.items() if limit}
