"""What a participant's container may use, under Compose and under `--on docker` alike."""

from pathlib import Path, PurePosixPath

from gradwire.results.plugins import names_of_copies
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import SERVERS, node_index
from gradwire_core.schema.machine import DeviceSettings

PLUGINS_FOLDER = PurePosixPath("/plugins")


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


def plugins_inside(experiment: Experiment) -> dict[Path, PurePosixPath]:
    return {file: PLUGINS_FOLDER / name for file, name in names_of_copies(experiment).items()}


def allowing_plugins(experiment: Experiment) -> list[str]:
    """Options for `join`: whoever launches a container is its operator."""
    inside = plugins_inside(experiment)
    return [f"--allow-plugin={inside[file]}" for file in experiment.plugin_files(True)]


def data_paths(experiment: Experiment) -> dict[str, Path]:
    """What the orchestrator's container must be able to read, by its key in `data`."""
    return {key: path for key, path in experiment.data if isinstance(path, Path)}
