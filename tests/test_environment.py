"""Unusual but valid settings of numba and joblib."""

import json
import os
import subprocess
import sys

import numpy as np
from joblib import parallel_config
from sklearn.datasets import load_iris

from manifold_dr import MMC, compare, hide_labels, recommended, save_model

SCRIPT = """
from manifold_dr import FewLabelDA
model = FewLabelDA().fit([[0, 1], [1, 3], [8, 4], [9, 5]], [0, -1, -1, 1])
print(model.predict([[1, 1], [9, 4]]))
"""


def run_script(**environment):
    command = [sys.executable, "-c", SCRIPT]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


def test_runs_with_jit_disabled():
    assert run_script(NUMBA_DISABLE_JIT="1") == "[0 1]\n"


def test_truncated_numba_cache_is_rebuilt(tmp_path):
    run_script(NUMBA_CACHE_DIR=str(tmp_path))
    index_paths = list(tmp_path.rglob("*.nbi"))
    assert index_paths
    for path in index_paths:
        path.write_bytes(path.read_bytes()[:40])
    assert run_script(NUMBA_CACHE_DIR=str(tmp_path)) == "[0 1]\n"
    assert all(path.stat().st_size > 40 for path in index_paths)


def test_compare_on_the_multiprocessing_backend():
    X, y = load_iris(return_X_y=True)
    expected = compare([MMC()], X, y, repeats=2, n_jobs=1)
    with parallel_config("multiprocessing"):
        results = compare([MMC()], X, y, repeats=2, n_jobs=2)
    np.testing.assert_allclose(results.accuracy, expected.accuracy)


def test_stored_model_predicts_a_sample_without_numba(tmp_path):
    X, y = load_iris(return_X_y=True)
    model = recommended("vectors").fit(X[1:], hide_labels(y[1:], 3, random_state=0))
    save_model(model, tmp_path / "model")
    script = f"""
import sys
from manifold_dr import load_model
print(load_model(sys.argv[1]).predict_proba({X[:1].tolist()}).tolist())
assert "numba" not in sys.modules
"""
    command = [sys.executable, "-c", script, tmp_path / "model"]
    probabilities = json.loads(subprocess.check_output(command))
    np.testing.assert_allclose(probabilities, model.predict_proba(X[:1]))
