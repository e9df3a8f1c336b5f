"""The link by which each node reaches the network, and how fast the node computes."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from gradwire_core.frameworks import SERVERS, node_name
from gradwire_core.schema.base import OneOf, Settings
from gradwire_core.schema.units import Delay, Rate

PROFILES = {
    "5g": {"uplink": "50Mbit", "downlink": "200Mbit", "latency": "10ms", "jitter": "2ms"},
    "lte": {"uplink": "10Mbit", "downlink": "40Mbit", "latency": "25ms", "jitter": "5ms"},
    "wifi": {"uplink": "100Mbit", "downlink": "100Mbit", "latency": "3ms", "jitter": "2ms"},
    "iot": {"uplink": "300kbit", "downlink": "300kbit", "latency": "100ms", "jitter": "30ms"},
}

NodeName = Annotated[
    str, BeforeValidator(lambda key: node_name(int(key)) if str(key).isdecimal() else key)
]


class Access(Settings):
    profile: Annotated[str | None, OneOf(PROFILES)] = Field(
        None, description="A named link. The next four settings override its figures."
    )
    uplink: Rate | None = Field(None, description="From a node, such as `20Mbit`. If null, no cap.")
    downlink: Rate | None = Field(None, description="To a node.")
    latency: Delay | None = Field(None, description="One way over a node's link, such as `10ms`.")
    jitter: Delay | None = Field(None, description="The most by which a message's latency varies.")
    slowdown: float | None = Field(
        None, ge=1, le=10_000, description="A factor on a node's computing time."
    )

    def figures(self) -> dict[str, Any]:
        given = self.model_dump(exclude_none=True, exclude={"profile", "nodes"})
        return PROFILES.get(self.profile or "", {}) | given


class NetworkSettings(Access):
    nodes: dict[NodeName, Access] = Field(
        {}, description="Any of the above for single nodes, such as `{node-3: {profile: iot}}`."
    )

    def of(self, participant: str) -> Access:
        """The servers sit in the core, where nothing is scarce."""
        if participant in SERVERS:
            return Access()
        return Access(**self.figures() | self.nodes.get(participant, Access()).figures())
