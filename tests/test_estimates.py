"""`estimate_accuracy` and `find_label_errors` where plain cross-validation misleads."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import binomtest
from sklearn.datasets import (
    load_breast_cancer,
    load_digits,
    load_iris,
    make_blobs,
)
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, scale
from sklearn.svm import LinearSVC
from sklearn.utils import Bunch

from manifold_dr import (
    MSM,
    FewLabelDA,
    estimate_accuracy,
    find_label_errors,
    hide_labels,
    label_dataset,
    recommended,
)
from manifold_dr.evaluation.adapters import make_classifier

NEAREST_NEIGHBOR = KNeighborsClassifier(1)


def check_estimate(estimator, X, y, y_true, **options):
    """Assert that the interval holds the true accuracy, and return the estimate."""
    estimate = estimate_accuracy(estimator, X, y, **options)
    predictions = make_classifier(estimator).fit(X, y).predict(X)
    low, high = estimate.interval
    assert low <= np.mean((predictions == y_true)[y == -1]) <= high, estimate
    return estimate


def keep_first_labels(y_true, n_labeled):
    return np.where(np.arange(len(y_true)) < n_labeled, y_true, -1)


def make_clips(jitter, n_clips=60):
    """Return clips of ten samples, whose four classes overlap heavily."""
    rng = np.random.default_rng(0)
    clips = np.arange(10 * n_clips) // 10
    y = clips % 4
    X = rng.normal(size=(n_clips, 12))[clips] + np.eye(4, 12)[y] / 2
    return X + rng.normal(0, jitter, X.shape), y, clips


@pytest.mark.parametrize("jitter", [0, 0.01, 0.3])
def test_near_duplicates_share_a_fold(jitter):
    X, y_true, _ = make_clips(jitter)
    y = keep_first_labels(y_true, 200)
    estimate = check_estimate(NEAREST_NEIGHBOR, X, y, y_true)
    low, high = estimate.interval
    assert high < 0.8 and high - low > 0.3  # 20 clips, not 200 samples
    assert "200 labeled samples form 20 groups" in estimate.notes[0]
    assert estimate_accuracy(NEAREST_NEIGHBOR, X[:200], y[:200]).interval[1] < 0.8


def test_duplicates_do_not_mislead_through_the_confidence():
    X, y_true, _ = make_clips(0.01)
    estimate = check_estimate(FewLabelDA(), X, keep_first_labels(y_true, 200), y_true)
    assert estimate.interval[1] < 0.8


def test_bursts_of_images():
    """The classes are arbitrary, so only a copy can predict them."""
    rng = np.random.default_rng(0)
    scenes = np.kron(rng.random((60, 6, 6)), np.ones((4, 4)))
    images = np.array(
        [
            np.roll(scene, rng.integers(2, size=2), (0, 1))
            for scene in scenes.repeat(5, 0)
        ]
    )
    images += rng.normal(0, 0.02, images.shape)
    y_true = np.arange(300) // 5 % 5
    y = keep_first_labels(y_true, 150)
    assert check_estimate(recommended("images"), images, y, y_true).interval[1] < 0.6


@pytest.mark.parametrize("n_clips", [30, 60])
@pytest.mark.parametrize("n_frames", [1, 4])
def test_unlabeled_copies_of_labeled_samples_are_correct(n_clips, n_frames):
    X, y_true, clips = make_clips(0.01)
    y = np.where((clips < n_clips) & (np.arange(600) % 10 < n_frames), y_true, -1)
    low, high = check_estimate(NEAREST_NEIGHBOR, X, y, y_true).interval
    assert high - low < 0.35


def test_groups_override_the_search():
    X, y_true, clips = make_clips(0.01)
    y = keep_first_labels(y_true, 200)
    names = pd.Series([f"clip {clip}" if clip < 50 else None for clip in clips])
    assert check_estimate(NEAREST_NEIGHBOR, X, y, y_true, groups=names).accuracy < 0.6
    assert estimate_accuracy(NEAREST_NEIGHBOR, X, y, groups=range(600)).accuracy > 0.9


def test_groups_that_do_not_share_a_label():
    X, y_true = make_blobs(600, centers=3, cluster_std=2, random_state=2)
    y = keep_first_labels(y_true, 120)
    check_estimate(GaussianNB(), X, y, y_true, groups=np.arange(600) % 8)


def test_discrete_table_is_not_grouped():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (400, 3))
    y_true = X[:, 0] ^ X[:, 1] ^ X[:, 2]
    for n_labeled in (100, 400):
        estimate = estimate_accuracy(
            NEAREST_NEIGHBOR, X, keep_first_labels(y_true, n_labeled)
        )
        assert estimate.interval[0] > 0.95 and not estimate.notes


def test_classes_without_labels_count_as_errors():
    X, y_true = make_blobs(600, n_features=10, centers=6, random_state=0)
    y = hide_labels(np.where(y_true < 3, y_true, -1), 10, random_state=0)
    estimate = check_estimate(FewLabelDA(), X, y, y_true)
    assert abs(estimate.accuracy - 270 / 570) < 0.05
    assert "classes that have no label" in estimate.notes[-1]


def test_labels_selected_by_least_confidence():
    X, y_true = load_breast_cancer(return_X_y=True)
    X = scale(X)
    y = hide_labels(y_true, 3, random_state=0)
    for _ in range(4):
        confidence = FewLabelDA().fit(X, y).label_distributions_.max(axis=1)
        indices = np.argsort(confidence)[:10]
        y[indices] = y_true[indices]
    assert "audit samples" in check_estimate(FewLabelDA(), X, y, y_true).notes[0]

    indices = np.random.default_rng(0).permutation(np.flatnonzero(y == -1))[:40]
    y[indices] = y_true[indices]
    estimate = check_estimate(FewLabelDA(), X, y, y_true, audit_indices=indices)
    assert estimate.n_samples == 40 and estimate.interval[0] > 0.75
    assert estimate.per_class.recall.min() > 0.8  # selected labels would lower it


@pytest.mark.parametrize("are_random", [True, False])
def test_initial_labels_count_with_audit_samples_if_typical(are_random):
    X, y_true = load_breast_cancer(return_X_y=True)
    X = scale(X)
    order = np.random.default_rng(0).permutation(len(X))
    audit_indices, candidates = np.split(order, [10])
    if not are_random:
        margins = abs(LogisticRegression().fit(X, y_true).decision_function(X))
        candidates = candidates[np.argsort(margins[candidates])]
    initial_indices, selected_indices = np.split(candidates[:85], [80])
    labeled_indices = np.r_[audit_indices, initial_indices, selected_indices]
    dataset = Bunch(
        data=X,
        target=np.where(np.isin(np.arange(len(X)), labeled_indices), y_true, -1),
        audit_indices=audit_indices,
        initial_indices=initial_indices,
    )
    estimate = label_dataset(dataset, LogisticRegression()).estimate
    assert estimate.n_samples == (90 if are_random else 10)


def make_rare_class():
    y = (np.arange(3000) % 100 == 0).astype(int)
    return np.random.default_rng(0).normal(size=(3000, 4)) + 0.5 * y[:, None], y


def test_rare_class_that_is_never_predicted():
    X, y_true = make_rare_class()
    y = keep_first_labels(y_true, 600)
    estimate = check_estimate(LogisticRegression(), X, y, y_true)
    assert estimate.per_class.loc[
        1, ["n_labeled", "n_predicted", "recall"]
    ].tolist() == [6, 0, 0]
    assert estimate.notes == ("Classes that are never predicted: '1'.",)
    assert not find_label_errors(LogisticRegression(), X, y).is_likely.any()


def test_balanced_labels_are_weighted_by_the_priors():
    """The rare class is tight, so its recall is far above the accuracy."""
    X, y_true = make_rare_class()
    X[y_true == 1] = 0.5 + X[y_true == 1] / 4
    records = []
    for seed in range(10):
        y = hide_labels(y_true, 20, random_state=seed)
        estimate = estimate_accuracy(KNeighborsClassifier(), X, y)
        model = KNeighborsClassifier().fit(X[y != -1], y[y != -1])
        truth = model.score(X[y == -1], y_true[y == -1])
        unweighted = estimate.per_class.recall.mean()
        low, high = estimate.interval
        records.append(
            [estimate.accuracy - truth, unweighted - truth, low <= truth <= high]
        )
    bias, unweighted_bias, coverage = np.mean(records, axis=0)
    assert abs(bias) < 0.05 < 0.1 < unweighted_bias and coverage >= 0.8


def test_coverage_and_width_on_random_labels():
    X, y_true = make_blobs(700, centers=[[0, 0], [2, 0], [0, 2]], random_state=0)
    rng = np.random.default_rng(0)
    records = []
    for _ in range(40):
        indices = rng.permutation(700)
        y = np.where(indices < 60, y_true, -1)
        estimate = estimate_accuracy(GaussianNB(), X, y)
        model = GaussianNB().fit(X[y != -1], y[y != -1])
        low, high = estimate.interval
        wilson = binomtest(round(60 * estimate.accuracy), 60).proportion_ci(
            method="wilson"
        )
        is_covered = low <= model.score(X[y == -1], y_true[y == -1]) <= high
        records.append([is_covered, (high - low) / (wilson.high - wilson.low)])
    coverage, width_ratio = np.mean(records, axis=0)
    assert coverage >= 0.9 and width_ratio < 1.02


def create_inputs(kind):
    """Return an estimator, samples of `kind`, and three separable classes."""
    X, y = load_iris(return_X_y=True)
    match kind:
        case "no probabilities":
            return LinearSVC(), sparse.coo_array(X), y
        case "transformer":
            return PCA(2), X.tolist(), y
        case "mixed table":
            frame = (
                pd.DataFrame(X)
                .add_prefix("x")
                .assign(size=pd.cut(X[:, 2], 3).astype(str))
            )
            frame.iloc[::9, 0] = np.nan
            frame.index = frame.index[::-1]
            model = HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=2)
            return model, frame.astype({"size": "category"}), y
        case "text":
            words = np.random.default_rng(0).integers(0, 8, (150, 9)) + 8 * y[:, None]
            texts = [" ".join(f"word{index}" for index in row) for row in words]
            return make_pipeline(TfidfVectorizer(), LinearSVC()), texts, y
    X, y = load_digits(n_class=3, return_X_y=True)
    sets = [X[y == index % 3][index // 3 :: 20] for index in range(60)]
    return MSM(), sets, np.arange(60) % 3


@pytest.mark.parametrize(
    "kind", ["no probabilities", "transformer", "mixed table", "text", "sets"]
)
def test_any_estimator_and_input(kind):
    estimator, X, y_true = create_inputs(kind)
    y = hide_labels(np.array(["a", "b", "c"])[y_true], 15, random_state=0)
    estimate = estimate_accuracy(estimator, X, y)
    assert estimate.accuracy > 0.8 and estimate.per_class.index.tolist() == [
        "a",
        "b",
        "c",
    ]
    index = np.flatnonzero(y == "a")[0]
    y[index] = "c"
    errors = find_label_errors(estimator, X, y)
    assert len(errors) == 45 and errors.index[0] == index
    assert errors.loc[index, "suggested_label"] == "a"


def test_label_free_steps_run_once():
    X, y = load_iris(return_X_y=True)
    sizes = []
    recorder = FunctionTransformer(lambda X: sizes.append(len(X)) or X)
    estimate_accuracy(make_pipeline(recorder, GaussianNB()), X, y)
    assert sizes == [150]


@pytest.mark.parametrize("label_counts", [(1, 1, 1), (2, 1, 1), (10, 10, 1)])
def test_classes_with_one_label(label_counts):
    X, y_true = load_iris(return_X_y=True)
    y = np.where(np.arange(150) % 50 < np.repeat(label_counts, 50), y_true, -1)
    estimate = check_estimate(NEAREST_NEIGHBOR, X, y, y_true)
    assert estimate.n_samples == sum(count for count in label_counts if count > 1)
    assert np.isnan(estimate.accuracy) == (estimate.n_samples == 0)
    assert np.isnan(estimate.per_class.recall[2])
    assert not find_label_errors(NEAREST_NEIGHBOR, X, y).is_likely.any()


def test_invalid_input():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match="have 1 class"):
        estimate_accuracy(GaussianNB(), X, keep_first_labels(y, 10))
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        find_label_errors(GaussianNB(), X, y[1:])
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        estimate_accuracy(GaussianNB(), X, y, groups=[0, 1])
