import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from gradwire_core.data.prepare import prepare
from gradwire_core.errors import InputError
from gradwire_core.schema.data import DataSettings


def test_the_flows_can_be_learned_but_not_perfectly():
    data = prepare(DataSettings(), 0)
    assert (data.description.source, data.description.synthetic) == ("synthetic flows", True)
    assert len(data.classes) == 6
    assert np.mean(data.labels == data.benign) == pytest.approx(0.6)
    model = LogisticRegression().fit(data.features[data.train], data.labels[data.train])
    assert 0.9 < model.score(data.features[data.test], data.labels[data.test]) < 0.97


def test_the_seed_changes_the_split_and_not_the_rows():
    first, second = (prepare(DataSettings(rows=500), seed) for seed in (0, 1))
    assert first.description.sha256 == second.description.sha256
    assert list(first.test) != list(second.test)


def test_the_fewest_rows_allowed_fill_all_three_parts():
    data = prepare(DataSettings(rows=10), 0)
    assert [len(data.train), len(data.validation), len(data.test)] == [7, 1, 2]


def test_the_settings_apply_as_they_do_to_a_file():
    data = prepare(DataSettings(rows=500, task="binary", drop=["protocol"]), 0)
    assert (data.classes, data.encoder["categories"]) == (("Benign", "Attack"), [])
    with pytest.raises(InputError, match=r"data\.label"):
        prepare(DataSettings(label="protocol"), 0)
