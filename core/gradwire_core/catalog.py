"""Everything that a setting can name. An entry is imported only when a run uses it."""

from contextlib import AbstractContextManager, nullcontext
from pkgutil import resolve_name
from typing import Any

from gradwire_core.plugins import Plugin

MODELS = {
    "nids-cnn": "gradwire_core.models.nids_cnn:build",
    "beamforming-mlp": "gradwire_core.models.beamforming_mlp:build",
    "small-mlp": "gradwire_core.models.small_mlp:build",
}

DEFAULT_CUTS = {"nids-cnn": "conv1", "beamforming-mlp": "dense2", "small-mlp": "hidden"}

RULES = {
    "median": "gradwire_core.learning.robust:median",
    "trimmed-mean": "gradwire_core.learning.robust:trimmed_mean",
    "krum": "gradwire_core.learning.robust:krum",
    "multi-krum": "gradwire_core.learning.robust:multi_krum",
    "clip": "gradwire_core.learning.robust:clip",
}
# To withstand f false updates, a rule needs 2f and so many more. Any other rule needs just one.
MARGINS = {"median": 1, "trimmed-mean": 1, "krum": 3, "multi-krum": 3}
BY_COORDINATE = ("median", "trimmed-mean")

ALGORITHMS = {
    "fedavg": "gradwire_core.learning.fedavg:ALGORITHM",
    "fedprox": "gradwire_core.learning.fedprox:ALGORITHM",
    "scaffold": "gradwire_core.learning.scaffold:ALGORITHM",
    "fedavgm": "gradwire_core.learning.fedopt:FEDAVGM",
    "fedadam": "gradwire_core.learning.fedopt:FEDADAM",
    "fedyogi": "gradwire_core.learning.fedopt:FEDYOGI",
    **RULES,
}

PARTITIONS = {
    "iid": "gradwire_core.data.partition:iid",
    "dirichlet": "gradwire_core.data.partition:dirichlet",
    "skewed": "gradwire_core.data.partition:skewed",
    "single-class": "gradwire_core.data.partition:single_class",
    "file": "gradwire_core.data.partition:by_origin",
    "column": "gradwire_core.data.partition:by_origin",
}

TOPOLOGIES = {
    "ring": "gradwire_core.learning.graphs:ring",
    "random": "gradwire_core.learning.graphs:random",
    "star": "gradwire_core.learning.graphs:star",
    "complete": "gradwire_core.learning.graphs:complete",
    "small-world": "gradwire_core.learning.graphs:small_world",
    "edges": "gradwire_core.learning.graphs:edges",
    "dynamic": "gradwire_core.learning.graphs:dynamic",
}

NO_CODEC = "none"
CODECS = {
    NO_CODEC: "",
    "lossless": "gradwire_core.wire.codecs.lossless:Lossless",
    "fp16": "gradwire_core.wire.codecs.halves:Fp16",
    "bf16": "gradwire_core.wire.codecs.halves:Bf16",
    "int8": "gradwire_core.wire.codecs.integers:Int8",
    "int4": "gradwire_core.wire.codecs.integers:Int4",
    "topk": "gradwire_core.wire.codecs.topk:TopK",
}
SPARSE = "topk"
DENSE_CODECS = {name: entry for name, entry in CODECS.items() if name != SPARSE}

# The settings that may also name a user's `file.py:name`.
PLUGGABLE = {
    "model.name": MODELS,
    "aggregation.algorithm": ALGORITHMS,
    **{f"compression.{role}": CODECS for role in ("activations", "gradients", "weights")},
    "compression.downloads": DENSE_CODECS,
    "data.partition": PARTITIONS,
    "topology.kind": TOPOLOGIES,
}
COORDINATORS_OWN = ("data.partition", "topology.kind")  # no participant runs these


def load(table: dict[str, str], name: str) -> Any:
    plugin = Plugin.named_by(name)
    return plugin.load() if plugin else resolve_name(table[name])


def blamed(name: str, doing: str = "") -> AbstractContextManager[None]:
    """A failure in a user's entry is bad input. In one of ours it stays what it is."""
    plugin = Plugin.named_by(name)
    return plugin.blamed(doing) if plugin else nullcontext()
