import numpy as np
import pytest
from sklearn.base import BaseEstimator, is_classifier
from sklearn.datasets import load_digits
from sklearn.utils import get_tags

import manifold_dr
from manifold_dr.__main__ import main
from manifold_dr.core.tags import get_data_tags
from manifold_dr.workflow import pipelines

PUBLIC = [getattr(manifold_dr, name) for name in manifold_dr.__all__]
ALL_ESTIMATORS = [
    value
    for value in PUBLIC
    if isinstance(value, type) and issubclass(value, BaseEstimator)
]
# The methods whose samples are vectors.
ESTIMATORS = [
    estimator_class
    for estimator_class in ALL_ESTIMATORS
    if get_data_tags(estimator_class()).input_kind == "vectors"
    and not get_data_tags(estimator_class()).is_feature_extractor
]
# The estimators that run without the pretrained model, whose features are cached.
OFFLINE_ESTIMATORS = [
    estimator_class
    for estimator_class in ALL_ESTIMATORS
    if not get_data_tags(estimator_class()).caches_features
]


def get_name(value):
    """Return the test id of a class or function."""
    return value.__name__


def is_positive_only(estimator):
    return get_tags(estimator).input_tags.positive_only


def shift_to_nonnegative(estimator, X):
    """Shift each feature of `X` to be non-negative, if `estimator` requires that."""
    return X - np.minimum(np.nanmin(X, axis=0), 0) if is_positive_only(estimator) else X


@pytest.fixture(autouse=True)
def isolate_feature_cache(tmp_path, monkeypatch):
    """Keep tests from reading or writing the user's feature cache."""
    monkeypatch.setenv("MANIFOLD_DR_CACHE", str(tmp_path / "cache"))


@pytest.fixture(params=ESTIMATORS, ids=get_name)
def estimator(request):
    """Each public estimator of vectors, at its defaults; FastNMF needs a rank."""
    return request.param(2) if request.param is manifold_dr.FastNMF else request.param()


@pytest.fixture(
    params=[each for each in ESTIMATORS if is_classifier(each())], ids=get_name
)
def classifier(request):
    """Each public classifier of vectors, at its defaults."""
    return request.param()


@pytest.fixture(scope="session")
def digits():
    """`X_train, y_partial, X_test, y_test`: 300 samples each, 8 labels per class."""
    X, y = load_digits(return_X_y=True)
    X.flags.writeable = False
    y_partial = manifold_dr.hide_labels(y[:600:2], 8, random_state=0)
    return X[:600:2], y_partial, X[1:600:2], y[1:600:2]


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    """Return a function that runs the command in `tmp_path` and returns its output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pipelines, "is_pretrained_extra_installed", lambda: False)
    return lambda line: (main(line.split()), capsys.readouterr().out)[1]
