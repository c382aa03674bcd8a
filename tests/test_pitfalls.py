"""Inputs on which similar libraries crash, exhaust memory or give invalid output."""

import tracemalloc

import numpy as np
import pytest
from conftest import is_positive_only, shift_to_nonnegative
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.datasets import load_digits, make_blobs, make_classification
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier

from manifold_dr import (
    LPP,
    SNPP,
    SPP,
    FastNMF,
    FewLabelDA,
    NeighborEmbedding,
    hide_labels,
)
from manifold_dr.core.exceptions import MemoryLimitError

BLOBS, BLOB_LABELS = make_blobs(60, 5, random_state=0)
EQUAL_SAMPLES = r"\b(equal|identical)\b"
EDGE_CASES = {
    "redundant features": make_classification(random_state=0),
    "5 samples, 10 features": (
        np.random.default_rng(0).normal(size=(5, 10)),
        [0, 1, 0, 1, 0],
    ),
    "two samples": ([[0, 1], [2, 5]], [0, 1]),
    "one feature": (BLOBS[:, :1], BLOB_LABELS),
    "repeated feature": (BLOBS[:, [0, 0, 1, 2]], BLOB_LABELS),
    "one sample repeated": (
        BLOBS[np.r_[[0] * 60, 0:60]],
        BLOB_LABELS[np.r_[[0] * 60, 0:60]],
    ),
    "every sample repeated": (np.repeat(BLOBS[:6], 60, axis=0), np.arange(360) // 120),
    "singleton class": (BLOBS, np.r_[3, BLOB_LABELS[1:]]),
    "one label per class": (BLOBS, hide_labels(BLOB_LABELS, 1, random_state=0)),
    "zero sample": (BLOBS * (np.arange(60) > 0)[:, None], BLOB_LABELS),
    "far outlier": (BLOBS * np.r_[1e7, [1] * 59][:, None], BLOB_LABELS),
    "far from the origin": (BLOBS + 1e9, BLOB_LABELS),
    "mixed units": (BLOBS * np.logspace(-4, 4, 5), BLOB_LABELS),
    "cluster without labels": (
        np.vstack([BLOBS, BLOBS + 1e3]),
        np.r_[BLOB_LABELS, [-1] * 60],
    ),
}


@pytest.mark.parametrize("X, y", EDGE_CASES.values(), ids=EDGE_CASES)
def test_edge_case_is_embedded(estimator, X, y):
    if isinstance(estimator, FastNMF):  # it keeps the requested rank, as NMF does
        estimator.n_components = min(2, np.shape(X)[1])
    X = shift_to_nonnegative(estimator, X)
    embedding = estimator.fit_transform(X, y)
    X_distant = np.asarray(X)[:1] * 1e6 + 1e6
    assert embedding.dtype == np.float64
    assert np.isfinite(estimator.transform(X_distant)).all()
    # A factorization does not center X, so a large offset makes it numerically rank 1.
    if not (is_positive_only(estimator) and np.min(X) > 1e8):
        assert (embedding.std(axis=0) > 1e-9 * abs(embedding).max(axis=0)).all()
    if is_classifier(estimator):
        assert {*estimator.predict(X), *estimator.predict(X_distant)} <= set(y) - {-1}


def test_accuracy_on_raw_digits(estimator):
    X, y = load_digits(return_X_y=True)

    def compute_accuracy(model):
        nearest_neighbor = KNeighborsClassifier(1).fit(
            model.fit_transform(X[::2], y[::2]), y[::2]
        )
        return nearest_neighbor.score(model.transform(X[1::2]), y[1::2])

    # A factorization spends one component on the mean.
    tolerance = 0.06 if is_positive_only(estimator) else 0.03
    assert (
        compute_accuracy(estimator.set_params(n_components=9))
        > compute_accuracy(PCA(9)) - tolerance
    )


def measure_peak_megabytes(estimator, X, y):
    X = shift_to_nonnegative(estimator, X) if isinstance(X, np.ndarray) else X
    if "max_iter" in estimator.get_params() and not hasattr(estimator, "tol"):
        estimator.set_params(max_iter=3)
    estimator.fit(abs(BLOBS), BLOB_LABELS)  # excludes compilation
    tracemalloc.start()
    try:
        estimator.fit(X, y)
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_memory_with_many_features(estimator):
    X = np.random.default_rng(0).normal(size=(20, 35_000))
    assert measure_peak_megabytes(estimator, X, np.arange(20) % 2) < 60


def test_sparse_input_is_not_densified(estimator):
    X = sparse.random_array((1500, 100_000), density=1e-3, rng=0, format="csr")
    # A dense X would take 1200 MB. FewLabelDA, which NeighborEmbedding contains, stores
    # 400 dense principal components.
    limit = 700 if isinstance(estimator, FewLabelDA | NeighborEmbedding) else 250
    assert measure_peak_megabytes(estimator, X, np.arange(1500) % 2) < limit


def test_memory_with_many_samples(estimator):
    X, y = make_blobs(20_000, 50, random_state=0)
    if isinstance(estimator, SPP):
        with pytest.raises(MemoryLimitError, match=r"GB.*\bSNPP\b"):
            estimator.fit(np.vstack([X, X]))
    else:
        # One matrix of shape (n_samples, n_samples) would take 3200 MB.
        limit = 100 if isinstance(estimator, LPP) else 200
        assert (
            measure_peak_megabytes(estimator, X, hide_labels(y, 20, random_state=0))
            < limit
        )


def test_accuracy_with_more_features_than_samples(classifier):
    """The within-class scatter is singular, so an unregularized fit learns noise."""
    rng = np.random.default_rng(0)
    X = rng.random((500, 150))
    y = rng.integers(2, size=500)
    assert 0.4 < classifier.fit(X[:100], y[:100]).score(X[100:], y[100:]) < 0.6
    X[y == 0, :10] += 0.5
    X[y == 1, 10:20] += 0.5
    assert classifier.fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.9


@pytest.mark.parametrize(
    "X, message",
    [
        (np.where(np.eye(60, 5), np.nan, BLOBS), "NaN"),
        (np.where(np.eye(60, 5), np.inf, BLOBS), "infinity"),
        (np.full((60, 5), 0.1), EQUAL_SAMPLES),
        (sparse.csr_array((60, 5)), EQUAL_SAMPLES),
    ],
)
def test_invalid_samples(estimator, X, message):
    if isinstance(estimator, FastNMF) and message == EQUAL_SAMPLES:
        pytest.skip("FastNMF accepts constant X, as scikit-learn's NMF does")
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, BLOB_LABELS)


@pytest.mark.parametrize(
    "y, message",
    [
        (["a", "b", -1, "a"], r"\bNone\b"),
        (["a", "b", np.nan, "a"], r"\bNone\b"),
        ([-1, 1, -1, 1], r"only -1 and \+1.*renumber"),
        ([-2, -1, 0, 0], "-1 and -2.*renumber"),
        ([0, 1, 0], r"X has 4\b.*y has 3\b"),
        ([0.5, 1, 0, 1], "continuous"),
    ],
)
def test_invalid_labels(classifier, y, message):
    for model in (classifier, SNPP()):
        with pytest.raises(ValueError, match=message):
            model.fit(abs(BLOBS[:4]), y)


@pytest.mark.parametrize(
    "y, message", [([0, 0, 0, -1], "1 class"), ([-1] * 4, "0 classes")]
)
def test_too_few_classes(classifier, y, message):
    with pytest.raises(ValueError, match=f"{message}.*(no labels|unsupervised)"):
        classifier.fit(abs(BLOBS[:4]), y)
