"""What a map of `NeighborEmbedding` shows, and what it must not show."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.datasets import make_blobs
from sklearn.manifold import trustworthiness
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from manifold_dr import NeighborEmbedding, hide_labels


def compute_neighbor_accuracy(embedding, y):
    return cross_val_score(KNeighborsClassifier(10), embedding, y, cv=3).mean()


@pytest.mark.parametrize("n_labeled", [3, 100], ids=["few", "all"])
def test_random_labels_do_not_change_the_map(n_labeled):
    X, X_new = np.random.default_rng(0).normal(size=(2, 300, 200))
    y_partial = hide_labels(np.arange(300) % 3, n_labeled, random_state=0)
    model = NeighborEmbedding().fit(X, y_partial)
    assert model.label_weight_ == 0
    forced = NeighborEmbedding(label_weight=1.5).fit(X, y_partial)
    labeled_mask = y_partial >= 0

    def compute_labeled_accuracy(embedding):
        classifier = KNeighborsClassifier(1)
        return cross_val_score(
            classifier, embedding[labeled_mask], y_partial[labeled_mask], cv=3
        ).mean()

    assert compute_labeled_accuracy(model.embedding_) < 0.5
    # The learner does separate these labels, so the weight is what prevents it.
    assert compute_labeled_accuracy(forced.embedding_) > 0.75
    assert compute_neighbor_accuracy(model.transform(X_new), np.arange(300) % 3) < 0.45


def test_few_labels_reveal_classes_of_low_variance():
    rng = np.random.default_rng(0)
    y = np.arange(600) % 4
    X = np.hstack(
        [rng.normal(0, 3, (600, 6)), 2 * np.eye(4)[y] + rng.normal(0, 0.2, (600, 4))]
    )
    y_partial = hide_labels(y[:400], 8, random_state=0)

    def compute_test_accuracy(labels):
        model = NeighborEmbedding().fit(X[:400], labels)
        classifier = KNeighborsClassifier(10).fit(model.embedding_, y[:400])
        return classifier.score(model.transform(X[400:]), y[400:])

    assert compute_test_accuracy(None) < 0.6
    assert compute_test_accuracy(y_partial) > 0.95


@pytest.mark.parametrize("n_components", [2, 3])
def test_disconnected_clusters_are_separate_and_keep_their_neighbors(n_components):
    X, y = make_blobs([200, 60, 40], 3, center_box=(-1e3, 1e3), random_state=0)
    embedding = NeighborEmbedding(n_components).fit_transform(X)
    assert embedding.shape == (300, n_components)
    assert compute_neighbor_accuracy(embedding, y) == 1
    for label in range(3):
        assert trustworthiness(X[y == label], embedding[y == label]) > 0.9


def test_duplicates_share_a_position(digits):
    X = digits[0]
    indices = np.r_[np.arange(300), np.zeros(500, int), np.arange(50)]
    embedding = NeighborEmbedding().fit_transform(X[indices])
    np.testing.assert_array_equal(embedding, embedding[indices])
    assert trustworthiness(X, embedding[:300], n_neighbors=10) > 0.97


def test_three_samples_keep_the_order_of_their_distances():
    X = [[0, 0], [1, 0], [5, 1]]
    for y in (None, ["a", None, None], ["a", "a", "b"]):
        distances = pdist(NeighborEmbedding().fit_transform(X, y))
        assert distances.argsort().tolist() == pdist(X).argsort().tolist()


def test_samples_beyond_the_layout_are_placed_as_by_transform(digits):
    X, y_partial, _, _ = digits
    model = NeighborEmbedding(max_layout_samples=150).fit(X, y_partial)
    np.testing.assert_allclose(model.embedding_, model.transform(X), atol=1e-9)
    assert trustworthiness(X, model.embedding_, n_neighbors=10) > 0.93


def test_layout_of_one_sample_is_rejected(digits):
    with pytest.raises(ValueError, match="max_layout_samples=1"):
        NeighborEmbedding(max_layout_samples=1).fit(digits[0])


def test_random_state_determines_the_map(digits):
    first, repeated, other = (
        NeighborEmbedding(random_state=seed).fit_transform(digits[0])
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, repeated)
    assert not np.allclose(first, other, atol=0.01)


def test_exaggeration_tightens_clusters(digits):
    X = digits[0]

    def compute_relative_spacing(exaggeration):
        distances = pdist(NeighborEmbedding(exaggeration=exaggeration).fit_transform(X))
        return np.quantile(distances, 0.01) / np.median(distances)

    assert compute_relative_spacing(3) < compute_relative_spacing(1) / 2
