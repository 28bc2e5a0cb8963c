import tracemalloc

import dask
import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, sparse
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import parametrize_with_checks

from xdomain_dask.errors import InputError, SettingsError, XDomainWarning
from xdomain_dask.estimator import ClusterMetric
from xdomain_dask.methods.precision_recall import average_precision, cluster_hits

quick = settings(derandomize=True, deadline=None, max_examples=20)


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def clusters(seed=0, sizes=(3, 40, 1, 11), features=5):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    noise = rng.normal(size=(len(y), features)) @ rng.normal(size=(features, features))
    return 3 * rng.normal(size=(len(sizes), features))[y] + noise, y


def literal_scatter(X, y):
    offsets = [x - X[y == label].mean(axis=0) for x, label in zip(X, y, strict=True)]
    return sum(np.outer(offset, offset) for offset in offsets)


def closed_form(A):
    rank = np.linalg.matrix_rank(A, rtol=1e-12)
    return np.prod(np.linalg.eigvalsh(A)[-rank:]) ** (1 / rank) * np.linalg.pinv(A, rtol=1e-12)


@parametrize_with_checks(
    [ClusterMetric(), ClusterMetric(n_components=1, shrinkage=0.1), ClusterMetric(cosine=True)]
)
@pytest.mark.filterwarnings("ignore::xdomain_dask.errors.XDomainWarning")
def test_scikit_learn_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Or one check would skip itself.
    check(estimator)


@quick
@given(st.integers(0, 99), st.lists(st.integers(1, 30), max_size=5))
def test_closed_form_with_unequal_clusters(seed, sizes):
    X, y = clusters(seed, [20, *sizes])
    A = literal_scatter(X, y)
    M = np.linalg.det(A) ** (1 / 5) * np.linalg.inv(A)
    metric = ClusterMetric().fit(X, y)
    np.testing.assert_allclose(metric.metric_, M, rtol=1e-6)
    np.testing.assert_allclose(metric.transform(X), X @ linalg.sqrtm(M), atol=1e-6)
    expected = cdist(X, X[:4], "mahalanobis", VI=M)
    np.testing.assert_allclose(metric.distances(X, X[:4]), expected, atol=1e-6)
    np.testing.assert_allclose(metric.distances(X, squared=True)[:, :4], expected**2, atol=1e-5)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda X, y: (np.c_[X, np.full(len(X), 0.1)], y),
        lambda X, y: (np.c_[X, 3 * X[:, 0]], y),
        lambda X, y: (np.c_[X, 0.3 * y], y),
        lambda X, y: (X[:4], np.array([0, 0, 0, 1])),
    ],
    ids=["constant", "duplicated", "constant in each cluster", "fewer rows than dimensions"],
)
def test_singular_scatter_takes_the_pseudoinverse(spoil):
    X, y = spoil(*clusters())
    expected = closed_form(literal_scatter(X, y))
    np.testing.assert_allclose(ClusterMetric().fit(X, y).metric_, expected, atol=1e-8)


def test_only_one_member_clusters_give_euclid_and_a_warning():
    X, _ = clusters()
    with pytest.warns(XDomainWarning, match="Euclidean"):
        metric = ClusterMetric().fit(X, np.arange(len(X)))
    np.testing.assert_allclose(metric.metric_, np.eye(5), atol=1e-12)


def test_units_and_offsets_of_features_do_not_matter():
    X, y = clusters()
    moved = X * [1e-5, 1e5, 1, 1, 1] + [0, 0, 1e8, 0, 0]
    expected = ClusterMetric().fit(X, y).distances(X)
    np.testing.assert_allclose(ClusterMetric().fit(moved, y).distances(moved), expected, rtol=1e-4)


def test_determinant_does_not_overflow():
    X, y = clusters(sizes=(200, 200), features=120)
    metric = ClusterMetric().fit(X * 1e30, y)
    assert np.linalg.slogdet(metric.metric_)[1] == pytest.approx(0, abs=1e-5)


@quick
@given(st.integers(3, 55), st.integers(2, 5), st.booleans(), st.booleans())
def test_any_dask_chunking_gives_the_numpy_result(rows, columns, lazy_labels, joint):
    X, y = clusters()
    y = np.array(list("abcd"))[y]
    options = {"n_components": 2, "cosine": True} if joint else {}
    expected = ClusterMetric(**options).fit(X, y)
    lazy = da.from_array(X, chunks=(rows, columns))
    metric = ClusterMetric(**options).fit(lazy, da.from_array(y, chunks=7) if lazy_labels else y)
    np.testing.assert_allclose(metric.transform(lazy).compute(), expected.transform(X), atol=1e-9)
    np.testing.assert_allclose(metric.distances(lazy, X).compute(), expected.distances(X), 0, 1e-9)


def test_dask_blocks_are_read_once_and_may_be_empty_or_of_unknown_size():
    X, y = clusters()
    reads = []
    lazy = da.from_array(X, chunks=(5, 5)).map_blocks(lambda b: reads.append(1) or b, meta=X[:0])
    keep = da.arange(len(X), chunks=5) >= 7
    metric = ClusterMetric().fit(lazy[keep], da.from_array(y, chunks=5)[keep])
    assert len(reads) == 11
    np.testing.assert_allclose(metric.metric_, closed_form(literal_scatter(X[7:], y[7:])))


def test_sparse_rows_give_the_dense_result():
    X, y = clusters()
    X[X < 0] = 0
    expected = ClusterMetric(cosine=True).fit_transform(X, y)
    blocks = da.from_array(X, chunks=(20, 5)).map_blocks(sparse.csr_matrix)
    for rows in (sparse.coo_array(X), blocks):
        np.testing.assert_allclose(ClusterMetric(cosine=True).fit_transform(rows, y), expected)


def test_memory_does_not_grow_with_rows():
    def peak(rows):
        X = np.random.default_rng(0).random((rows, 40), dtype=np.float32)
        y = np.arange(rows) % 9
        tracemalloc.start()
        ClusterMetric().fit(X, y)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(480_000) < 1.2 * peak(120_000)


def test_shrinkage_and_cosine_follow_their_definitions():
    X, y = clusters()
    A = literal_scatter(X, y)
    M = closed_form(0.7 * A + 0.3 * np.trace(A) / 5 * np.eye(5))
    metric = ClusterMetric(shrinkage=0.3, cosine=True).fit(X, y)
    centred = (X - X.mean(axis=0)) @ linalg.sqrtm(M)
    np.testing.assert_allclose(metric.metric_, M)
    expected = cdist(centred, centred, "cosine")
    np.testing.assert_allclose(metric.distances(X, squared=True) / 2, expected, atol=1e-9)


def test_joint_reduction_keeps_what_reducing_first_throws_away():
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(30), 10)
    quiet_signal = rng.normal(size=(30, 4))[y] + 0.05 * rng.normal(size=(300, 4))
    X = np.c_[quiet_signal, 10 * rng.normal(size=(300, 8))] @ linalg.qr(rng.random((12, 12)))[0]
    seen = y < 20

    def quality_on_unseen_clusters(X, metric):
        vectors = metric.fit(X[seen], y[seen]).transform(X[~seen])
        return average_precision(cluster_hits(vectors, y[~seen])).mean()

    joint = ClusterMetric(n_components=4)
    assert quality_on_unseen_clusters(X, joint) > 0.95
    assert quality_on_unseen_clusters(PCA(4).fit_transform(X), ClusterMetric()) < 0.3
    assert np.prod(linalg.svdvals(joint.components_)) == pytest.approx(1)


def test_bad_input_is_explained():
    X, y = clusters()
    holed = np.where(X > 5, np.nan, X)
    for rows, labels, message in [
        (holed, y, "NaN"),
        (da.from_array(holed), y, "NaN"),
        (da.from_array(X), y[1:], "55 rows, but y has 54"),
        (X, np.array([None, *map(str, y[1:])]), "missing"),
        (sparse.eye_array(55, 50_000), y, "20 GB"),
    ]:
        with pytest.raises(InputError, match=message):
            ClusterMetric().fit(rows, labels)
    with pytest.raises(InputError, match="NaN"):
        ClusterMetric().fit(X, y).transform(holed)
    for options in ({"shrinkage": 2}, {"n_components": 6}):
        with pytest.raises(SettingsError, match=next(iter(options))):
            ClusterMetric(**options).fit(X, y)
