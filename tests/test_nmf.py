"""Properties of all factorizations, beyond the contract of every estimator."""

import numpy as np
import pytest
from conftest import ESTIMATORS
from scipy import sparse
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning

from manifold_dr import GLDNMF, LNMF, FastNMF, ManifoldNMF, hide_labels
from manifold_dr.nmf.coordinate_descent import LeastSquaresProblem
from manifold_dr.nmf.projections import BaseFactorization

X = np.random.default_rng(0).random((30, 8))
y = np.arange(30) % 3


@pytest.fixture(
    params=[cls for cls in ESTIMATORS if issubclass(cls, BaseFactorization)]
)
def model(request):
    return request.param(3)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_negative_input_is_rejected(model, convert):
    X_negative = convert(np.where(np.eye(30, 8), -1e-9, X))
    model.fit(X, y)
    with pytest.raises(ValueError, match=r"Negative values.*MinMaxScaler"):
        model.transform(X_negative)
    with pytest.raises(ValueError, match=r"Negative values.*MinMaxScaler"):
        model.fit(X_negative, y)


def test_zero_sample_and_zero_feature_give_finite_codes(model):
    X_with_zeros = X.copy()
    X_with_zeros[0] = 0
    X_with_zeros[:, 0] = 0
    assert np.isfinite(model.fit_transform(X_with_zeros, y)).all()
    assert model.components_.min() >= 0
    assert model.components_[:, 0].max() < 1e-30


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_nndsvda_fills_zero_samples_and_features_with_mean(convert):
    X_with_zeros = X.copy()
    X_with_zeros[0] = 0
    X_with_zeros[:, 0] = 0
    problem = LeastSquaresProblem(convert(X_with_zeros))
    factors, _ = FastNMF(6, init="nndsvda")._initialize_factors(problem, 1.0)
    for factor in factors:
        np.testing.assert_allclose(factor[:, 0], X_with_zeros.mean())


def test_verbose_shows_progress_bar(model, capsys):
    model.fit(X, y)
    assert not capsys.readouterr().err
    model.set_params(verbose=True).fit(X, y)
    assert "NMF" in capsys.readouterr().err


def test_history_records_each_iteration(model):
    history = model.fit(X, y).history_
    assert {len(values) for values in history.values()} == {model.n_iter_}
    if not isinstance(model, LNMF):  # its updates minimize no objective
        objective = history.pop("objective")
        np.testing.assert_allclose(objective, sum(history.values()))
        assert (np.diff(objective) <= 1e-12 * objective[1:]).all()


def test_inverse_transform_recovers_combinations_of_components(model, rng):
    if "projection" in model.get_params():
        model.set_params(projection="pinv")
    expected = rng.random((5, 3)) @ model.fit(X * 1e3, y).components_
    reconstruction = model.inverse_transform(model.transform(expected))
    np.testing.assert_allclose(reconstruction, expected, atol=1e-6 * expected.max())


def test_ridge_projection_has_no_inverse():
    model = ManifoldNMF().fit(X, y)
    with pytest.raises(ValueError, match='projection="nnls"'):
        model.inverse_transform(np.ones((1, 3)))


def test_full_graph_over_memory_limit_is_rejected(rng):
    with pytest.raises(ValueError, match="Set n_neighbors"):
        GLDNMF(n_neighbors=None).fit(rng.random((9000, 2)), np.arange(9000) % 2)


def test_invalid_initialization_is_rejected():
    W = np.ones((30, 3))
    H = np.ones((3, 8))
    with pytest.raises(ValueError, match=r"init=None.*both W and H"):
        FastNMF(3).fit(X, H=H)
    with pytest.raises(ValueError, match="requires both W and H"):
        FastNMF(3, init="custom").fit(X, H=H)
    with pytest.raises(ValueError, match=r"shapes \(30, 2\) and \(2, 8\)"):
        FastNMF(2, init="custom").fit(X, W=W, H=H)
    with pytest.raises(ValueError, match=r"= 8; got n_components=9"):
        FastNMF(9, init="nndsvd").fit(X)


@pytest.mark.parametrize("estimator_class", [FastNMF, ManifoldNMF])
def test_reaching_max_iter_warns(estimator_class):
    with pytest.warns(ConvergenceWarning, match="max_iter=2 "):
        estimator_class(3, max_iter=2).fit(X)


def test_fast_nmf_has_scikit_learn_parameters():
    expected = NMF().get_params()
    assert not expected.pop("shuffle")
    assert FastNMF().get_params() == expected


@pytest.mark.parametrize(
    "samples", [np.zeros((4, 3)), np.ones((4, 3)), [[1, 2, 3]], X[:3]]
)
def test_fast_nmf_reconstructs_degenerate_input(samples):
    model = FastNMF()
    reconstruction = model.inverse_transform(model.fit_transform(samples))
    np.testing.assert_allclose(reconstruction, samples, atol=1e-4)


def test_fast_nmf_sums_duplicate_sparse_entries_on_a_copy():
    values = np.repeat(X.ravel(), 2) / 2
    indices = np.tile(np.repeat(range(8), 2), 30)
    X_duplicated = sparse.csr_matrix((values, indices, 16 * np.arange(31)))
    expected = FastNMF(3).fit(X).reconstruction_err_
    assert np.isclose(FastNMF(3).fit(X_duplicated).reconstruction_err_, expected)
    assert X_duplicated.nnz == 480


def test_unlabeled_samples_keep_accuracy_when_neighbors_cross_classes(rng):
    y_true = np.arange(600) % 10
    accuracy_changes = []
    for seed in range(4):
        illumination = 6 * np.eye(5)[rng.integers(5, size=600)] @ rng.random((5, 80))
        samples = illumination + rng.random((10, 80))[y_true] + rng.random((600, 80))
        y_partial = hide_labels(y_true[:100], 3, random_state=seed)
        supervised_accuracy, semi_supervised_accuracy = (
            ManifoldNMF()
            .fit(samples[:100][selection], y_partial[selection])
            .score(samples[100:], y_true[100:])
            for selection in (y_partial >= 0, slice(None))
        )
        accuracy_changes.append(semi_supervised_accuracy - supervised_accuracy)
    assert supervised_accuracy > 0.5
    assert np.mean(accuracy_changes) > -0.01


def test_transform_uses_edited_components():
    X = np.random.default_rng(0).random((30, 8))
    model = FastNMF(3).fit(X)
    expected = model.transform(X)[:, ::-1] / 2
    model.components_[:] = 2 * model.components_[::-1]
    np.testing.assert_allclose(model.transform(X), expected, atol=1e-9)


@pytest.mark.parametrize("options", [{}, {"alpha_W": 0.01, "l1_ratio": 0.5}])
def test_sketch_replaces_most_iterations_at_the_same_objective(rng, options):
    X = rng.random((200, 8)) ** 4 @ rng.random((8, 100)) ** 4 + rng.random((200, 100))
    model = FastNMF(6, **options).fit(X)
    unsketched = FastNMF(6, init="nndsvd", **options).fit(X)
    assert model.n_iter_ < unsketched.n_iter_
    objective = model.history_["objective"][-1]
    assert objective < 1.01 * unsketched.history_["objective"][-1]
    sparse_model = FastNMF(6, **options).fit(sparse.csr_array(X))
    np.testing.assert_allclose(sparse_model.components_, model.components_, atol=1e-8)
