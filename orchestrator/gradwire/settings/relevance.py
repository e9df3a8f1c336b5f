"""Settings that were asked for, but that the run would not use."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from gradwire.settings.layers import Layers
from gradwire.settings.sources import BY_NODE, flatten
from gradwire_core.catalog import SPARSE
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import Agreement, Training
from gradwire_core.schema.model import ModelSettings


class Condition(NamedTuple):
    subjects: str  # settings, or whole sections
    holds: Callable[[Experiment], object]
    wording: str
    reader: str = ""  # a plug-in in this setting is given them, and may use them


def _serves(experiment: Experiment, *algorithms: str) -> bool:
    return _has_server(experiment) and experiment.aggregation.algorithm in algorithms


def _has_server(experiment: Experiment) -> bool:
    return experiment.parts.agreement is Agreement.SERVER


def _combines(experiment: Experiment) -> bool:
    if experiment.parts.agreement is Agreement.MIXING and _ALGORITHM in experiment.plugins():
        from gradwire_core.learning.fedavg import own_rule  # only a plug-in waits for torch

        return bool(own_rule(experiment))
    return _has_server(experiment) or bool(experiment.rule)


_ALGORITHM = "aggregation.algorithm"
CONDITIONS = [
    Condition(
        "nodes dropout data.partition data.alpha liveness.quorum liveness.deadline network.profile "
        "network.uplink network.downlink network.latency network.jitter",
        lambda e: not e.parts.pooled,
        "outside centralized",
    ),
    Condition("dropout.mode", lambda e: e.nodes_out, "where dropout.rate leaves a node out"),
    Condition("faults", lambda e: e.scripted_faults, "where its victims take part"),
    Condition("data.test", lambda e: not e.data.test_path, "without data.test_path"),
    Condition(
        "data.rows",
        lambda e: not e.data.path,
        "for synthetic flows. For a share of a file, set data.sample",
    ),
    Condition(
        "data.alpha",
        lambda e: e.data.partition == "dirichlet",
        "with data.partition=dirichlet",
        "data.partition",
    ),
    Condition(
        "model.cut model.handoff threads.backend compression.activations compression.gradients "
        "privacy.activation_noise privacy.disclosure",
        lambda e: e.parts.is_split,
        "with a back end",
    ),
    Condition(
        "device.backend",
        lambda e: e.parts.is_split or e.device.backend == e.device.nodes,  # as `device` sets them
        "with a back end",
    ),
    Condition("model.kernels", lambda e: not e.is_private, "without privacy.epsilon"),
    Condition(
        "train.reset_optimizer",
        lambda e: _has_server(e) or e.has_backend_per_node,
        "in federated and splitfed",
    ),
    Condition("compression.downloads", _has_server, "in federated and splitfed"),
    Condition("train.reset_optimizer", lambda e: e.train.optimizer == "adam", "with Adam"),
    Condition(
        "compression.weights",
        lambda e: e.parts.agreement is not Agreement.NONE,
        "where models travel",
    ),
    Condition("compression.share", lambda e: SPARSE in e.compression.codecs, "with the codec topk"),
    Condition(
        _ALGORITHM,
        _combines,
        "in federated and splitfed. Decentralized-splitfed also takes a robust rule or a function "
        "of your own, and gossip only clip",
    ),
    Condition(
        "aggregation.every",
        lambda e: e.parts.agreement in (Agreement.SERVER, Agreement.MIXING),
        "in federated, splitfed and decentralized-splitfed",
    ),
    Condition(
        "aggregation.backend",
        lambda e: e.parts.training is Training.FRONT_IN_PARALLEL,
        "in splitfed and decentralized-splitfed",
    ),
    Condition(
        "aggregation.mixing",
        lambda e: e.parts.agreement is Agreement.MIXING,
        "in decentralized-splitfed",
    ),
    Condition("aggregation.mu", lambda e: _serves(e, "fedprox"), "with fedprox", _ALGORITHM),
    Condition(
        "aggregation.tolerate",
        lambda e: e.fewest_updates > 1,
        "with a median, trimmed mean or Krum",
        _ALGORITHM,
    ),
    Condition("aggregation.clip", lambda e: e.rule == "clip", "with the rule clip", _ALGORITHM),
    Condition(
        "aggregation.server_lr aggregation.momentum",
        lambda e: _serves(e, "fedavgm", "fedadam", "fedyogi"),
        "with fedavgm, fedadam or fedyogi",
        _ALGORITHM,
    ),
    Condition(
        "aggregation.beta2 aggregation.tau",
        lambda e: _serves(e, "fedadam", "fedyogi"),
        "with fedadam or fedyogi",
        _ALGORITHM,
    ),
    Condition("topology", lambda e: e.parts.has_graph, "in gossip and decentralized-splitfed"),
    Condition(
        "topology.degree",
        lambda e: e.topology.kind in ("random", "dynamic", "small-world"),
        "in random, dynamic and small-world graphs",
        "topology.kind",
    ),
    Condition(
        "topology.rewire",
        lambda e: e.topology.kind == "small-world",
        "in a small-world graph",
        "topology.kind",
    ),
    Condition("gossip", lambda e: e.parts.agreement is Agreement.GOSSIP, "in gossip"),
    Condition("gossip.period", lambda e: e.gossip.clock == "free", "with gossip.clock=free"),
    Condition("gossip.merge gossip.alpha", lambda e: not e.rule, "without the rule clip"),
    Condition("gossip.alpha", lambda e: e.gossip.merge == "fixed", "with gossip.merge=fixed"),
    Condition(
        "gossip.token_threshold gossip.token_capacity",
        lambda e: e.gossip.tokens,
        "with gossip.tokens=true",
    ),
    Condition(
        "adversary",
        lambda e: e.adversary_count,
        "with adversary.nodes, outside centralized, and in split only for false labels",
    ),
    Condition("adversary.scale", lambda e: e.adversary.falsifies_updates, "for false updates"),
    Condition("privacy.delta privacy.clip", lambda e: e.is_private, "with privacy.epsilon"),
    Condition(
        "evaluation.models evaluation.target",
        lambda e: e.evaluation.every,
        "with evaluation.every of 1 or more",
    ),
    Condition(
        "evaluation.models",
        lambda e: not (_has_server(e) or e.parts.pooled or e.train.patience),
        "where each node has its own model, and without train.patience",
    ),
]


def why_idle(name: str, experiment: Experiment) -> str | None:
    """When the setting would count, if it does not in this experiment."""
    if name.startswith(f"{BY_NODE}."):
        name = f"network.{name.rpartition('.')[2]}"
    for subjects, holds, wording, reader in CONDITIONS:
        is_concerned = not {name, name.partition(".")[0]}.isdisjoint(subjects.split())
        if is_concerned and not holds(experiment) and reader not in experiment.plugins():
            return wording
    return None


def idle_settings(layers: Layers, experiments: Sequence[Experiment]) -> dict[str, str]:
    """Those that count in none of the experiments for which they were chosen."""
    verdicts: dict[str, list[str | None]] = {}
    for experiment in experiments:
        for name in _chosen(layers, experiment):
            verdicts.setdefault(name, []).append(why_idle(name, experiment))
    return {name: str(reasons[0]) for name, reasons in verdicts.items() if all(reasons)}


def warn_of_idle(settings: dict[str, str]) -> None:
    """Not through the display, which may be quiet."""
    for name, when in settings.items():
        message = "gradwire: %s has no effect here: it counts only %s"
        logging.getLogger(__name__).warning(message, name, when)


def departures(experiment: Experiment) -> set[str]:
    """The settings that differ from their defaults."""
    plain = Experiment(
        framework=experiment.framework, model=ModelSettings(name=experiment.model.name)
    )
    defaults, own = flatten(plain.resolved()), flatten(experiment.resolved())
    return {name for name, value in own.items() if value != defaults.get(name)}


def _chosen(layers: Layers, experiment: Experiment) -> Iterator[str]:
    """A default in a file is no choice, because a run's own file spells them all out."""
    file, overrides = layers.seen_by(experiment.framework)
    if layers.is_own_file:
        yield from filter(departures(experiment).__contains__, file)
    yield from overrides
