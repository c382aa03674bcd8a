"""Record a model file of the current format, for tests/test_model_file.py.

Run it at each release that changes the format or fitted state:
`python -m tools.record_model_file`. The files of earlier releases stay.
"""

from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

import manifold_dr as mdr
from tools.record_models import RECORD_NAME, make_samples


def make_dataset(seed: int) -> Bunch:
    """Return 36 seeded vectors with a missing value, and string labels."""
    X, y = make_samples("vectors", 36, seed)
    X[seed, 0] = np.nan
    return Bunch(data=X, target=np.array(["ash", "elm", "oak"], object)[y])


if __name__ == "__main__":
    pipeline = mdr.label_dataset(make_dataset(seed=1), n_labeled=4).pipeline
    path = Path("tests/stored", f"{RECORD_NAME}.mdr")
    mdr.save_model(pipeline, path, overwrite=True)
    probabilities = pipeline.predict_proba(make_dataset(seed=2).data)
    np.save(path.with_suffix(".npy"), probabilities)
