import json

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from gradwire_core.data.agreement import agree, check_alike
from gradwire_core.data.site import Site
from gradwire_core.errors import InputError
from gradwire_core.schema.data import DataSettings


def flows(seed, rows=120, classes=("Benign", "Scan"), protocols=("tcp", "udp")):
    stream = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "bytes": stream.normal(100 * seed, 10 + seed, rows).astype(np.float32),
            "rate": stream.exponential(1 + seed, rows).astype(np.float32),
            "ttl": 64,
            "proto": stream.choice(protocols, rows),
            "label": stream.choice(classes, rows),
        }
    )


@pytest.fixture
def sites(tmp_path):
    def read(*frames, **settings):
        for number, frame in enumerate(frames):
            frame.to_csv(tmp_path / f"{number}.csv", index=False)
        return [
            Site(tmp_path / f"{n}.csv", DataSettings(**settings), 0) for n in range(len(frames))
        ]

    return read


def encoded(sites, **settings):
    agreed = agree({str(n): site.survey for n, site in enumerate(sites)}, DataSettings(**settings))
    text = json.dumps(agreed.encoder)
    return agreed, [
        site.encode(text, agreed.class_of[str(n)])["train"] for n, site in enumerate(sites)
    ]


@pytest.mark.parametrize(
    ("scaler", "truth"), [("zscore", StandardScaler), ("minmax", MinMaxScaler)]
)
def test_the_agreed_scaling_is_that_of_the_pooled_training_rows(sites, scaler, truth):
    frames = [flows(1), flows(2, rows=400), flows(3, rows=60)]
    _, parts = encoded(sites(*frames, scaler=scaler), scaler=scaler)
    raw = pd.concat(frame.iloc[part.rows, :3] for frame, part in zip(frames, parts, strict=True))
    ours = np.concatenate([part.features[part.rows, :3] for part in parts])
    np.testing.assert_allclose(ours, truth().fit_transform(raw.astype(float)), atol=1e-5)


def test_sites_agree_whatever_their_order_spelling_and_gaps(sites):
    other = flows(2, classes=["scan ", "Flood"], protocols=["udp", "icmp"])
    frames = [flows(1), other, flows(3, classes=["BENIGN"]).assign(proto=None)]
    shuffled = other.iloc[:, ::-1].rename(columns=str.upper)
    agreed, parts = encoded(sites(frames[0], shuffled, frames[2]))
    assert agreed.encoder["classes"] == ["Benign", "Flood", "Scan"]
    assert agreed.encoder["categories"] == [{"column": "proto", "values": ["icmp", "tcp", "udp"]}]
    for frame, part in zip(frames, parts, strict=True):
        names = np.array(agreed.encoder["classes"])[part.labels]
        assert list(names) == list(frame.label.str.strip().str.capitalize())
        one_hot = frame.proto.to_numpy()[:, None] == np.array(["icmp", "tcp", "udp"], object)
        assert (part.features[:, 3:] == one_hot).all()
        assert np.corrcoef(part.features[:, 0], frame.bytes)[0, 1] > 0.99


def test_a_column_that_one_site_drops_is_dropped_by_all(sites):
    read = sites(flows(1).assign(n=range(120)), flows(2).assign(n=flows(5).rate))
    check_alike(read[0].survey, read[1].survey)
    for order in (read, read[::-1]):
        agreed, _ = encoded(order)
        assert agreed.encoder["numbers"]["columns"] == ["bytes", "rate", "ttl"]
        assert agreed.description.dropped_columns == {"n": "a row number"}


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (flows(2).drop(columns="rate"), "this file lacks the columns 'rate'"),
        (flows(2).assign(hops=3), "another site's file lacks the columns 'hops'"),
        (flows(2).assign(proto=flows(2).rate.round()), "this file has only numbers in 'proto'"),
        (flows(2).rename(columns={"label": "class"}), "its label is 'class'"),
    ],
)
def test_a_mismatch_is_refused_by_name(sites, other, message):
    first, second = sites(flows(1), other)
    with pytest.raises(InputError, match=message):
        check_alike(second.survey, first.survey)


def test_labels_that_are_numbers_at_one_site_and_names_at_another_are_refused(sites):
    first, second = sites(flows(1), flows(2, classes=[0, 1]))
    with pytest.raises(InputError, match="labels"):
        check_alike(second.survey, first.survey)


def test_a_site_with_one_class_keeps_its_text_columns(sites):
    [site] = sites(flows(1, classes=["Benign"]))
    assert site.survey.categories == {"proto": ["tcp", "udp"]}


def test_sites_merge_families_once_and_read_no_file_that_the_coordinator_names(sites, tmp_path):
    settings = {"families": {"Probe": ["Scan"], "Scan": ["Sweep"]}}
    frames = [flows(1), flows(2, classes=["Sweep"])]
    agreed, _ = encoded(sites(*frames, test_path=tmp_path / "1.csv", **settings), **settings)
    assert agreed.description.rows_read == 240
    assert agreed.encoder["classes"] == ["Benign", "Probe", "Scan"]


def test_a_survey_grows_with_the_columns_and_not_with_the_rows(sites):
    small, large = (
        len(site.survey.model_dump_json()) for site in sites(flows(1), flows(1, rows=12_000))
    )
    assert large < 1.1 * small
