"""The one way in which any participant runs, wherever it was launched."""

from gradwire_client.client import Client
from gradwire_core import linux
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import AGGREGATOR, BACKEND, Agreement
from gradwire_core.node.invitation import Invitation
from gradwire_core.node.participation import participate
from gradwire_core.node.role import Role
from gradwire_peer.gossip import GossipPeer
from gradwire_peer.mixing import MixingPeer
from gradwire_server.aggregator import Aggregator
from gradwire_server.backend import Backend

SERVERS: dict[str, type[Role]] = {AGGREGATOR: Aggregator, BACKEND: Backend}
NODES: dict[Agreement, type[Role]] = {
    Agreement.NONE: Client,
    Agreement.SERVER: Client,
    Agreement.GOSSIP: GossipPeer,
    Agreement.MIXING: MixingPeer,
}


def join(invitation: Invitation) -> None:
    linux.keep_freed_memory()
    linux.allow_many_sockets()
    participate(invitation, _role_of)


def _role_of(name: str, experiment: Experiment) -> type[Role]:
    return SERVERS.get(name) or NODES[experiment.parts.agreement]
