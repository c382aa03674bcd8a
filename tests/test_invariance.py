"""Changes of input or settings that must change no result.

The digits have many tied distances, so they expose tie-breaking that depends on order.
"""

from concurrent.futures import ThreadPoolExecutor
from threading import Event, get_ident

import numpy as np
import pytest
from conftest import ESTIMATORS, OFFLINE_ESTIMATORS, get_name
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_info, threadpool_limits

from manifold_dr import LNMF, FastNMF, TextFeatures, hide_labels
from manifold_dr.core.tags import get_data_tags

CONVERSIONS = {
    "tiny": lambda X: X * 1e-9,
    "squares underflow": lambda X: X * 1e-200,
    "squares overflow": lambda X: X * 1e200,
    "uint8": lambda X: (X * 15).astype(np.uint8),
    "float32": lambda X: X.astype(np.float32),
    "column-major": np.asfortranarray,
    "CSR": sparse.csr_array,
    "COO matrix": sparse.coo_matrix,
    "mostly zero": lambda X: sparse.hstack(
        [sparse.csr_array(X), sparse.csr_array((len(X), 2000))]
    ),
}
# Those without `n_jobs` take their thread count from BLAS.
THREADED_ESTIMATORS = [
    estimator_class
    for estimator_class in OFFLINE_ESTIMATORS
    if estimator_class in ESTIMATORS or "n_jobs" in estimator_class().get_params()
    if estimator_class is not TextFeatures  # whose `n_jobs` is for its pretrained model
]


def compute_outputs(estimator, X_train, y_train, X_test):
    """Fit a clone; return its normalized embedding and predictions, by method name."""
    model = clone(estimator).fit(X_train, y_train)
    outputs = {}
    if hasattr(model, "transform"):
        embedding = model.transform(X_test)
        outputs["transform"] = embedding / abs(embedding).max()
        assert np.isfinite(outputs["transform"]).all()  # NaN would compare as equal
    if hasattr(model, "predict"):
        outputs["predict"] = model.predict(X_test)
    return outputs


def assert_outputs_close(actual, expected, tolerance):
    if "transform" in expected:
        np.testing.assert_allclose(
            actual["transform"], expected["transform"], atol=tolerance
        )
    np.testing.assert_array_equal(actual.get("predict"), expected.get("predict"))


@pytest.mark.parametrize("convert", CONVERSIONS.values(), ids=CONVERSIONS)
def test_scale_and_storage_format(estimator, digits, convert):
    X_train, y_partial, X_test, _ = digits
    expected = compute_outputs(estimator, X_train, y_partial, X_test)
    actual = compute_outputs(estimator, convert(X_train), y_partial, convert(X_test))
    tolerance = 1e-4 if actual["transform"].dtype == np.float32 else 1e-6
    assert_outputs_close(actual, expected, tolerance)


@pytest.mark.parametrize("features", ["digits", "binary"])
def test_sample_order(estimator, digits, features):
    X_train, y_partial, X_test, _ = digits
    if features == "binary":  # has duplicate samples with different labels
        X_train = X_train[:, 26:31] > 8
        X_test = X_test[:, 26:31] > 8
    order = np.random.default_rng(0).permutation(len(X_train))
    np.testing.assert_equal(
        compute_outputs(estimator, X_train[order], y_partial[order], X_test),
        compute_outputs(estimator, X_train, y_partial, X_test),
    )


@pytest.fixture
def worker_ids(monkeypatch):
    """The ids of the pool threads that have run a task.

    The first task of each pool waits for the second. So two threads run, and their
    tasks finish out of order, however busy the machine is.
    """
    thread_ids = set()
    submit = ThreadPoolExecutor.submit
    pool_tasks = {}

    def submit_and_record(pool, function, *args, **kwargs):
        finished, tasks = pool_tasks.setdefault(pool, (Event(), []))
        is_first = not tasks

        def run_task():
            thread_ids.add(get_ident())
            if is_first:
                assert finished.wait(timeout=60), "no second thread ran"
            try:
                return function(*args, **kwargs)
            finally:
                finished.set()

        tasks.append(run_task)
        return submit(pool, run_task)

    monkeypatch.setattr(ThreadPoolExecutor, "submit", submit_and_record)
    return thread_ids


def make_multiblock_dataset(input_kind):
    """Return `X_train, y_partial, X_test`, large enough to be split among threads."""
    X, y = load_digits(return_X_y=True)
    n_train = 700
    match input_kind:
        case "angles":
            X = X / 8
        case "images" | "shapes":
            X = X[:200].reshape(-1, 8, 8)
            n_train = 100
        case "sets":
            rng = np.random.default_rng(0)
            X = X[:600, None] + rng.normal(size=(600, 12, 64))
            n_train = 300
    return X[:n_train], hide_labels(y[:n_train], 0.4, random_state=0), X[n_train:]


def get_blas_thread_counts():
    libraries = threadpool_info()
    return {each["num_threads"] for each in libraries if each["user_api"] == "blas"}


@pytest.mark.parametrize("estimator_class", THREADED_ESTIMATORS, ids=get_name)
def test_thread_count(estimator_class, worker_ids):
    # FastNMF's default rank exceeds that of the digits, so its codes are not unique.
    estimator = FastNMF(16) if estimator_class is FastNMF else estimator_class()
    dataset = make_multiblock_dataset(get_data_tags(estimator).input_kind)
    if estimator_class is FastNMF:  # its solver gives a thread thousands of samples
        dataset = (*dataset[:2], np.tile(dataset[2], (10, 1)))

    def run_with_threads(n_threads):
        n_blas_threads = n_threads
        if "n_jobs" in estimator.get_params():
            estimator.set_params(n_jobs=n_threads)
            n_blas_threads = 1  # so that any worker thread is due to `n_jobs`
        with threadpool_limits(n_blas_threads, user_api="blas"):
            if get_blas_thread_counts() - {n_blas_threads}:
                pytest.skip(f"BLAS cannot be set to {n_blas_threads} threads")
            return compute_outputs(estimator, *dataset)

    expected = run_with_threads(1)
    assert not worker_ids
    actual = run_with_threads(2)
    if estimator_class is not LNMF:  # which has no threads but those of BLAS
        assert len(worker_ids) >= 2, "the input is below every threading threshold"
    assert_outputs_close(actual, expected, 1e-8)
