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
    assert "empty lines (30,000)" in long.description.notes[0]
    np.testing.assert_array_equal(long.features, short.features)


def test_a_leak_that_was_added_to_a_recognised_set_is_dropped(load):
    frame = numbers(NIDD_NUMBERS.split()).assign(**NIDD_LABELS, n=range(ROWS))
    dropped = load(frame.assign(verdict=frame["Label"] == "Benign")).description.dropped_columns
    assert (dropped["n"], dropped["verdict"]) == ("a row number", "the label under other names")


def test_cse_cic_ids2018_repeats_its_header_and_has_one_wider_file(tmp_path):
    columns = ["Dst Port", "Protocol", "Flow Duration", "Tot Fwd Pkts", "Init Fwd Win Byts"]
    # The clock runs from nine to five, with no AM or PM.
    times = pd.date_range("2018-03-01 09:00", periods=ROWS, freq="2min")
    frame = numbers(columns).assign(
        Timestamp=times.strftime("%d/%m/%Y %I:%M:%S"), Label=["Benign", "Bot"] * (ROWS // 2)
    )
    (tmp_path / "a.csv").write_text(
        "".join(p.to_csv(index=False) for p in (frame[:9], frame[9:99]))
    )
    extra = {"Flow ID": "x", "Src IP": "10.0.0.1", "Src Port": 1, "Dst IP": "10.0.0.2"}
    frame[99:].assign(**extra).to_csv(tmp_path / "b.csv", index=False)
    dataset = prepare(DataSettings(path=tmp_path, time_column="Timestamp"), 0)
    assert dataset.description.recognised_as == "CSE-CIC-IDS2018"
    assert dataset.encoder["numbers"]["columns"] == columns
    assert set(dataset.description.dropped_columns) == {"Timestamp", *extra}
    assert list(dataset.test) == list(range(192, ROWS))


def test_unsw_nb15_has_no_header_and_no_name_for_normal_rows(tmp_path):
    frame = numbers(range(49)).round(4).astype(object)
    frame[[0, 1, 2, 4, 5, 28, 29]] = [
        "10.1.0.5",
        1390,
        "10.2.0.6",
        "udp",
        "CON",
        1421927414,
        1421927415,
    ]
    frame[13], frame[39] = ["-", "dns", "http"] * 80, [" ", " ", 0, 1, 2] * 48
    frame[3] = ["0x000b", "-", *np.random.default_rng(0).integers(9999, size=ROWS - 2)]
    frame[47], frame[48] = ["", " Fuzzers ", "Backdoor", "Backdoors"] * 60, [0, 1, 1, 1] * 60
    frame.to_csv(tmp_path / "UNSW-NB15_1.csv", index=False, header=False, encoding="utf-8-sig")
    (tmp_path / "NUSW-NB15_features.csv").write_text("No.,Name,Type \n1,srcip,nominal\n")
    dataset = prepare(DataSettings(path=tmp_path), 0)
    assert dataset.description.class_counts == {"Normal": 60, "Backdoor": 120, "Fuzzers": 60}
    dropped = ["srcip", "sport", "dstip", "Stime", "Ltime", "Label"]
    assert list(dataset.description.dropped_columns) == dropped
    assert [text["column"] for text in dataset.encoder["categories"]] == [
        "proto",
        "state",
        "service",
    ]


def test_unsw_nb15s_training_and_testing_sets_keep_their_parts(tmp_path):
    frame = numbers(["id", "sbytes", "sttl", "ct_state_ttl", "ct_srv_src", "is_sm_ips_ports"])
    frame = frame.assign(attack_cat=["Normal", "Worms"] * 120, label=[0, 1] * 120)
    frame[:200].to_csv(tmp_path / "UNSW_NB15_training-set.csv", index=False)
    frame[200:].to_csv(tmp_path / "UNSW_NB15_testing-set.csv", index=False)
    dataset = prepare(DataSettings(path=tmp_path), 0)
    assert (dataset.description.recognised_as, dataset.classes) == (
        "UNSW-NB15",
        ("Normal", "Worms"),
    )
    assert list(dataset.description.dropped_columns) == ["id", "label"]
    assert list(dataset.test) == list(range(200, ROWS))


def test_netflow_v2(load):
    kept = (
        "L4_DST_PORT PROTOCOL L7_PROTO IN_BYTES OUT_PKTS FLOW_DURATION_MILLISECONDS MIN_IP_PKT_LEN"
    )
    dropped = "IPV4_SRC_ADDR L4_SRC_PORT IPV4_DST_ADDR DNS_QUERY_ID Label Dataset"
    frame = numbers([*kept.split(), *dropped.split()]).assign(Attack=["Benign", "DoS"] * 120)
    dataset = load(frame)
    assert (dataset.description.recognised_as, dataset.classes) == ("NetFlow", ("Benign", "DoS"))
    assert dataset.encoder["numbers"]["columns"] == kept.split()


@pytest.mark.parametrize("gap", ["\t", "   "])
def test_a_labelled_zeek_log_such_as_iot_23s(load, gap):
    frame = numbers(["ts", "uid", "id.orig_h", "id.orig_p", "id.resp_p", "duration"]).round(6)
    frame = frame.assign(agent=['"curl', "wget", None, "wget", "wget"] * 48, tunnel_parents=None)
    frame.loc[::2, "duration"] = None
    kinds = ["Benign", "C&C", "Okiru"] * 80
    rows = frame.astype(object).fillna("-").map(str).apply("\t".join, axis=1)
    rows += [
        gap.join(["", *(["Benign", "-"] if k == "Benign" else ["Malicious", k])]) for k in kinds
    ]
    fields = gap.join(["\t".join(["#fields", *frame]), "label", "detailed-label"])
    log = ["#separator \\x09", "#unset_field\t-", fields, "#types\ttime", *rows, "#close\t2019"]
    dataset = load("\n".join(log), name="conn.log.labeled")
    expected = load(frame.assign(label=kinds))
    assert dataset.encoder == expected.encoder | {"label": "detailed-label"}
    assert list(dataset.description.dropped_columns) == [*frame.columns[:4], "label"]
    np.testing.assert_array_equal(dataset.labels, expected.labels)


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


def test_nsl_kdds_folder_tests_on_its_whole_test_file(real_data):
    folder = real_data / "nsl-kdd"
    dataset = prepare(DataSettings(path=folder), 0)
    names = list(pd.read_csv(folder / "Field Names.csv", header=None)[0])
    texts = [text["column"] for text in dataset.encoder["categories"]]
    assert dataset.encoder["numbers"]["columns"] == [name for name in names if name not in texts]
    tested = np.array(dataset.classes)[dataset.labels[dataset.test]]
    assert list(tested) == list(pd.read_csv(folder / "KDDTest+.txt", header=None)[41])
    with pytest.raises(InputError, match="list of field names"):
        prepare(DataSettings(path=folder / "Field Names.csv"), 0)
