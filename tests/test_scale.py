"""Chunks, threads, approximate search, Dask, Ctrl-C and a read-only installation."""

import os
import shutil
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import joblib
import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV

import manifold_dr
from manifold_dr import LPP, SDA, SSNPP, FewLabelDA, LabeledKFold, compare
from manifold_dr.core import approximate_neighbors, base
from manifold_dr.core.approximate_neighbors import should_use_approximate_search
from manifold_dr.core.neighbors import find_nearest_neighbors
from manifold_dr.core.parallel import map_blocks, track_progress


def compute_outputs(model, X):
    methods = [name for name in ("transform", "predict") if hasattr(model, name)]
    return np.column_stack([getattr(model, name)(X) for name in methods])


def test_memory_mapped_model_is_thread_safe_with_chunked_input(
    estimator, digits, tmp_path, monkeypatch
):
    X_train, y_partial, X_test, _ = digits
    expected = compute_outputs(estimator.fit(X_train, y_partial), X_test)
    joblib.dump((estimator, X_test), tmp_path / "model")
    model, X_mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    monkeypatch.setattr(base, "CHUNK_SIZE", 128)
    with ThreadPoolExecutor(3) as executor:
        for actual in executor.map(compute_outputs, [model] * 3, [X_mapped] * 3):
            assert np.allclose(actual, expected, atol=1e-3 * abs(expected).max())


@pytest.mark.parametrize("model", [FewLabelDA(), SDA()])
def test_predict_does_not_copy_memory_mapped_input(model, tmp_path):
    X, y = make_blobs(150_000, 64, random_state=0)
    np.save(tmp_path / "X.npy", X.astype("f"))
    model.fit(X[:90], y[:90]).predict(X[:90])
    tracemalloc.start()
    y_pred = model.predict(np.load(tmp_path / "X.npy", mmap_mode="r"))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (y_pred == y).all()
    assert peak_bytes < X.nbytes / 2


def test_approximate_search_agrees_with_exact_search(digits, monkeypatch):
    X_train, y_partial, X_test, y_test = digits
    exact_accuracy = SSNPP().fit(X_train, y_partial).score(X_test, y_test)
    exact_embedding = LPP(5).fit_transform(X_train)
    monkeypatch.setattr(approximate_neighbors, "MIN_APPROXIMATE_SAMPLES", 100)
    monkeypatch.setattr("manifold_dr.sparse.codes.MAX_GRAM_SAMPLES", 0)
    assert should_use_approximate_search(len(X_train))

    accuracy = SSNPP().fit(X_train, y_partial).score(X_test, y_test)
    embedding = LPP(5).fit_transform(X_train)
    assert abs(accuracy - exact_accuracy) < 0.01
    assert np.corrcoef(embedding[:, 0], exact_embedding[:, 0])[0, 1] > 0.99


def test_approximate_search_finds_duplicates(digits, monkeypatch):
    monkeypatch.setattr(approximate_neighbors, "MIN_APPROXIMATE_SAMPLES", 100)
    X = np.repeat(digits[0][:4], 500, axis=0)
    indices, squared_distances = find_nearest_neighbors(X, 100)
    assert (indices >= 0).all()
    assert (np.diff(indices) > 0).all()
    assert (indices != np.arange(len(X))[:, None]).all()
    assert not squared_distances.any()


def test_environment_variable_disables_approximate_search(monkeypatch):
    assert should_use_approximate_search(10**9)
    monkeypatch.setenv("MANIFOLD_DR_EXACT", "1")
    assert not should_use_approximate_search(10**9)


def test_keyboard_interrupt_cancels_pending_blocks():
    started_blocks = []

    def process_block(block):
        started_blocks.append(block)
        if block.start == 0:
            raise KeyboardInterrupt
        time.sleep(0.05)

    with pytest.raises(KeyboardInterrupt):
        map_blocks(process_block, 2000, 1, n_jobs=2)
    assert len(started_blocks) < 1000


def test_slow_blocks_show_a_progress_bar(monkeypatch, capsys):
    monkeypatch.setattr("manifold_dr.core.parallel.monotonic", count(step=2).__next__)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert map_blocks(lambda block: block.start, 9, 1, 2, "Slow") == list(range(9))
    stderr = capsys.readouterr().err
    assert "Slow" in stderr
    assert "3/9" in stderr


@pytest.mark.parametrize("total", [9, None])
@pytest.mark.parametrize(
    "verbose, is_terminal, seconds_per_item, expects_bar",
    [
        (None, True, 2, True),
        (None, True, 0, False),
        (None, False, 2, False),
        (True, False, 0, True),
        (False, True, 2, False),
        (0, True, 2, False),
    ],
)
def test_verbose_controls_the_progress_bar(
    total, verbose, is_terminal, seconds_per_item, expects_bar, monkeypatch, capsys
):
    clock = count(step=seconds_per_item)
    monkeypatch.setattr("manifold_dr.core.parallel.monotonic", clock.__next__)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    items = track_progress(range(9), total, "Items", verbose=verbose)
    assert list(items) == list(range(9))
    assert ("Items" in capsys.readouterr().err) == expects_bar


def test_dask_results_equal_local_results_after_a_worker_crash(digits, tmp_path):
    from dask.distributed import Client, LocalCluster

    X_train, y_partial, X_test, y_test = digits
    parent_pid = os.getpid()
    crash_marker = tmp_path / "crashed"

    class CrashingSDA(SDA):
        def fit(self, X, y):
            is_worker = os.getpid() != parent_pid
            if is_worker and self.graph_weight == 1 and not crash_marker.exists():
                crash_marker.touch()
                os._exit(1)
            return super().fit(X, y)

    class DurableClient(Client):  # as in the manual
        async def scatter(self, data, **options):
            return self.submit(lambda: data, pure=False)

    def run_comparison(n_jobs):
        methods = [FewLabelDA(), CrashingSDA(graph_weight=1)]
        return [*compare(methods, X_test, y_test, repeats=4, n_jobs=n_jobs).accuracy]

    def run_grid_search(n_jobs):
        search = GridSearchCV(
            CrashingSDA(), {"graph_weight": [0.1, 1]}, cv=LabeledKFold(3), n_jobs=n_jobs
        )
        return [*search.fit(X_train, y_partial).cv_results_["mean_test_score"]]

    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        for run_experiment, client_class in [
            (run_comparison, Client),
            (run_grid_search, DurableClient),
        ]:
            expected = run_experiment(1)
            with client_class(cluster) as client, joblib.parallel_config("dask"):
                client.wait_for_workers(2)  # with one, joblib would fit in this process
                assert run_experiment(2) == expected
            assert crash_marker.exists()
            crash_marker.unlink()


def test_fit_works_without_a_writable_cache_directory(tmp_path):
    package_directory = shutil.copytree(
        Path(manifold_dr.__file__).parent,
        tmp_path / "manifold_dr",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    # A file at the path of each cache directory prevents writes, even by root.
    subpackages = filter(Path.is_dir, package_directory.iterdir())
    for directory in [package_directory, *subpackages]:
        (directory / "__pycache__").touch()
    cache_variables = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"],
        str(package_directory / "__pycache__"),
    )
    script = "import manifold_dr as m; m.FewLabelDA().fit([[0], [1], [3]], [0, -1, 1])"
    process = subprocess.run(
        [sys.executable, "-c", f"{script}; print(m)"],
        cwd=tmp_path,
        env=os.environ | cache_variables,
        capture_output=True,
        text=True,
    )
    assert str(package_directory) in process.stdout, process.stderr


@pytest.mark.parametrize("name", ["LPP", "KFDA", "FewLabelDA", "GNMF", "FastNMF"])
def test_noncanonical_sparse_input_is_not_modified(name):
    rng = np.random.default_rng(0)
    y = np.arange(60) % 3
    indices = rng.integers(300, size=600)
    indptr = np.arange(0, 601, 10)
    X = sparse.csr_array((rng.random(600), indices, indptr), shape=(60, 300))
    for array in (X.data, X.indices, X.indptr):
        array.flags.writeable = False
    model = getattr(manifold_dr, name)(2)
    expected = model.fit(X.toarray(), y).transform(X.toarray())
    assert np.allclose(model.fit(X, y).transform(X), expected, atol=1e-6)
    assert np.allclose(manifold_dr.sparse_codes(X, None, 5).sum(axis=1), 1)
