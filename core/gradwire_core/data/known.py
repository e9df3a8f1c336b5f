"""The public data sets that are recognised by their columns, whose names are given bare."""

import re
from dataclasses import dataclass, field

from gradwire_core.data.names import bare

COUNTER = "a record counter, which gives the label away"


@dataclass(frozen=True)
class KnownSet:
    name: str
    signature: set[str]
    labels: tuple[str, ...]  # the first that a file has is its label
    dropped: dict[str, str] = field(default_factory=dict)
    text: frozenset[str] = frozenset()  # its columns of categories, though some look like numbers
    misspelt_classes: dict[str, str] = field(default_factory=dict)
    # Times have the day first and a 12-hour clock with no AM or PM. Captures ran in office hours.
    has_office_clock: bool = False


KNOWN_SETS = (
    KnownSet(
        "CICIDS2017",
        {"destinationport", "flowduration", "totalfwdpackets", "initwinbytesforward"},
        labels=("label",),
        dropped={"protocol": "not among the 78 features of the set's machine-learning form"},
        has_office_clock=True,
    ),
    KnownSet(
        "5G-NIDD",
        {"dur", "runtime", "sttl", "shops", "totpkts", "smeanpktsz", "tcprtt", "ackdat"},
        labels=("attacktype", "label"),
        dropped={"x": "a row number", "seq": COUNTER, "offset": COUNTER},
        text=frozenset({"proto", "sdsb", "ddsb", "cause", "state"}),
    ),
    KnownSet(
        "6G IoT beamforming",
        {"obstacledensity", "codebooksize", "beamforminggaindb", "siftkeypoints"},
        labels=("optimized",),
    ),
    KnownSet(
        "CSE-CIC-IDS2018",
        {"dstport", "flowduration", "totfwdpkts", "initfwdwinbyts"},
        labels=("label",),
        has_office_clock=True,
    ),
    KnownSet(
        "NSL-KDD",
        {"protocoltype", "wrongfragment", "numfailedlogins", "dsthostsrvrerrorrate"},
        labels=(),
        dropped={"level": "another label"},
        text=frozenset({"protocoltype", "service", "flag"}),
    ),
    KnownSet(
        "UNSW-NB15",
        {"sbytes", "sttl", "ctstatettl", "ctsrvsrc", "issmipsports"},
        labels=("attackcat",),
        text=frozenset({"proto", "service", "state"}),
        misspelt_classes={"Backdoors": "Backdoor"},
    ),
    KnownSet(
        "NetFlow",
        {"l4dstport", "l7proto", "inbytes", "outpkts", "flowdurationmilliseconds"},
        labels=("attack",),
        dropped={"dataset": "the capture that the row came from, which narrows its label"},
    ),
)

_NSL_KDD = """duration protocol_type service flag src_bytes dst_bytes land wrong_fragment urgent hot
num_failed_logins logged_in num_compromised root_shell su_attempted num_root num_file_creations
num_shells num_access_files num_outbound_cmds is_host_login is_guest_login count srv_count
serror_rate srv_serror_rate rerror_rate srv_rerror_rate same_srv_rate diff_srv_rate
srv_diff_host_rate dst_host_count dst_host_srv_count dst_host_same_srv_rate dst_host_diff_srv_rate
dst_host_same_src_port_rate dst_host_srv_diff_host_rate dst_host_serror_rate
dst_host_srv_serror_rate dst_host_rerror_rate dst_host_srv_rerror_rate label difficulty"""
_UNSW_NB15 = """srcip sport dstip dsport proto state dur sbytes dbytes sttl dttl sloss dloss service
Sload Dload Spkts Dpkts swin dwin stcpb dtcpb smeansz dmeansz trans_depth res_bdy_len Sjit Djit
Stime Ltime Sintpkt Dintpkt tcprtt synack ackdat is_sm_ips_ports ct_state_ttl ct_flw_http_mthd
is_ftp_login ct_ftp_cmd ct_srv_src ct_srv_dst ct_dst_ltm ct_src_ltm ct_src_dport_ltm
ct_dst_sport_ltm ct_dst_src_ltm attack_cat Label"""
# The sets that are shipped with no header, by how their rows begin. Each ends in two labels.
_HEADERS = {
    r"\d+ (tcp|udp|icmp) \w+ [A-Z]\w+ \d": _NSL_KDD.split(),
    r"([\d.]{7,15} \S+ ){2}\S+ [A-Za-z]+ \d": _UNSW_NB15.split(),
}


def standard_header(row: list[str]) -> list[str] | None:
    """The names of a row's cells, if it is from such a set. It may lack the labels."""
    text = " ".join(cell.strip() for cell in row)
    for start, header in _HEADERS.items():
        if 0 <= len(header) - len(row) <= 2 and re.match(start, text):
            return header[: len(row)]
    return None


def recognise(columns: list[str]) -> KnownSet | None:
    names = set(map(bare, columns))
    return next((known for known in KNOWN_SETS if known.signature <= names), None)
