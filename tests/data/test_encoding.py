import json

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler

from gradwire_core.data import blocks
from gradwire_core.errors import InputError

NUMBERS = ["Größe", "bytes", "rate"]


def signed_log(values):
    return np.sign(values) * np.log1p(np.abs(values))


SCALERS = {
    "minmax": [MinMaxScaler()],
    "zscore": [StandardScaler()],
    "log": [FunctionTransformer(signed_log), StandardScaler()],
}


@pytest.mark.parametrize("scaler", SCALERS)
def test_features_are_those_of_scikit_learn(flows, load, scaler, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 100)
    flows.loc[::7, "rate"] = np.nan
    dataset = load(flows, scaler=scaler)
    train = flows.iloc[dataset.train]
    numbers = make_pipeline(SimpleImputer(strategy="median"), *SCALERS[scaler]).fit(train[NUMBERS])
    sites = OneHotEncoder(sparse_output=False).fit(train[["site"]])
    expected = np.hstack([numbers.transform(flows[NUMBERS]), sites.transform(flows[["site"]])])
    np.testing.assert_allclose(dataset.features, expected, atol=1e-5)
    assert [dataset.classes[label] for label in dataset.labels] == list(flows["Label"])


@pytest.mark.parametrize("scaler", SCALERS)
def test_nothing_is_fitted_on_validation_or_test_rows(flows, load, scaler):
    before = load(flows, scaler=scaler)
    held_out = np.concatenate([before.validation, before.test])
    flows.loc[held_out, ["Größe", "rate"]] = [1e9, np.nan]
    flows.loc[held_out, "site"] = "Atlantis"
    after = load(flows, scaler=scaler)
    assert after.encoder == before.encoder
    np.testing.assert_array_equal(after.features[after.train], before.features[before.train])
    assert not after.features[held_out, 3:].any()


def test_the_encoder_alone_reproduces_the_features(flows, load):
    flows.loc[::7, "rate"] = np.nan
    dataset = load(flows)
    encoder = json.loads(json.dumps(dataset.encoder))
    numbers = encoder["numbers"]
    filled = flows[numbers["columns"]].fillna(dict(zip(NUMBERS, numbers["fill"], strict=True)))
    scaled = (signed_log(filled) - numbers["center"]) * numbers["scale"]
    hot = [flows[c["column"]] == value for c in encoder["categories"] for value in c["values"]]
    np.testing.assert_allclose(dataset.features, np.column_stack([scaled, *hot]), atol=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.parametrize("part", ["train", "test"])
def test_values_beyond_float32_stay_finite_and_extreme(flows, load, scaler, part):
    rows = getattr(load(flows), part)[:2]
    flows.loc[rows, "rate"] = [1e300, -1e300]
    features = load(flows.assign(tiny=flows["Größe"] * 1e-42), scaler=scaler).features
    assert np.abs(features).max() <= 1e4
    assert [features[:, 2].argmax(), features[:, 2].argmin()] == list(rows)


@pytest.mark.parametrize("scaler", SCALERS)
def test_constant_and_empty_columns_are_zeros(flows, load, scaler):
    frame = flows.assign(constant=0.1, empty=np.nan, vlan=[610, np.nan] * 100)
    features = load(frame, scaler=scaler).features
    assert not features[:, 3:5].any()
    assert features[0, 5] > features[1, 5]


def test_a_table_of_text_alone_is_encoded(flows, load):
    assert load(flows[["site", "Label"]], duplicates="keep").features.shape == (200, 3)


def test_too_many_one_hot_features_are_refused(load):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(900, size=(3000, 14))).map("w{}".format).add_prefix("c")
    with pytest.raises(InputError, match="limit is 10,000"):
        load(frame.assign(Label=random.choice(["x", "y"], 3000)))
