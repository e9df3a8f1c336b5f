"""Generated files with the traps of the full public sets, and real samples if at hand."""

import numpy as np
import pandas as pd
import pytest

from gradwire_core.data.prepare import prepare
from gradwire_core.errors import InputError
from gradwire_core.schema.data import DataSettings

ROWS = 240
NIDD_NUMBERS = """Seq Dur RunTime Mean Sum Min Max sTos dTos sTtl dTtl sHops dHops TotPkts SrcPkts
DstPkts TotBytes SrcBytes DstBytes Offset sMeanPktSz dMeanPktSz Load SrcLoad DstLoad Loss SrcLoss
DstLoss pLoss SrcGap DstGap Rate SrcRate DstRate SrcWin DstWin sVid dVid SrcTCPBase DstTCPBase
TcpRtt SynAck AckDat"""
NIDD_TEXTS = {
    "Proto": "arp icmp ipv6-icmp llc lldp sctp tcp udp",
    "sDSb": "39 4 52 54 af11 af12 af41 cs0 cs4 cs6 cs7 ef",
    "dDSb": "af11 af12 cs0 cs1 cs4 ef",
    "Cause": "Shutdown Start Status",
    "State": "ACC CON ECO FIN INT NRS REQ RSP RST TST URP",
}
NIDD_FLAGS = [" *", " *    V", " *    f", " e", " e    f", " e &", " e *", " e d", " e g", " e i"]
NIDD_FLAGS += [" e r", " e s", " eU", "e"]
NIDD_LABELS = {
    "Label": ["Benign", "Malicious", "Malicious"] * (ROWS // 3),
    "Attack Type": ["Benign", "UDPFlood", "SYNScan"] * (ROWS // 3),
    "Attack Tool": ["Benign", "Hping3", "Nmap"] * (ROWS // 3),
}


def numbers(columns):
    return pd.DataFrame(np.random.default_rng(0).random((ROWS, len(columns))), columns=columns)


def test_5g_nidd_combined_has_82_features_and_two_counters_more(load):
    texts = {name: np.resize([*values.split(), ""], ROWS) for name, values in NIDD_TEXTS.items()}
    frame = numbers(NIDD_NUMBERS.split()).assign(dVid=np.nan, **texts, **NIDD_LABELS)
    frame.loc[7, "dVid"] = 610
    dataset = load(frame.to_csv(), keep=["Offset"])
    assert (dataset.description.recognised_as, dataset.description.label) == (
        "5G-NIDD",
        "Attack Type",
    )
    assert set(dataset.description.dropped_columns) == {"Unnamed: 0", "Seq", "Label", "Attack Tool"}
    assert dataset.features.shape == (ROWS, 82)
    assert load(frame.to_csv(), keep=["Offset", "Seq", "Unnamed: 0"]).features.shape == (ROWS, 84)


def test_5g_nidd_encoded_has_the_papers_91_features(load):
    flags = [flag.ljust(10) for flag in NIDD_FLAGS]
    hot = [
        value for name in ("Proto", "sDSb", "Cause", "State") for value in NIDD_TEXTS[name].split()
    ]
    frame = numbers([*NIDD_NUMBERS.split(), *flags, *hot, "nan"]).assign(**NIDD_LABELS)
    assert frame.shape[1] + 1 == 96
    assert load(frame.to_csv(), keep=["Offset"]).features.shape == (ROWS, 91)


def test_both_forms_of_cicids2017_have_the_same_78_features(load):
    named = [" Destination Port", " Flow Duration", " Total Fwd Packets", "Init_Win_bytes_forward"]
    frame = numbers([*named, *[" Fwd Header Length"] * 2, *(f" Mean {n}" for n in range(70))])
    frame["Flow Bytes/s"] = ["Infinity", "NaN", "", *range(ROWS - 3)]
    frame[" Bwd PSH Flags"] = 0
    frame[" Label"] = ["BENIGN", "Web Attack \N{EN DASH} XSS"] * (ROWS // 2)
    short = load(frame)

    extra = ["Flow ID", " Source IP", " Source Port", " Destination IP", " Protocol", " Timestamp"]
    text = pd.concat([numbers(extra), frame], axis=1).to_csv(index=False)
    long = load((text + ("," * 84 + "\r\n") * 30_000).encode("cp1252"))
    assert long.features.shape == (ROWS, 78)
    assert long.classes == short.classes == ("BENIGN", "Web Attack - XSS")
    assert long.description.dropped_rows == {"no label": 30_000}
    np.testing.assert_array_equal(long.features, short.features)


@pytest.mark.parametrize(
    ("name", "rows", "classes"),
    [
        ("sample.csv", 12_001, 12),
        ("web-attacks.csv", 10_180, 4),
        ("days", 7_000, 4),
        ("labelled-flows", 2_673, 4),
    ],
)
def test_the_cicids2017_samples(real_data, name, rows, classes):
    dataset = prepare(DataSettings(path=real_data / "cicids2017" / name, duplicates="keep"), 0)
    assert dataset.description.recognised_as == "CICIDS2017"
    assert (*dataset.features.shape, len(dataset.classes)) == (rows, 78, classes)
    assert "Web Attack - XSS" in dataset.classes
    assert np.isfinite(dataset.features).all()


@pytest.mark.parametrize(
    ("name", "label", "dropped"),
    [
        ("combined-sample.csv", "Attack Type", ["Unnamed: 0", "Label", "Attack Tool"]),
        ("r-export.csv", "Label", ["X", "UniqueID", "predicted"]),
    ],
)
def test_the_5g_nidd_samples(real_data, name, label, dropped):
    path, dropped = real_data / "5g-nidd" / name, [*dropped, "Seq", "Offset"]
    description = prepare(DataSettings(path=path), 0).description
    assert set(description.dropped_columns) == set(dropped)
    rows = pd.read_csv(path).drop(columns=dropped).drop_duplicates()
    assert description.class_counts == rows[label].value_counts().to_dict()


def test_the_beamforming_set(real_data):
    dataset = prepare(DataSettings(path=real_data / "6g-beamforming", incomplete="drop"), 0)
    assert (dataset.features.shape, dataset.benign) == ((1000, 20), None)
    assert dataset.description.class_counts == {"0": 832, "1": 168}


def test_nsl_kdd_is_refused_for_having_no_header(real_data):
    with pytest.raises(InputError, match="no header"):
        prepare(DataSettings(path=real_data / "nsl-kdd"), 0)
