"""Settings that are each valid, but that would not do together what they promise."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from gradwire_core import catalog
from gradwire_core.catalog import SPARSE
from gradwire_core.frameworks import Agreement

if TYPE_CHECKING:
    from gradwire_core.experiment import Experiment


def conflicts(experiment: "Experiment") -> Iterator[str]:
    if experiment.adversary_count >= experiment.node_count:
        yield f"adversary.nodes={experiment.adversary.nodes} leaves no honest node to score"
    if experiment.rule:
        yield from _of_the_rule(experiment)
    if experiment.is_private:
        yield from (f"privacy.epsilon would not hold {why}" for why in _leaks(experiment))


def too_few(experiment: "Experiment") -> str:
    """The start of a refusal."""
    return (
        f"aggregation.algorithm={experiment.rule} needs {experiment.fewest_updates} updates to "
        f"withstand {experiment.tolerated} false (aggregation.tolerate)"
    )


def _of_the_rule(experiment: "Experiment") -> Iterator[str]:
    rule, codecs = experiment.rule, experiment.compression
    if experiment.parts.agreement is Agreement.GOSSIP and experiment.fewest_updates > 1:
        yield (
            f"aggregation.algorithm={rule} needs a majority, and gossip merges pairs: use clip, "
            "as in per_framework.gossip.aggregation.algorithm=clip"
        )
    if (nodes_in := experiment.node_count - experiment.nodes_out) < experiment.fewest_updates:
        yield f"{too_few(experiment)}, and only {nodes_in} nodes are left in a round"
    if rule in catalog.BY_COORDINATE and codecs.weights == SPARSE and codecs.share <= 0.5:
        yield (
            f"aggregation.algorithm={rule} would discard nearly all that compression.weights="
            f"{SPARSE} sends, since few nodes send the same weight: use another rule or codec"
        )


def _leaks(experiment: "Experiment") -> Iterator[str]:
    if experiment.parts.is_split:
        yield (
            f"in {experiment.framework}, whose nodes send every row's activations and label. To "
            "set it for another framework alone, use per_framework.federated.privacy.epsilon"
        )
    if experiment.data.oversample:
        yield "with data.oversample, which repeats rows"
    if (
        experiment.parts.agreement is Agreement.SERVER
        and experiment.aggregation.algorithm == "scaffold"
    ):
        yield "with scaffold, whose control variates are not accounted for"
    if experiment.parts.agreement is Agreement.GOSSIP and experiment.gossip.clock == "free":
        yield "with gossip.clock=free, where the number of steps is not known beforehand"
