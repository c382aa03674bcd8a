"""`select_samples` on each kind of data, and in each state of the labels."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from manifold_dr import MSM, FewLabelDA, recommended, select_samples
from manifold_dr.selection import select_samples as selection_module
from manifold_dr.selection.select_samples import select_from_features

rng = np.random.default_rng(0)
CLASSES = np.repeat([0, 1, 2], [24, 12, 12])
VECTORS = 8 * np.eye(3)[CLASSES].repeat(2, axis=1) + rng.normal(size=(48, 6))
FRAME = pd.DataFrame(VECTORS).add_prefix("x").assign(group=np.array([*"abc"])[CLASSES])
FRAME.loc[3, "x0"] = np.nan
TEMPLATES = rng.uniform(size=(3, 12, 12))
IMAGES = TEMPLATES[CLASSES] + 0.02 * rng.uniform(size=(48, 12, 12))
SETS = [image + 0.02 * rng.uniform(size=(3, 12, 12)) for image in IMAGES]
ANGLES = np.linspace(0, 2 * np.pi, 60, endpoint=False)
OUTLINES = [
    np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
    * (1 + rng.uniform(0.3, 0.33) * np.cos((3 + 2 * label) * ANGLES))[:, None]
    for label in CLASSES
]
TOPICS = ["my card was lost or stolen", "refund the late fee", "change this pin code"]
TEXTS = [f"{TOPICS[label]} {index}" for index, label in enumerate(CLASSES)]
BLOCKS = pd.DataFrame(
    np.hstack([VECTORS, 1000 * rng.normal(size=(48, 20))]),
    columns=[f"{'signal' if index < 6 else 'noise'}__{index}" for index in range(26)],
)
INPUTS = {
    "list": (VECTORS.tolist(), None),
    "sparse": (sparse.coo_array(VECTORS), None),
    "pandas": (FRAME.set_axis(range(100, 52, -1)), None),
    "polars": (pl.from_pandas(FRAME), None),
    "images": (IMAGES, recommended("images")),
    "sets": (SETS, recommended("sets")),
    "set classifier": (SETS, MSM(subspace_dim=1)),
    "shapes": (OUTLINES, recommended("shapes")),
    "text": (TEXTS, recommended("text")),
    "blocks": (BLOCKS, FewLabelDA(weigh_blocks=True)),
    "other pipeline": (TEXTS, make_pipeline(TfidfVectorizer(), LogisticRegression())),
    "huge values": (1e200 * VECTORS, LogisticRegression()),
}


@pytest.mark.parametrize(("X", "estimator"), INPUTS.values(), ids=INPUTS)
def test_each_kind_of_data_yields_every_class(X, estimator):
    first = select_samples(X, n_samples=3, estimator=estimator, random_state=0)
    assert sorted(CLASSES[first]) == [0, 1, 2]

    y = np.where(np.isin(np.arange(48), [0, 1, 24, 25]), CLASSES, -1)
    (index,) = select_samples(X, y, 1, estimator=estimator, random_state=0)
    assert CLASSES[index] == 2


@pytest.mark.parametrize(
    ("label", "marker"), [(1, -1), (0, np.nan), ("cat", None), (True, None)]
)
def test_one_labeled_class_leads_to_the_others(label, marker):
    indices = select_samples(VECTORS, [label] * 2 + [marker] * 46, 2, random_state=0)
    assert sorted(CLASSES[indices]) == [1, 2]


def test_rare_class_is_found_among_many_samples():
    X, y_true = make_blobs([5000] * 4 + [10], n_features=20, random_state=0)
    y = np.full(len(X), -1)
    for _ in range(3):
        indices = select_samples(X, y, random_state=0)
        y[indices] = y_true[indices]
    assert 4 in y  # 30 random labels find it with probability 1.5%


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    arrays(
        int,
        st.tuples(st.integers(1, 20), st.integers(1, 3)),
        elements=st.integers(0, 3),
    ),
    st.integers(0, 3),
    st.integers(1, 25),
)
def test_each_distinct_unlabeled_sample_is_asked_at_most_once(X, n_labeled, n_samples):
    y = np.where(np.arange(len(X)) < n_labeled, np.arange(len(X)) % 2, -1)
    available = {*map(tuple, X)} - {*map(tuple, X[:n_labeled])}
    selected = [*map(tuple, X[select_samples(X, y, n_samples, random_state=0)])]
    assert len(selected) == len(set(selected)) == min(n_samples, len(available))
    assert set(selected) <= available


def test_rounds_skip_excluded_samples_and_their_duplicates():
    X = np.tile(VECTORS, (2, 1))
    with patch.object(selection_module, "ROUND_SIZE", 7):
        indices = select_from_features(
            X, np.full(96, -1), 60, excluded_indices=[0, 49], random_state=0
        )
    assert sorted(indices % 48) == list(range(2, 48))


def test_seed_repeats_a_subsampled_selection():
    X = rng.normal(size=(3000, 5))
    first, second, other = (select_samples(X, random_state=seed) for seed in [0, 0, 1])
    assert np.array_equal(first, second)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_samples": 0}, "n_samples must be a positive integer"),
        ({"y": [0, 1]}, "X has 48 samples but y has 2 labels"),
        ({"y": VECTORS[:, 0]}, "continuous"),
        ({"X": TEXTS}, "pass estimator=recommended"),
        ({"X": IMAGES}, "pass estimator=recommended"),
        ({"estimator": "images"}, "estimator must have a fit method"),
    ],
)
def test_invalid_arguments_are_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        select_samples(**{"X": VECTORS} | arguments)
