"""The data and the protocol of the benchmarks of the labeling loop."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA

from manifold_dr import (
    FewLabelDA,
    ImageFeatures,
    PretrainedFeatures,
    TextFeatures,
    recommended,
)
from manifold_dr.features.feature_cache import get_cache_path
from tools.experiments import PHOTOGRAPH_FILES, get_data_path, load_images
from tools.wide_suite import load_suite_vectors

IMAGE_NAMES = ("digits", "MNIST", "COIL-20")
# File name and number of texts.
TEXT_FILES = {
    "Stack Overflow": ("stackoverflow", 2000),
    "Banking77": ("banking77", 3079),
}
VECTOR_NAMES = ("satimage", "texture", "swedish_leaf", "pbmc68k")
DATASET_NAMES = (*IMAGE_NAMES, *PHOTOGRAPH_FILES, *TEXT_FILES, *VECTOR_NAMES)
N_IMAGE_COMPONENTS = 200
MAX_POOL_SIZE = 1250
MAX_TEST_SIZE = 1000
MIN_BATCH_SIZE = 6


def _extract_features(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the features and the labels of a data set of images or texts."""
    if name in TEXT_FILES:
        file_name, n_samples = TEXT_FILES[name]
        frame = pd.read_csv(get_data_path(f"suite/text/{file_name}.csv.gz"))[:n_samples]
        extractor = TextFeatures(pretrained=True)
        X = extractor.fit_transform(frame.text)
        return X[:, -extractor.block_sizes_["sentence"] :], frame.label.to_numpy()
    images, y = load_images(name)
    if name in PHOTOGRAPH_FILES:
        return PretrainedFeatures(center_crop=False).fit_transform(images), y
    pca = PCA(N_IMAGE_COMPONENTS, random_state=0)
    return pca.fit_transform(ImageFeatures().fit_transform(images)), y


@cache
def load_features(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return `X` and the class indices `y` of a data set in `DATASET_NAMES`.

    Extracted features are stored beside the library's feature cache.
    """
    if name in VECTOR_NAMES:
        return load_suite_vectors(name)
    path = get_cache_path().parent / "labeling_suite" / f"{name}.npz"
    if not path.exists():
        X, y = _extract_features(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, X=X.astype(np.float32), y=np.unique(y, return_inverse=True)[1])
    with np.load(path) as arrays:
        return arrays["X"].astype(float), arrays["y"]


def create_estimator(name: str) -> BaseEstimator:
    """Return the unfitted estimator for the output of `load_features`."""
    return recommended("vectors") if name in VECTOR_NAMES else FewLabelDA()


def make_pool_split(n_samples: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the pool and of the test set, each in random order."""
    indices = np.random.default_rng(seed).permutation(n_samples)
    pool, others = np.split(indices, [min(n_samples // 2, MAX_POOL_SIZE)])
    return pool, others[:MAX_TEST_SIZE]


def compute_batch_size(y: np.ndarray) -> int:
    """Return the unit of the label budget: the class count, or `MIN_BATCH_SIZE`."""
    return max(len(np.unique(y)), MIN_BATCH_SIZE)
