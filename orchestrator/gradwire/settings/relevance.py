"""Settings that were asked for, but that the run would not use."""

from collections.abc import Callable, Sequence

from gradwire.settings.layers import Layers
from gradwire_core.catalog import SPARSE
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import Agreement, Training


def _serves(experiment: Experiment, *algorithms: str) -> bool:
    has_server = experiment.parts.agreement is Agreement.SERVER
    return has_server and experiment.aggregation.algorithm in algorithms


# A setting or a section, when it counts, and how to say so.
CONDITIONS: list[tuple[str, Callable[[Experiment], bool], str]] = [
    (
        "nodes dropout data.partition liveness.quorum liveness.deadline",
        lambda e: not e.parts.pooled,
        "outside centralized",
    ),
    ("faults", lambda e: bool(e.scripted_faults), "where its victims take part"),
    (
        "compression.weights",
        lambda e: e.parts.agreement is not Agreement.NONE,
        "where models travel",
    ),
    (
        "compression.share",
        lambda e: SPARSE in e.compression.codecs,
        "with the codec topk",
    ),
    ("data.test", lambda e: e.data.test_path is None, "without data.test_path"),
    ("data.rows", lambda e: e.data.path is None, "for synthetic flows"),
    ("data.alpha", lambda e: e.data.partition == "dirichlet", "with data.partition=dirichlet"),
    (
        "model.cut model.handoff device.backend threads.backend "
        "compression.activations compression.gradients",
        lambda e: e.parts.is_split,
        "with a back end",
    ),
    (
        "train.reset_optimizer compression.downloads",
        lambda e: e.parts.agreement is Agreement.SERVER,
        "in federated and splitfed",
    ),
    (
        "aggregation.algorithm",
        lambda e: e.parts.agreement is Agreement.SERVER or bool(e.rule),
        "in federated and splitfed, and as a robust rule between peers",
    ),
    ("aggregation.tolerate", lambda e: e.fewest_updates > 1, "with a median, trimmed mean or Krum"),
    ("aggregation.clip", lambda e: e.rule == "clip", "with aggregation.algorithm=clip"),
    (
        "aggregation.server_lr aggregation.momentum",
        lambda e: _serves(e, "fedavgm", "fedadam", "fedyogi"),
        "with fedavgm, fedadam or fedyogi",
    ),
    (
        "aggregation.beta2 aggregation.tau",
        lambda e: _serves(e, "fedadam", "fedyogi"),
        "with fedadam or fedyogi",
    ),
    (
        "adversary",
        lambda e: bool(e.adversary_count),
        "with adversary.nodes, outside centralized, and in split only for false labels",
    ),
    ("adversary.scale", lambda e: e.adversary.falsifies_updates, "for false updates"),
    ("privacy.delta privacy.clip", lambda e: e.is_private, "with privacy.epsilon"),
    ("privacy.activation_noise privacy.disclosure", lambda e: e.parts.is_split, "with a back end"),
    ("model.kernels", lambda e: not e.is_private, "without privacy.epsilon"),
    ("gossip.merge gossip.alpha", lambda e: not e.rule, "without aggregation.algorithm=clip"),
    (
        "aggregation.every",
        lambda e: e.parts.agreement in (Agreement.SERVER, Agreement.MIXING),
        "in federated, splitfed and decentralized-splitfed",
    ),
    (
        "aggregation.backend",
        lambda e: e.parts.training is Training.FRONT_IN_PARALLEL,
        "in splitfed and decentralized-splitfed",
    ),
    (
        "aggregation.mixing",
        lambda e: e.parts.agreement is Agreement.MIXING,
        "in decentralized-splitfed",
    ),
    (
        "aggregation.mu",
        lambda e: _serves(e, "fedprox"),
        "with aggregation.algorithm=fedprox",
    ),
    ("topology", lambda e: e.parts.has_graph, "in gossip and decentralized-splitfed"),
    (
        "topology.degree",
        lambda e: e.topology.kind in ("random", "dynamic", "small-world"),
        "in random, dynamic and small-world graphs",
    ),
    ("topology.rewire", lambda e: e.topology.kind == "small-world", "in a small-world graph"),
    ("gossip", lambda e: e.parts.agreement is Agreement.GOSSIP, "in gossip"),
    ("gossip.period", lambda e: e.gossip.clock == "free", "with gossip.clock=free"),
    ("gossip.alpha", lambda e: e.gossip.merge == "fixed", "with gossip.merge=fixed"),
    (
        "gossip.token_threshold gossip.token_capacity",
        lambda e: e.gossip.tokens,
        "with gossip.tokens=true",
    ),
]


def notes_on_idle_settings(layers: Layers, experiments: Sequence[Experiment]) -> list[str]:
    """Only overrides are judged: a file may well describe several frameworks at once."""
    notes: dict[str, str] = {}
    for name in layers.overrides:
        for subjects, counts, when in CONDITIONS:
            concerned = not {name, name.partition(".")[0]}.isdisjoint(subjects.split())
            if concerned and not any(map(counts, experiments)):
                notes.setdefault(name, f"{name} has no effect here: it counts only {when}")
    return list(notes.values())
