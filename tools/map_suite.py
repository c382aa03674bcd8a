"""The data, the protocol and the baselines of the benchmarks of `NeighborEmbedding`."""

from functools import cache
from itertools import product
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.preprocessing import StandardScaler, normalize

from manifold_dr import NeighborEmbedding, hide_labels
from tools.experiments import load_images, load_vectors
from tools.labeling_suite import load_features

PIXEL_NAMES = ("MNIST", "Yale B", "COIL-20")
DATASET_NAMES = (*PIXEL_NAMES, "satimage", "swedish_leaf", "pbmc68k", "Banking77")
MAX_TRAIN_SIZE = 2000
MAX_TEST_SIZE = 1000
N_LABELED = 3  # per class
N_NEIGHBORS = 10
N_DIGIT_COMPONENTS = 64
N_PROBE_SAMPLES = 500


@cache
def load_map_features(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return `X`, as every method receives it, and the class indices `y`."""
    if name in PIXEL_NAMES:
        X, y = load_vectors(name)
        return normalize(X), np.unique(y, return_inverse=True)[1]
    X, y = load_features(name)
    return StandardScaler().fit_transform(X) if name == "satimage" else X, y


def make_map_split(
    y: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return training indices, their partial labels and test indices."""
    indices = np.random.default_rng(seed).permutation(len(y))
    train, others = np.split(indices, [min(3 * len(y) // 4, MAX_TRAIN_SIZE)])
    y_partial = hide_labels(y[train], N_LABELED, random_state=seed)
    return train, y_partial, others[:MAX_TEST_SIZE]


def compute_map(
    method: str, X: np.ndarray, y_partial: Any, X_test: np.ndarray, seed: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coordinates of `X` and of `X_test`, at the defaults of `method`.

    `y_partial` may be None. UMAP uses several threads only if `seed` is None.
    """
    if method == "UMAP":
        from umap import UMAP

        model = UMAP(random_state=seed).fit(X, y_partial)
        return model.embedding_, model.transform(X_test)
    if method == "openTSNE":
        from openTSNE import TSNE

        embedding = TSNE(n_jobs=-1, random_state=seed).fit(X)
        return np.asarray(embedding), np.asarray(embedding.transform(X_test))
    model = NeighborEmbedding(random_state=seed).fit(X, y_partial)
    return model.embedding_, model.transform(X_test)


def compute_neighbor_error(
    embedding: np.ndarray, y: np.ndarray, test_embedding: np.ndarray, y_test: np.ndarray
) -> float:
    """Return the error in % of a vote among each test sample's neighbors in a map."""
    classifier = KNeighborsClassifier(N_NEIGHBORS).fit(embedding, y)
    return 100 * (1 - classifier.score(test_embedding, y_test))


def score_map(name: str, method: str, uses_labels: bool, seed: int) -> dict[str, Any]:
    """Return a table row with the neighbor error in % and the trustworthiness."""
    X, y = load_map_features(name)
    train, y_partial, test = make_map_split(y, seed)
    embedding, test_embedding = compute_map(
        method, X[train], y_partial if uses_labels else None, X[test], seed
    )
    error = compute_neighbor_error(embedding, y[train], test_embedding, y[test])
    return {
        "data": name,
        "method": f"{method} with labels" if uses_labels else method,
        "seed": seed,
        "error": round(error, 2),
        "trustworthiness": round(
            trustworthiness(X[train], embedding, n_neighbors=N_NEIGHBORS), 4
        ),
    }


def make_shifted_digits(n_samples: int) -> dict[str, np.ndarray]:
    """Return `X`, `y`, `y_partial`, `X_test` and `y_test` of randomly shifted digits.

    The shifts are bilinear, by up to one pixel. No image is in both sets.
    """
    images, y = load_images("MNIST test")
    images = normalize(images.reshape(len(y), -1)).reshape(images.shape)
    pca = PCA(N_DIGIT_COMPONENTS, random_state=0).fit(images.reshape(len(y), -1))
    rng = np.random.default_rng(0)
    test, train = np.split(rng.permutation(len(y)), [MAX_TEST_SIZE])
    indices = np.r_[np.resize(train, n_samples), test]
    offsets = rng.uniform(-1, 1, (len(indices), 2))
    X = np.zeros((len(indices), N_DIGIT_COMPONENTS))
    for shift in product([-1, 0, 1], repeat=2):
        shifted = pca.transform(np.roll(images, shift, (1, 2)).reshape(len(y), -1))
        weights = np.maximum(1 - abs(offsets - shift), 0).prod(axis=1, keepdims=True)
        X += weights * shifted[indices]
    y_train = y[indices[:n_samples]]
    return {
        "X": X[:n_samples],
        "y": y_train,
        "y_partial": hide_labels(y_train, N_LABELED, random_state=0),
        "X_test": X[n_samples:],
        "y_test": y[test],
    }


def estimate_trustworthiness(X: np.ndarray, embedding: np.ndarray) -> float:
    """Return the trustworthiness, from the first `N_PROBE_SAMPLES` samples of `X`."""
    index = NearestNeighbors(n_neighbors=N_NEIGHBORS + 1).fit(embedding)
    squared_norms = np.vecdot(X, X)
    penalties = []
    for probe, neighbors in enumerate(index.kneighbors(embedding[:N_PROBE_SAMPLES])[1]):
        distances = squared_norms - 2 * (X @ X[probe])  # up to a constant
        neighbors = neighbors[neighbors != probe][:N_NEIGHBORS]
        ranks = np.array([np.sum(distances < value) for value in distances[neighbors]])
        penalties.append(np.maximum(ranks - N_NEIGHBORS, 0).mean())
    return float(1 - 2 * np.mean(penalties) / (2 * len(X) - 3 * N_NEIGHBORS - 1))
