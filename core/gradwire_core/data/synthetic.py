"""Generated network flows, for trying gradwire without a data set. They imitate no real one."""

import hashlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gradwire_core.data.columns import assign_roles
from gradwire_core.data.dataset import Description, Floats, Integers
from gradwire_core.data.table import Table
from gradwire_core.errors import InputError
from gradwire_core.schema.data import DataSettings
from gradwire_core.seeds import random_stream

SOURCE = "synthetic flows"
LABEL = "label"
PROTOCOLS = ["icmp", "tcp", "udp"]


class Traffic(NamedTuple):
    """A class: its share of the flows, and its typical flow."""

    share: float
    packets: float
    replies: float  # for each packet sent
    packet_size: float
    reply_size: float
    gap: float  # seconds between packets
    window: float
    host_flows: float  # to the same host, in the last minute
    syn_share: float
    protocols: tuple[float, float, float]


CLASSES = {
    "Benign": Traffic(0.60, 14, 1.2, 260, 800, 0.08, 29_000, 6, 0.08, (0.02, 0.70, 0.28)),
    "UDPFlood": Traffic(0.16, 220, 0.02, 70, 60, 0.001, 900, 250, 0.01, (0.06, 0.04, 0.90)),
    "PortScan": Traffic(0.11, 1.5, 0.4, 50, 50, 0.002, 1_400, 300, 0.80, (0.10, 0.80, 0.10)),
    "HTTPFlood": Traffic(0.07, 50, 0.9, 520, 1_300, 0.006, 12_000, 140, 0.06, (0.0, 0.98, 0.02)),
    "SlowDoS": Traffic(0.04, 12, 0.3, 90, 90, 4.0, 8_000, 60, 0.15, (0.0, 0.98, 0.02)),
    "BruteForce": Traffic(0.02, 22, 1.0, 95, 140, 0.25, 26_000, 45, 0.06, (0.0, 0.98, 0.02)),
}
# The share of attacks that look just like benign traffic, which no model can find.
DISGUISED = 0.1
SPREAD = 0.8  # of a flow's logarithms around its class's


def generate(settings: DataSettings) -> Table:
    random = random_stream(0, SOURCE)
    ends = np.cumsum([traffic.share for traffic in CLASSES.values()]) * settings.rows
    labels = random.permutation(np.searchsorted(ends[:-1], np.arange(settings.rows) + 0.5))
    columns = _flows(np.where(random.random(settings.rows) < DISGUISED, 0, labels), random)

    roles = assign_roles([*columns, LABEL], settings)
    if roles.label != LABEL:
        raise InputError(f"{SOURCE} have their own label: unset data.label, or set data.path")
    values = np.empty((settings.rows, len(roles.features)), np.float32)
    for position, name in enumerate(roles.features):
        values[:, position] = columns[name]
    digest = hashlib.sha256(values.data)
    digest.update(labels.data)
    description = Description(
        source=SOURCE,
        synthetic=True,
        recognised_as=None,
        sha256=digest.hexdigest(),
        label=LABEL,
        rows_read=settings.rows,
        dropped_columns=roles.dropped,
        dropped_rows={},
        class_counts={},
        notes=(),
    )
    categories = {"protocol": PROTOCOLS} if "protocol" in roles.features else {}
    return Table(roles.features, categories, values, labels, list(CLASSES), None, description)


def _flows(looks: Integers, random: np.random.Generator) -> dict[str, NDArray[np.floating]]:
    """The columns of flows that each look like the class given for it."""

    def typical(trait: str) -> Floats:
        traits = [getattr(traffic, trait) for traffic in CLASSES.values()]
        return np.array(traits, np.float32).take(looks, axis=0)

    def noise(spread: float = SPREAD) -> Floats:
        logarithms: Floats = spread * random.standard_normal(len(looks), np.float32)
        return np.exp(logarithms)

    sent = np.ceil(typical("packets") * noise())
    received = np.round(sent * typical("replies") * noise())
    bytes_sent = np.round(sent * np.clip(typical("packet_size") * noise(), 40, 1500))
    bytes_received = np.round(received * np.clip(typical("reply_size") * noise(), 40, 1500))
    packets, size = sent + received, bytes_sent + bytes_received
    gap = typical("gap") * noise(2 * SPREAD)
    duration = gap * packets
    draw = random.random((len(looks), 1), np.float32)
    protocol = (draw >= typical("protocols").cumsum(axis=1)[:, :-1]).sum(axis=1, dtype=np.float32)
    is_tcp = protocol == PROTOCOLS.index("tcp")
    return {
        "protocol": protocol,
        "duration": duration,
        "packets_sent": sent,
        "packets_received": received,
        "bytes_sent": bytes_sent,
        "bytes_received": bytes_received,
        "mean_size_sent": bytes_sent / sent,
        "mean_size_received": bytes_received / np.maximum(received, 1),
        "packets_per_second": packets / duration,
        "bytes_per_second": size / duration,
        "mean_gap": gap,
        "jitter": gap * noise(),
        "syn_packets": is_tcp * np.ceil(sent * np.minimum(typical("syn_share") * noise(), 1)),
        "tcp_window": is_tcp * np.minimum(np.round(typical("window") * noise()), 65_535),
        "flows_to_host": np.ceil(typical("host_flows") * noise()),
        "hops": np.ceil(9 * noise(0.4)),
    }
