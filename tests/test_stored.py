"""Models stored by earlier releases load and give the outputs that they gave then.

Each file in `stored` is a list of (fitted model, new samples, {method: output}).
`tools/record_models.py` writes them.
"""

import gzip
import pickle
from io import BytesIO
from pathlib import Path

import joblib
import numpy as np
import pytest
from conftest import PUBLIC
from sklearn.base import BaseEstimator

from manifold_dr import RandomCloudAngles

STORED_DIRECTORY = Path(__file__).parent / "stored"
RELEASES = ["0.2.0", "0.2.1", "0.3.0", "0.3.0-state2"]
PICKLE_NAMES = ["0.2.0", *(f"{release}-models" for release in RELEASES)]


def load_records(name):
    content = (STORED_DIRECTORY / f"{name}.pickle.gz").read_bytes()
    if name not in ("0.2.0-models", "0.2.1-models"):
        return pickle.loads(gzip.decompress(content))
    with pytest.warns(UserWarning, match="RandomCloudAngles.*fit the pipeline again"):
        records = pickle.loads(gzip.decompress(content))
    if name == "0.2.0-models":
        # As the warning says, it samples other points than 0.2.0 did.
        return [each for each in records if not isinstance(each[0], RandomCloudAngles)]
    return records


def assert_outputs_match(records, tolerance=1e-4):
    assert records
    for model, X, outputs in records:
        for method, expected in outputs.items():
            np.testing.assert_allclose(
                getattr(model, method)(X),
                expected,
                atol=tolerance * abs(expected).max(),
                err_msg=f"{model}.{method}",
            )


@pytest.mark.parametrize("name", PICKLE_NAMES)
def test_pickled_models_give_their_outputs(name):
    assert_outputs_match(load_records(name))


@pytest.mark.parametrize("name", PICKLE_NAMES)
def test_upgraded_models_can_be_stored_again(name):
    buffer = BytesIO()
    joblib.dump(load_records(name), buffer)
    buffer.seek(0)
    assert_outputs_match(joblib.load(buffer))


@pytest.mark.parametrize("release", RELEASES)
def test_joblib_loads_pretrained_pipelines(release):
    records = joblib.load(STORED_DIRECTORY / f"{release}-pretrained.joblib.gz")
    assert {tuple(model.classes_) for model, *_ in records[1:]} == {(0, 1, 2)}


@pytest.mark.pretrained
@pytest.mark.parametrize("release", RELEASES)
def test_pretrained_pipelines_give_their_outputs(release):
    records = joblib.load(STORED_DIRECTORY / f"{release}-pretrained.joblib.gz")
    assert_outputs_match(records, tolerance=0.05)  # bfloat16 depends on the processor


def test_every_public_estimator_is_recorded():
    recorded = {type(model) for model, *_ in load_records(f"{RELEASES[-1]}-models")}
    public = {
        each
        for each in PUBLIC
        if isinstance(each, type) and issubclass(each, BaseEstimator)
    }
    missing = {each.__name__ for each in public - recorded}
    assert missing == {"PretrainedFeatures"}
