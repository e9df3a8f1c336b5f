"""The validated description of a run. It imports nothing heavy, so bad input is refused at once."""

from collections.abc import Mapping
from decimal import Decimal
from operator import attrgetter
from pathlib import Path, PurePath
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from gradwire_core import catalog
from gradwire_core.compatibility import conflicts
from gradwire_core.frameworks import FRAMEWORKS, SERVERS, Agreement, Framework, Training, node_name
from gradwire_core.plugins import Plugin
from gradwire_core.schema.base import OneOf, Settings
from gradwire_core.schema.compression import CompressionSettings
from gradwire_core.schema.data import DataSettings
from gradwire_core.schema.faults import (
    CheckpointSettings,
    DropoutSettings,
    LivenessSettings,
    ScriptedFault,
)
from gradwire_core.schema.learning import (
    AggregationSettings,
    EvaluationSettings,
    GossipSettings,
    TopologySettings,
    TrainSettings,
)
from gradwire_core.schema.machine import DeviceSettings, LimitSettings, ThreadSettings
from gradwire_core.schema.model import ModelSettings
from gradwire_core.schema.network import NetworkSettings
from gradwire_core.schema.threats import AdversarySettings, PrivacySettings

MAX_NODES = 1024
MAX_ROUNDS = 100_000


class Experiment(Settings):
    framework: Annotated[str, OneOf(FRAMEWORKS)] = Field(
        "federated", description="How the nodes train and agree."
    )
    nodes: int = Field(8, ge=1, le=MAX_NODES, description="How many nodes share the rows.")
    rounds: int = Field(10, ge=1, le=MAX_ROUNDS, description="How many rounds to train.")
    seed: int = Field(0, ge=0, description="Decides every random choice.")
    data: DataSettings = DataSettings()
    model: ModelSettings = ModelSettings()
    train: TrainSettings = TrainSettings()
    aggregation: AggregationSettings = AggregationSettings()
    topology: TopologySettings = TopologySettings()
    gossip: GossipSettings = GossipSettings()
    dropout: DropoutSettings = DropoutSettings()
    faults: tuple[ScriptedFault, ...] = Field(
        (), description="Scripted faults, such as `[{who: node-1, round: 3, mode: hang}]`."
    )
    liveness: LivenessSettings = LivenessSettings()
    checkpoints: CheckpointSettings = CheckpointSettings()
    network: NetworkSettings = NetworkSettings()
    compression: CompressionSettings = CompressionSettings()
    adversary: AdversarySettings = AdversarySettings()
    privacy: PrivacySettings = PrivacySettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    device: DeviceSettings = DeviceSettings()
    threads: ThreadSettings = ThreadSettings()
    limits: LimitSettings = LimitSettings()

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.train.patience and not self.evaluation.every:
            raise ValueError(
                "train.patience needs validation: set evaluation.every to 1 or more, "
                "or train.patience to null"
            )
        if self.gossip.token_capacity < self.gossip.token_threshold:
            raise ValueError("gossip.token_capacity must be at least gossip.token_threshold")
        if self.topology.edges and self.topology.kind != "edges":
            raise ValueError(f"topology.edges needs topology.kind=edges, not {self.topology.kind}")
        for name, limit in self.limits:
            if isinstance(limit, tuple) and len(limit) != self.nodes:
                raise ValueError(f"limits.{name} lists {len(limit)} values for {self.nodes} nodes")
        for name in self.network.nodes.keys() - map(node_name, range(self.nodes)):
            raise ValueError(f"network.nodes: there is no {name} among {self.nodes} nodes")
        for conflict in conflicts(self):
            raise ValueError(conflict)
        if self.quorum > (nodes_in := self.node_count - self.nodes_out):
            raise ValueError(f"liveness.quorum={self.quorum}: only {nodes_in} nodes are in a round")
        return self

    @model_validator(mode="after")
    def _faults_can_happen(self) -> Self:
        struck = set()
        for fault in self.faults:
            if fault.who not in (*SERVERS, *map(node_name, range(self.nodes))):
                raise ValueError(
                    f"faults: {fault.who} is not {', '.join(SERVERS)} or one of {self.nodes} nodes"
                )
            if fault.round > self.rounds:
                raise ValueError(f"faults: there is no round {fault.round} among {self.rounds}")
            if (fault.who, fault.round) in struck:
                raise ValueError(f"faults: {fault.who} is struck twice in round {fault.round}")
            struck.add((fault.who, fault.round))
        return self

    @property
    def parts(self) -> Framework:
        return FRAMEWORKS[self.framework]

    @property
    def node_count(self) -> int:
        return 1 if self.parts.pooled else self.nodes

    @property
    def nodes_out(self) -> int:
        # In decimal, because 0.29 * 100 is 28.999... in binary.
        return int(Decimal(str(self.dropout.rate)) * self.node_count)

    @property
    def quorum(self) -> int:
        for_the_rule = self.fewest_updates if self.parts.agreement is Agreement.SERVER else 1
        return 1 if self.parts.pooled else max(self.liveness.quorum, for_the_rule)

    @property
    def adversary_count(self) -> int:
        """0 where the attack has no meaning."""
        shares_nothing = self.parts.agreement is Agreement.NONE
        is_idle = self.parts.pooled or (shares_nothing and self.adversary.falsifies_updates)
        return 0 if is_idle else self.adversary.nodes

    @property
    def rule(self) -> str | None:
        """The robust rule, if models are combined by one."""
        name = self.aggregation.algorithm
        return (
            name if name in catalog.RULES and self.parts.agreement is not Agreement.NONE else None
        )

    @property
    def tolerated(self) -> int:
        return self.aggregation.tolerate or self.adversary_count or 1

    @property
    def fewest_updates(self) -> int:
        margin = catalog.MARGINS.get(self.rule or "")
        return 2 * self.tolerated + margin if margin else 1

    @property
    def is_private(self) -> bool:
        return self.privacy.epsilon is not None

    @property
    def measures_disclosure(self) -> bool:
        return self.privacy.disclosure and self.parts.is_split

    @property
    def data_choice(self) -> tuple[DataSettings, int, bool]:
        """All that decides the encoded rows."""
        return self.data, self.seed, self.is_private

    @property
    def needs_dealt_rows(self) -> str | None:
        """Why nodes cannot bring their own files, if they cannot."""
        if self.is_private:
            return "privacy.epsilon would not cover a site's summary of its file, nor its scores"
        if self.measures_disclosure:
            return "privacy.disclosure needs held-out rows at the coordinator"
        return None

    @property
    def scripted_faults(self) -> list[ScriptedFault]:
        """One script serves all frameworks: a server that is not there cannot be struck."""
        participants = set(self.participants)
        return [fault for fault in self.faults if fault.who in participants]

    def needed_in(self, number: int) -> list[str]:
        """Without these a round cannot be played. The last one ends with averaging."""
        if self.parts.pooled:
            return self.participants
        is_last = number == self.rounds
        return [name for name in self.parts.servers if is_last or name == self.parts.vital_server]

    def fault_modes(self, participant: str) -> set[str]:
        """What may be done to it."""
        modes: set[str] = {fault.mode for fault in self.faults if fault.who == participant}
        if self.nodes_out and participant not in SERVERS:
            modes.add(self.dropout.mode)
        return modes - {"skip"}

    @property
    def participants(self) -> list[str]:
        return [*self.parts.servers, *map(node_name, range(self.node_count))]

    @property
    def resets_optimizer(self) -> bool:
        chosen = self.train.reset_optimizer
        return self.parts.resets_optimizer if chosen is None else chosen

    @property
    def has_backend_per_node(self) -> bool:
        in_parallel = self.parts.training is Training.FRONT_IN_PARALLEL
        return in_parallel and self.aggregation.backend == "per-node"

    @property
    def may_send_less(self) -> bool:
        """Than the payload that is expected of it."""
        return bool(self.train.patience) or "lossless" in self.compression.codecs

    def plugins(self, of_participants: bool = False) -> dict[str, Plugin]:
        """By the setting that names each."""
        skipped = catalog.COORDINATORS_OWN if of_participants else ()
        named = {name: attrgetter(name)(self) for name in catalog.PLUGGABLE if name not in skipped}
        return {name: plugin for name, text in named.items() if (plugin := Plugin.named_by(text))}

    def plugin_files(self, of_participants: bool = False) -> list[Path]:
        return list(dict.fromkeys(plugin.file for plugin in self.plugins(of_participants).values()))

    def with_plugins_at(self, files: Mapping[Path, PurePath]) -> Self:
        """The same experiment, where those files lie elsewhere."""
        settings = self.model_dump()
        for name, plugin in self.plugins().items():
            section, key = name.split(".")
            file = files.get(plugin.file, plugin.file)
            settings[section][key] = f"{file.as_posix()}:{plugin.name}"
        return self.model_validate(settings)

    def resolved(self) -> dict[str, Any]:
        """Every setting as plain values, with the choices left to gradwire filled in."""
        settings = self.model_dump(mode="json")
        settings["model"]["cut"] = self.model.cut_layer
        settings["train"]["reset_optimizer"] = self.resets_optimizer
        return settings
