"""The public data sets that are recognised by their columns, whose names are given bare."""

from dataclasses import dataclass, field

from gradwire_core.data.names import bare

COUNTER = "a record counter, which gives the label away"


@dataclass(frozen=True)
class KnownSet:
    name: str
    signature: set[str]
    labels: tuple[str, ...]  # the first that a file has is its label
    dropped: dict[str, str] = field(default_factory=dict)
    text: frozenset[str] = frozenset()  # categories, even where they look like numbers


KNOWN_SETS = (
    KnownSet(
        "CICIDS2017",
        {"destinationport", "flowduration", "totalfwdpackets", "initwinbytesforward"},
        labels=("label",),
        dropped={"protocol": "not among the 78 features of the set's machine-learning form"},
    ),
    KnownSet(
        "5G-NIDD",
        {"dur", "runtime", "sttl", "shops", "totpkts", "smeanpktsz", "tcprtt", "ackdat"},
        labels=("attacktype", "label"),
        dropped={"x": "a row number", "seq": COUNTER, "offset": COUNTER},
        text=frozenset({"sdsb", "ddsb"}),
    ),
    KnownSet(
        "6G IoT beamforming",
        {"obstacledensity", "codebooksize", "beamforminggaindb", "siftkeypoints"},
        labels=("optimized",),
    ),
)


def recognise(columns: list[str]) -> KnownSet | None:
    names = set(map(bare, columns))
    return next((known for known in KNOWN_SETS if known.signature <= names), None)
