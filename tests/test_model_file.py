"""`save_model` and `load_model` on every public estimator, and on recorded files."""

from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import manifold_dr as mdr
from tools.record_model_file import make_dataset
from tools.record_models import METHODS, list_models, make_samples

STORED_DIRECTORY = Path(__file__).parent / "stored"


def assert_round_trip(model, X, path):
    mdr.save_model(model, path)
    loaded = mdr.load_model(path)
    assert repr(loaded) == repr(model)
    methods = [method for method in METHODS if hasattr(model, method)]
    assert methods
    for method in methods:
        np.testing.assert_array_equal(
            getattr(loaded, method)(X), getattr(model, method)(X), strict=True
        )


@pytest.mark.parametrize(
    "model, kind, n_samples",
    [
        pytest.param(*case, marks=[pytest.mark.pretrained] if pretrained else [])
        for pretrained in (False, True)
        for case in list_models(pretrained)
    ],
    ids=lambda value: getattr(type(value), "fit", None) and type(value).__name__,
)
def test_model_round_trips(tmp_path, model, kind, n_samples):
    X, y = make_samples(kind, n_samples, seed=1)
    model.fit(X, mdr.hide_labels(y, max(2 * n_samples // 9, 1), random_state=0))
    assert_round_trip(model, make_samples(kind, 6, seed=2)[0], tmp_path / "model.mdr")


def test_model_with_a_kd_tree_round_trips(tmp_path):
    X, y = make_samples("spirals", 3000, seed=1)
    model = mdr.ShrinkageLDA(matching="euclidean").fit(X, y)
    assert_round_trip(model, X, tmp_path / "model.mdr")
    assert b'"kd_tree"' in (tmp_path / "model.mdr").read_bytes()


@pytest.mark.parametrize("scale", ["auto", "rows", "columns"])
@pytest.mark.parametrize("method", [None, "LPP", LogisticRegression()], ids=str)
def test_pipeline_of_a_job_round_trips(tmp_path, method, scale):
    result = mdr.label_dataset(make_dataset(1), method, scale=scale, n_labeled=1)
    assert_round_trip(result.pipeline, make_dataset(2).data, tmp_path / "model.mdr")


def test_pickled_pretrained_pipelines_can_be_saved(tmp_path):
    for model, *_ in joblib.load(STORED_DIRECTORY / "0.2.1-pretrained.joblib.gz"):
        mdr.save_model(model, tmp_path / "model.mdr", overwrite=True)
        assert repr(mdr.load_model(tmp_path / "model.mdr")) == repr(model)


@pytest.mark.parametrize("release", ["0.3.0", "0.3.0-state2"])
def test_recorded_file_gives_its_outputs(release):
    model = mdr.load_model(STORED_DIRECTORY / f"{release}.mdr")
    expected = np.load(STORED_DIRECTORY / f"{release}.npy")
    assert model.classes_.tolist() == ["ash", "elm", "oak"]
    probabilities = model.predict_proba(make_dataset(seed=2).data)
    np.testing.assert_allclose(probabilities, expected, atol=1e-6)
