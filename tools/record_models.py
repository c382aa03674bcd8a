"""Record fitted models and their outputs, for the tests in tests/test_stored.py.

Run it at each release that changes fitted state: `python -m tools.record_models`.
The files of earlier releases stay.
"""

import argparse
import gzip
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline

import manifold_dr as mdr
from manifold_dr.migrations import STATE_VERSION
from manifold_dr.report.shapes import toy_shapes

RECORD_NAME = f"{mdr.__version__}-state{STATE_VERSION}"

METHODS = ["transform", "predict", "predict_proba"]
ESTIMATOR_NAMES = {
    "vectors": "LPP NPE MMC MFA SDA KFDA ShrinkageLDA SPP SNPP SSNPP FewLabelDA "
    "FastNMF LNMF GNMF GDNMF RCGLDNMF GLDNMF ManifoldNMF NeighborEmbedding",
    "sets": "MSM CMSM DCC GDA GEDAGM RLPP SDAGM SetVote GrassmannFeatures",
    "angles": "MCCLA FMCCLA EmbeddedFMCCLA RefinedCovering NeighborhoodCovering "
    "AlternativeCovering LieMean LieFisher CommonPose",
    "images": "ImageFeatures GridAngles RandomCloudAngles",
    "shapes": "ContourAngles ShapeFeatures",
    "frames": "TableFeatures",
    "text": "TextFeatures",
}


def make_texts(y: np.ndarray, seed: int) -> np.ndarray:
    """Return a text of eight words for each label; adjacent classes share words."""
    words = np.array(["ash", "bark", "cone", "elm", "fir", "leaf", "oak", "root"])
    offsets = np.random.default_rng(seed).integers(4, size=(len(y), 8))
    return np.array([" ".join(row) for row in words[2 * y[:, None] + offsets]], object)


def make_frame(y: np.ndarray, seed: int) -> pd.DataFrame:
    """Return numbers with a missing value, categories, dates and texts."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "height": np.r_[np.nan, rng.normal(y[1:])],
            "soil": rng.choice(["clay", "sand"], len(y)),
            "planted": pd.to_datetime(rng.integers(9000, size=len(y)), unit="D"),
            "notes": make_texts(y, seed),
        }
    )


def make_samples(kind: str, n_samples: int, seed: int) -> tuple[Any, np.ndarray]:
    """Return seeded samples of three classes, and their labels."""
    y = np.arange(n_samples) % 3
    if kind == "shapes":
        return toy_shapes(n_samples, seed=seed)[0][::2][:n_samples], y
    if kind == "text":
        return make_texts(y, seed), y
    if kind == "frames":
        return make_frame(y, seed), y
    if kind == "spirals":  # non-convex classes
        radii = np.random.default_rng(seed).uniform(1, 4, n_samples)
        points = radii * np.exp(1j * (1.5 * radii + 2 * np.pi * y / 3))
        return np.column_stack([points.real, points.imag]), y
    shape = {
        "vectors": (12,),
        "counts": (80,),
        "angles": (16,),
        "images": (12, 12),
        "sets": (4, 8, 8),
    }[kind]
    centers = np.random.default_rng(0).random((3, *shape))
    rng = np.random.default_rng(seed)
    X = (centers[y] + rng.random((n_samples, *shape))) / 2
    if kind == "counts":
        return sparse.csr_array(rng.poisson(X**6 / 2).astype(float)), y
    return (4 * X - 2 if kind == "angles" else X), y


def list_models(pretrained: bool) -> Iterator[tuple[BaseEstimator, str, int]]:
    """Yield each unfitted model, its kind of samples and its training set size."""
    if pretrained:
        yield mdr.PretrainedFeatures(), "images", 3
        yield mdr.recommended("images", pretrained=True), "images", 9
        yield mdr.recommended("sets", pretrained=True), "sets", 9
        yield mdr.recommended("text", pretrained=True), "text", 9
        return
    for kind, names in ESTIMATOR_NAMES.items():
        for name in names.split():
            yield getattr(mdr, name)(), kind, 12 if kind == "shapes" else 36
    for projection in ("ridge", "graph", "nnls", "pinv"):
        yield mdr.ManifoldNMF(projection=projection), "vectors", 36
    for kernel in ("binet-cauchy", "projection-rbf"):
        yield mdr.SDAGM(kernel=kernel, n_landmarks=12), "sets", 36
    yield mdr.MCCLA(false_rejection=0.2), "angles", 60
    yield mdr.RefinedCovering(false_rejection=0.2), "angles", 60
    yield mdr.FewLabelDA(), "spirals", 900
    yield mdr.FewLabelDA(false_rejection=0.5), "vectors", 36
    yield mdr.ShrinkageLDA(), "counts", 36
    yield mdr.SetVote(mdr.FewLabelDA()), "sets", 12
    yield (
        make_pipeline(mdr.ContourAngles(), mdr.CommonPose(), mdr.MCCLA()),
        "shapes",
        12,
    )
    yield mdr.recommended("vectors"), "counts", 60
    yield mdr.recommended("vectors"), "vectors", 60
    yield mdr.recommended("vectors"), "frames", 60
    yield mdr.recommended("text"), "text", 36
    yield mdr.recommended("images"), "images", 9
    yield mdr.recommended("sets"), "sets", 9
    yield mdr.recommended("shapes"), "shapes", 9


def record_models(pretrained: bool) -> list[tuple[BaseEstimator, Any, dict]]:
    """Return a (fitted model, new samples, {method: output}) tuple for each model."""
    records = []
    for model, kind, n_samples in list_models(pretrained):
        X, y = make_samples(kind, n_samples, seed=1)
        n_labeled = 10 if kind == "spirals" else 2 * n_samples // 9
        model.fit(X, mdr.hide_labels(y, max(n_labeled, 1), random_state=0))
        X_new = make_samples(kind, 6, seed=2)[0]
        outputs = {
            method: np.asarray(getattr(model, method)(X_new))
            for method in METHODS
            if hasattr(model, method)
        }
        records.append((model, X_new, outputs))
    return records


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("tests/stored"))
    output_directory = parser.parse_args().out
    records = record_models(pretrained=False)
    (output_directory / f"{RECORD_NAME}-models.pickle.gz").write_bytes(
        gzip.compress(pickle.dumps(records), mtime=0)
    )
    joblib.dump(
        record_models(pretrained=True),
        output_directory / f"{RECORD_NAME}-pretrained.joblib.gz",
    )
